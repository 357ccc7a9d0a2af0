//! One host on this machine: where its files are, and what is in them.

use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::install::{NAME, TARGETS, Target, own_plugin};
use deliberation_providers::process;
use serde_json::Value;

use super::change::{left_alone, open};
use crate::hosts::places::locate;

pub struct Site {
    pub target: &'static Target,
    pub folder: PathBuf,
    pub settings_file: PathBuf,
    /// For some hosts, the settings file again.
    pub hooks_file: Option<PathBuf>,
}

impl Site {
    pub fn new(target: &'static Target, environment: &Environment) -> Self {
        let folder = locate(target.folder, Path::new(""), environment);
        let settings_file = locate(target.settings, &folder, environment);
        Self { target, hooks_file: target.hooks.map(|hooks| folder.join(hooks.file)), settings_file, folder }
    }

    pub fn all_present(environment: &Environment) -> Vec<Self> {
        let is_installed = |program| process::find(environment, program).is_some();
        let sites = TARGETS.iter().map(|target| Self::new(target, environment));
        sites.filter(|site| site.folder.is_dir() || site.target.program.is_some_and(is_installed)).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.settings_file].into_iter().chain(self.hooks_file.iter().filter(|file| **file != self.settings_file))
    }

    /// The contents of `files`, or which of them cannot be read and why.
    pub fn read(&self) -> Result<Vec<Value>, String> {
        let read = |file: &PathBuf| open(file).map(|(_, it)| it.value().clone()).map_err(|why| left_alone(file, why));
        self.files().map(read).collect()
    }

    /// The file that lists the server of the plugin that `setup` installs, and its contents, if it is there.
    pub fn plugin_from_setup(&self) -> Option<(PathBuf, Value)> {
        let (_, place) = self.target.bundle.filter(|_| self.target.bundle_is_plugin)?;
        let file = self.folder.join(place).join(".mcp.json");
        let (saved, servers) = open(&file).ok()?;
        saved.map(|_| (file, servers.value().clone()))
    }

    /// Our plugin or extension, if the user has installed it in the host's own way.
    pub fn own_plugin(&self, contents: &[Value]) -> Option<String> {
        let extension = self.folder.join("extensions").join(NAME).join("hooks/hooks.json");
        let has_our_hook = |hooks: &Value| !self.target.own_hooks(hooks, self.target.stop_event()).is_empty();
        let is_extension = open(&extension).is_ok_and(|(_, hooks)| has_our_hook(hooks.value()));
        let plugin = contents.iter().find_map(own_plugin).map(|id| format!("the plugin {id}"));
        plugin.or(is_extension.then(|| "the extension".into()))
    }
}
