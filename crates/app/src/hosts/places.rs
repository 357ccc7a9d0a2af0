//! Where a host keeps its files on this machine.

use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::install::{Base, Place};

/// `folder` is the host's own, for the places that lie in it.
pub fn locate(places: &[Place], folder: &Path, environment: &Environment) -> PathBuf {
    let variable = |name| environment.get_os(name).map(|path| environment.absolute(Path::new(path)));
    let home = &environment.home;
    let xdg = || environment.get_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let mut paths = Vec::new();
    for (base, rest) in places {
        let start = match base {
            Base::Variable(name) => variable(name),
            Base::Home => Some(home.clone()),
            Base::Folder => Some(folder.to_owned()),
            Base::Config | Base::Apps if cfg!(windows) => variable("APPDATA").or(Some(home.join("AppData/Roaming"))),
            Base::Apps if cfg!(target_os = "macos") => Some(home.join("Library/Application Support")),
            Base::Xdg | Base::Config | Base::Apps => xdg().or(Some(home.join(".config"))),
        };
        let Some(path) = start.map(|start| start.join(rest).components().collect::<PathBuf>()) else { continue };
        if matches!(base, Base::Variable(_)) {
            return path;
        }
        paths.push(path);
    }
    paths.iter().find(|path| path.exists()).or(paths.first()).cloned().unwrap_or_default()
}
