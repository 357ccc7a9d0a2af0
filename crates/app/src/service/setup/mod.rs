//! `setup` and `uninstall`: a plan of changes to hosts' files, which is shown before it is carried out.

mod change;
mod checks;
mod council;
pub(super) mod disk;
mod launch;
mod receipt;
mod site;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use deliberation_core::config::Config;
use deliberation_core::install::document::Format;
use deliberation_core::install::{Launch, NAME, Target, starter_config};
use deliberation_core::native;
use serde::Serialize;
use serde_json::Value;

pub use self::change::{Action, Change};
use self::change::{Unusable, left_alone};
use self::receipt::{Part, Receipt};
use self::site::Site;
use super::{Error, Service};

/// The receipt's part for the starter config.
const CONFIG: &str = "config";
/// And for the copy of the program.
const PROGRAM: &str = "program";

#[derive(Clone, Default)]
pub struct Choices {
    /// Empty for all that are present.
    pub hosts: Vec<&'static Target>,
    pub replaces_node: bool,
    pub wants_aliases: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub applied: bool,
    pub sections: Vec<Section>,
    /// What is in the store, and for how long.
    pub stored: String,
    #[serde(skip)]
    receipt: Receipt,
}

/// One host, the program, the config or the history.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Section {
    pub name: String,
    pub title: String,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// Each names a file that could not be changed.
    pub problems: Vec<String>,
    /// The Node tool's servers and plugins that stay.
    pub node_entries: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_step: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install_link: Option<String>,
    /// Files that stay as they are, though what we know of them may not.
    #[serde(skip)]
    kept: Vec<Change>,
}

impl Section {
    fn new(name: &str) -> Self {
        let title = Target::named(name).map_or(name, |target| target.title);
        Self { name: name.into(), title: title.into(), ..Self::default() }
    }

    fn add(&mut self, path: &Path, change: Result<Change, Unusable>) {
        // A rename would get past the file's mode, which is the user's word that it is not to change.
        let is_read_only = || path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
        match change {
            Ok(change) if change.action != Action::Keep && is_read_only() => {
                self.problems.push(left_alone(path, "it is read-only"));
            }
            Ok(mut change) => {
                self.notes.append(&mut change.notes);
                if change.action == Action::Keep { &mut self.kept } else { &mut self.changes }.push(change);
            }
            Err(why) => self.problems.push(left_alone(path, why)),
        }
    }
}

impl Plan {
    pub fn has_changes(&self) -> bool {
        self.sections.iter().any(|section| !section.changes.is_empty())
    }

    /// A file that cannot be written becomes a problem of its section, and the rest goes on.
    pub fn apply(&mut self) -> Result<(), Error> {
        let Self { sections, receipt, .. } = self;
        let old = receipt.parts.clone();
        // Recorded first: a crash must not leave behind something of ours that `uninstall` does not know.
        for section in &*sections {
            for change in section.changes.iter().filter(|change| change.record.is_some()) {
                receipt.note_folders_of(&change.path);
                receipt.set(&section.name, &change.path, change.record.clone());
            }
        }
        receipt.save()?;
        let mut has_program = true;
        for Section { name, changes, kept, problems, .. } in sections {
            kept.drain(..).for_each(|change| receipt.set(name, &change.path, change.record));
            changes.retain(|change @ Change { path, record, .. }| {
                let written =
                    if has_program { change.write() } else { Err(io::Error::other("the program was not copied")) };
                has_program &= written.is_ok() || change.original.is_none();
                let earlier = || old.get(name).and_then(|part| part.files.get(path)).cloned();
                receipt.set(name, path, if written.is_ok() { record.clone() } else { earlier() });
                written.map_err(|why| problems.push(left_alone(path, why))).is_ok()
            });
        }
        receipt.remove_empty_folders();
        receipt.save()?;
        // Its own folder too, now that it may be gone from there.
        receipt.remove_empty_folders();
        self.applied = true;
        Ok(())
    }
}

