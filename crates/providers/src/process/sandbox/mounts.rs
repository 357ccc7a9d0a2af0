//! Keeps parts of a writable folder from a program. Landlock cannot: to let a file be made in a folder, it must open
//! up all that the folder holds. So those parts are mounted over, in a namespace that only the program sees, and
//! Landlock then keeps it from undoing the mounts.

use std::path::Path;
use std::{fs, io};

use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount};
use rustix::process::{getgid, getuid};
use rustix::thread::UnshareFlags;

use super::{Sandbox, Writing};

/// Must come before this process has a second thread.
pub(super) fn cover(sandbox: &Sandbox, writing: &Writing) -> Result<(), String> {
    let is_inside = |path: &&Path| path.starts_with(&writing.folder) && path.exists();
    let protected = writing.protected.iter().map(Path::new).filter(is_inside).map(|path| (path, false));
    let hidden = sandbox.hidden.iter().map(Path::new).filter(is_inside).map(|path| (path, true));
    let covered: Vec<_> = protected.chain(hidden).collect();
    if covered.is_empty() {
        return Ok(());
    }
    enter_namespace()
        .map_err(|error| format!("a writer needs a mount namespace, and none is allowed here: {error}"))?;
    covered.into_iter().try_for_each(|(path, is_hidden)| {
        let mounted = match (is_hidden, path.is_dir()) {
            (false, _) => bind(path, path, MountFlags::empty()),
            // A device cannot be opened on such a mount, so the file is refused rather than read as empty.
            (true, false) => bind(Path::new("/dev/null"), path, MountFlags::NODEV),
            (true, true) => mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=000"),
        };
        mounted.map_err(|error| format!("{} could not be protected: {error}", path.display()))
    })
}

fn enter_namespace() -> io::Result<()> {
    #[expect(deprecated, reason = "it is unsound only for the table of open files, which stays shared")]
    let unshare = rustix::thread::unshare;
    if unshare(UnshareFlags::NEWNS).is_err() {
        let (user, group) = (getuid().as_raw(), getgid().as_raw());
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // Else our mounts would show in the user's own view too.
    Ok(mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

/// Read-only.
fn bind(source: &Path, target: &Path, mut flags: MountFlags) -> rustix::io::Result<()> {
    mount_bind_recursive(source, target)?;
    // In a user namespace, a remount that drops one of these is refused.
    let inherited = statvfs(target)?.f_flag;
    for (flag, kept) in [
        (StatVfsMountFlags::NOSUID, MountFlags::NOSUID),
        (StatVfsMountFlags::NODEV, MountFlags::NODEV),
        (StatVfsMountFlags::NOEXEC, MountFlags::NOEXEC),
    ] {
        flags.set(kept, flags.contains(kept) || inherited.contains(flag));
    }
    mount_remount(target, flags | MountFlags::BIND | MountFlags::RDONLY, "")
}
