//! Landlock can only grant, so a path is withheld by granting everything around it.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, thread};

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::Sandbox;

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/tty", "/dev/ptmx"];

/// Runs `work` on a thread of its own, since the confinement binds the thread and whatever it starts.
/// The rest of the supervisor stays outside, where the program can neither signal nor inspect it.
pub(super) fn confined<T: Send>(sandbox: &Sandbox, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    let enter = || {
        let status = restrict(sandbox).map_err(|error| format!("Landlock refused the rules: {error}"))?;
        if status == RulesetStatus::NotEnforced {
            return Err("this kernel has no Landlock, or has it turned off".to_owned());
        }
        drop_privileges().map_err(|error| format!("root's privileges could not be dropped: {error}"))?;
        Ok(work())
    };
    thread::scope(|scope| scope.spawn(enter).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn restrict(sandbox: &Sandbox) -> Result<RulesetStatus, RulesetError> {
    let write = AccessFs::from_write(ABI::V3);
    let read = AccessFs::ReadFile.into();
    let rules = Ruleset::default().handle_access(write | read)?.scope(Scope::Signal)?;
    let mut rules = if sandbox.is_offline { rules.handle_access(AccessNet::ConnectTcp)? } else { rules }.create()?;

    let open = sandbox.writing.as_ref().map(|writing| Path::new(&writing.folder));
    if let Some(folder) = open {
        // Mounts cover what is withheld in it.
        Withheld::new([]).grant_around(&mut rules, folder, write | read)?;
    }
    let hidden = Withheld::new(sandbox.hidden.iter().map(Path::new));
    hidden.grant_around(&mut rules, Path::new("/"), read)?;
    let workspace = Withheld::new([Path::new(&sandbox.workspace)]);
    for path in sandbox.writable.iter().map(Path::new).chain(DEVICES.iter().map(Path::new)) {
        workspace.grant_around(&mut rules, path, write)?;
    }
    Ok(rules.restrict_self()?.ruleset)
}

/// Root keeps its access to files, but not the privileges that reach past Landlock, such as reading any process's
/// environment. Landlock has set `no_new_privs`, so starting a program does not bring them back.
fn drop_privileges() -> rustix::io::Result<()> {
    let mut sets = capabilities(None)?;
    let kept = CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    set_capabilities(None, sets)
}

struct Withheld<'a> {
    paths: HashSet<&'a Path>,
    ancestors: HashSet<&'a Path>,
}

impl<'a> Withheld<'a> {
    fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let paths: HashSet<_> = paths.into_iter().collect();
        let ancestors = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        Self { paths, ancestors }
    }

    /// Whatever cannot be listed or opened is simply not granted.
    fn grant_around(
        &self,
        rules: &mut RulesetCreated,
        path: &Path,
        access: BitFlags<AccessFs>,
    ) -> Result<(), RulesetError> {
        if self.paths.contains(path) {
            return Ok(());
        }
        if self.ancestors.contains(path) {
            // A rule on a symlink would land on its target, which is judged where it lives.
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            return entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
                .try_for_each(|entry| self.grant_around(rules, &entry.path(), access));
        }
        if let Ok(opened) = PathFd::new(path) {
            rules.add_rule(PathBeneath::new(opened, access))?;
        }
        Ok(())
    }
}