impl Service {
    pub async fn plan_setup(&self, choices: &Choices) -> Result<Plan, Error> {
        let mut receipt = Receipt::read(&self.environment.state_dir)?;
        let (config, config_section) = self.plan_config().await;
        receipt.variables.extend(self.variables_to_pass(&config));
        let copy = self.lasting_copy();
        let program = copy.as_deref().map_or_else(|| self.own_program(), launch::as_text)?;
        let launch = Launch { program, variables: receipt.variables.iter().cloned().collect() };

        let mut sites = Site::all_present(&self.environment);
        if !choices.hosts.is_empty() {
            sites = choices.hosts.iter().map(|target| Site::new(target, &self.environment)).collect();
            sites.sort_by_key(|site| site.target.name);
            sites.dedup_by_key(|site| site.target.name);
        }
        let mut sections = Vec::new();
        // It comes first, so that no host is pointed at a copy that could not be made.
        if let Some(copy) = copy.filter(|_| !sites.is_empty()) {
            let mut section = Section::new(PROGRAM);
            section.add(&copy, Change::of_program(&copy, &self.environment.executable));
            sections.push(section);
        }
        for site in &sites {
            let part = receipt.parts.entry(site.target.name.into()).or_default();
            part.replaces_node |= choices.replaces_node;
            part.has_aliases |= choices.wants_aliases;
            sections.push(plan_host(site, &launch, part));
        }
        sections.push(config_section);
        let (file, kept) = self.what_is_stored(&config);
        let stored = format!(
            "Runs are recorded in {}, which only you can read. Secrets are masked; {kept}; times, tokens and costs \
             stay. If you turn the council on, its records are kept 14 days.",
            file.display()
        );
        Ok(Plan { applied: false, sections, stored, receipt })
    }

    async fn plan_config(&self) -> (std::sync::Arc<Config>, Section) {
        let (path, mut section) = (&self.environment.config_file, Section::new(CONFIG));
        let config = match self.config().await {
            Ok(config) => config,
            Err(Error::ConfigMissing(_)) => self.detect().await.into(),
            Err(error) => {
                section.problems.push(error.to_string());
                Config::without_file(&self.environment).into()
            }
        };
        if !config.from_file && section.problems.is_empty() {
            let (panel, _) = config.roster.ask_panel(None);
            let detail = match panel.iter().map(|member| member.seat.name.as_str()).collect::<Vec<_>>().join(", ") {
                names if names.is_empty() => {
                    "a starter; no seat is usable yet, and `deliberation doctor` says why".into()
                }
                names => format!("a starter with the panel found here ({names}); turn other seats on in it"),
            };
            let starter = starter_config(&config.roster, !panel.is_empty(), |seat| self.is_usable(seat));
            let change = Change::of_whole(path, None, Some(starter));
            section.add(path, change.map(|change| Change { details: vec![detail], ..change }));
        }
        (config, section)
    }

