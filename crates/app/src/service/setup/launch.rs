//! How hosts are to start us: by which path, and with which of the user's variables.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deliberation_core::config::Config;
use deliberation_core::environment::Environment;
use deliberation_core::install::{NAME, key_variables};
use deliberation_core::seat::{KeySource, Route, Seat};
use deliberation_core::secrets::Redactor;
use deliberation_providers::{Providers, process};

use crate::service::{Error, Service};

/// Every host passes these on.
const BASIC: [&str; 2] = ["HOME", "PATH"];
/// Read by us, and shown by no seat's setup.
const OUR_OWN: [&str; 9] = [
    "AGY_BIN",
    "CLAUDE_BIN",
    "CLAUDE_CONFIG_DIR",
    "CODEX_BIN",
    "CODEX_HOME",
    "DELIBERATION_*",
    "GEMINI_BIN",
    "OLLAMA_HOST",
    "OPENROUTER_*",
];

pub(super) fn as_text(program: &Path) -> Result<String, Error> {
    let not_text = || Error::Argument(format!("Hosts cannot name {}: move it to a UTF-8 path.", program.display()));
    dunce::simplified(program).to_str().map(str::to_owned).ok_or_else(not_text)
}

impl Service {
    /// Absolute, since an editor that was not started from a shell has another `PATH`.
    pub fn own_program(&self) -> Result<String, Error> {
        // A package manager's link outlives an upgrade, and the file behind it does not.
        let link = process::find(&self.environment, NAME).filter(|found| self.is_own_program(found));
        as_text(link.as_ref().unwrap_or(&self.environment.executable))
    }

    /// Where hosts get a copy of the program, if they must not count on this one. `node_modules` goes with npx's cache,
    /// with a version of Node.js or with a project, and in a project its content is the repository's to choose.
    pub(super) fn lasting_copy(&self) -> Option<PathBuf> {
        let program = &self.environment.executable;
        let name = program.file_name().filter(|_| program.iter().any(|folder| folder == "node_modules"))?;
        Some(self.environment.data_dir.join("bin").join(name))
    }

    fn is_own_program(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.environment.executable.canonicalize().is_ok_and(|own| own == path))
    }

    /// The names of all keys, set or not, and of whatever else that is set here and matters to a seat.
    pub(super) fn variables_to_pass(&self, config: &Config) -> BTreeSet<String> {
        let mut names: BTreeSet<String> = key_variables().collect();
        names.extend(deliberation_providers::variables_in_use(&self.environment, &OUR_OWN));
        let mut agents: Vec<&Seat> = Vec::new();
        for seat in config.roster.members.iter().map(|member| &member.seat).chain(&config.council.claude) {
            if let KeySource::Variable { name, .. } = &seat.key {
                names.insert(name.clone());
            }
            match &seat.route {
                Route::Command(command) => names.extend(command.pass_variables.iter().cloned()),
                Route::Agent { .. } if agents.iter().all(|other| other.vendor != seat.vendor) => agents.push(seat),
                Route::Agent { .. } | Route::Http { .. } => {}
            }
        }
        // An agent CLI's own settings may name any variable, so each is tried by leaving it out.
        let setups = |providers: &Providers| agents.iter().map(|seat| providers.setup(seat).ok()).collect::<Vec<_>>();
        let with_all = setups(&self.providers);
        for name in self.environment.variables.keys().filter_map(|name| name.to_str()) {
            let mut without = Environment::clone(&self.environment);
            without.variables.retain(|other, _| other != name);
            if !BASIC.contains(&name) && setups(&Providers::new(&Arc::new(without))) != with_all {
                names.insert(name.to_owned());
            }
        }
        // A key that was typed where its variable's name belongs must not be copied about.
        let mut redactor = Redactor::default();
        names
            .retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && redactor.mask(name) == *name);
        names
    }
}