    /// With no host named, the starter config and the copy of the program go too.
    pub fn plan_uninstall(&self, hosts: &[&'static Target], purges: bool) -> Result<Plan, Error> {
        let mut receipt = Receipt::read(&self.environment.state_dir)?;
        let is_chosen = |name: &str| hosts.is_empty() || hosts.iter().any(|target| target.name == name);
        let mut sections = Vec::new();
        for (name, part) in receipt.parts.iter().filter(|(name, _)| is_chosen(name)) {
            let mut section = Section::new(name);
            part.files.iter().for_each(|(path, record)| section.add(path, Change::take_back(path, record)));
            sections.push(section);
        }
        let folder = self.environment.state_dir.display();
        let mut stored = format!("Your history stays in {folder}; `deliberation uninstall --purge` deletes it.");
        if purges {
            let changes = self.history_files().iter().map(|path| Change::deletion(path)).collect();
            sections.push(Section { changes, ..Section::new("history") });
            receipt.folders.extend(deliberation_store::own_folders(&self.environment.state_dir));
            stored = format!("No history is kept in {folder}.");
        }
        Ok(Plan { applied: false, sections, stored, receipt })
    }

    /// The files that hold runs and the council's records. Folders beside them may hold a seat's unmerged work.
    fn history_files(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(&self.environment.state_dir).into_iter().flatten().flatten();
        let is_history = |name: &str| {
            [deliberation_store::FILE_NAME, "migration.lock", "opening.lock", "council"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let history = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_history));
        let folders = deliberation_store::own_folders(&self.environment.state_dir);
        let within = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
        history.chain(within).map(|entry| entry.path()).filter(|path| path.is_file()).collect()
    }
}

fn plan_host(site: &Site, launch: &Launch, part: &Part) -> Section {
    let Site { target, folder, settings_file, hooks_file } = site;
    let mut section = Section { install_link: target.install_link(launch), ..Section::new(target.name) };
    let contents = match site.read() {
        Ok(contents) => contents,
        Err(problem) => return Section { problems: vec![problem], ..section },
    };
    // A plugin brings the server and the hooks, and with ours beside them a turn would be checked twice.
    let plugin = site.own_plugin(&contents);
    section.notes.extend(plugin.as_ref().map(|plugin| format!("It has {plugin}, which needs nothing more.")));
    let own_launch = (plugin.is_none() && !target.bundle_is_plugin).then_some(launch);
    let has_own_hook = contents.iter().any(|hooks| !target.own_hooks(hooks, target.stop_event()).is_empty());
    if let Some(file) = hooks_file.as_ref().filter(|_| target.bundle_is_plugin && has_own_hook) {
        let why = "it runs our hook, as the plugin would, and a turn must be checked once. Delete that hook first";
        return Section { problems: vec![left_alone(file, why)], ..section };
    }
    if !part.replaces_node {
        let entries = contents.iter().flat_map(|settings| target.node_entries(settings));
        section.node_entries = entries.map(str::to_owned).collect();
    }

    for file in site.files() {
        let mut is_taken = false;
        let wishes = |settings: &Value| {
            let mut wishes = Vec::new();
            if part.replaces_node {
                wishes = target.replace_node(settings, Format::of(file), own_launch);
            }
            if file == settings_file {
                is_taken =
                    settings[target.servers].get(NAME).is_some() && !target.node_entries(settings).contains(&NAME);
                wishes.extend(
                    own_launch
                        .filter(|_| settings[target.servers].get(NAME).is_none())
                        .map(|launch| target.add_server(launch)),
                );
            }
            let has_hooks = own_launch.filter(|_| Some(file) == hooks_file.as_ref());
            wishes.into_iter().chain(has_hooks.and_then(|launch| target.add_hooks(settings, &launch.program))).collect()
        };
        let change = Change::of_settings(file, part.files.get(file), wishes);
        section.add(file, change);
        section.notes.extend(is_taken.then(|| {
            format!(
                "The server `{NAME}` in {} is your own. For ours alone, delete it and run this again.",
                file.display()
            )
        }));
    }
    if !section.problems.is_empty() {
        return Section { changes: Vec::new(), kept: Vec::new(), ..section };
    }

    let mut wanted = BTreeMap::new();
    if let Some((from, to)) = target.bundle.filter(|_| plugin.is_none()) {
        for (path, text) in native::installed(from, &launch.program) {
            wanted.insert(folder.join(to).join(path), text);
        }
    }
    for (name, text) in native::aliases().into_iter().filter(|_| part.has_aliases && target.bundle_is_plugin) {
        wanted.insert(folder.join("commands").join(name), native::with_program(&text, &launch.program));
    }
    // What an earlier version installed and this one does not. Another profile's folder is not this run's concern.
    let is_stale =
        |path: &PathBuf| path.starts_with(folder) && !wanted.contains_key(path) && site.files().all(|it| it != path);
    for (path, record) in part.files.iter().filter(|(path, _)| is_stale(path)) {
        section.add(path, Change::take_back(path, record));
    }
    for (path, text) in wanted {
        section.add(&path, Change::of_whole(&path, part.files.get(&path), Some(text)));
    }
    section.last_step = (!section.changes.is_empty()).then_some(target.last_step);
    section
}
