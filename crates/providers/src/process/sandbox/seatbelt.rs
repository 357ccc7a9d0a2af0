//! macOS's `sandbox-exec`. Of the rules that match, the last one decides.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::Sandbox;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

pub(super) fn command(sandbox: &Sandbox, program: &OsStr) -> Result<Command, String> {
    if !Path::new(PROGRAM).exists() {
        return Err(format!("{PROGRAM} is missing"));
    }
    let mut command = Command::new(PROGRAM);
    command.args(arguments(sandbox)).arg("--").arg(program);
    Ok(command)
}

/// Paths go in as parameters, so that no file name is read as part of the profile.
fn arguments(sandbox: &Sandbox) -> Vec<OsString> {
    let (inside, outside): (Vec<_>, Vec<_>) =
        sandbox.writable.iter().partition(|path| Path::new(path).starts_with(&sandbox.workspace));
    let open = sandbox.writing.as_ref().map(|writing| &writing.folder);
    let protected = sandbox.writing.iter().flat_map(|writing| &writing.protected);
    // Rules go by path, so a file would leave them behind if a folder above it were renamed.
    let pinned: BTreeSet<_> = (protected.clone().chain(&sandbox.hidden))
        .flat_map(|path| Path::new(path).ancestors().skip(1))
        .filter(|folder| open.is_some_and(|open| folder.starts_with(open)))
        .collect();
    let rules = (outside.into_iter().map(|path| ("allow file-write*", path)))
        .chain([("deny file-write*", &sandbox.workspace)])
        .chain(inside.into_iter().chain(open).map(|path| ("allow file-write*", path)))
        .chain(protected.map(|path| ("deny file-write*", path)))
        .chain(sandbox.hidden.iter().map(|path| ("deny file-read-data file-write*", path)))
        .map(|(rule, path)| (rule, "subpath", Path::new(path)))
        .chain(pinned.into_iter().map(|folder| ("deny file-write-unlink", "literal", folder)));
    let mut profile = String::from(
        r#"(version 1)(allow default)(deny file-write*)(allow file-write* (regex #"^/dev/(null|tty|ptmx|fd/|dtracehelper)"))"#,
    );
    let mut arguments = Vec::new();
    for (index, (rule, filter, path)) in rules.enumerate() {
        profile.push_str(&format!(r#"({rule} ({filter} (param "P{index}")))"#));
        let mut parameter = OsString::from(format!("-DP{index}="));
        parameter.push(path);
        arguments.push(parameter);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_never_becomes_part_of_the_profile() {
        let hidden = r#"/repo/"))(allow default).env"#;
        let sandbox = Sandbox {
            writable: vec!["/state".into()],
            workspace: "/repo".into(),
            hidden: vec![hidden.into()],
            ..Sandbox::default()
        };
        let arguments = arguments(&sandbox);
        assert_eq!(arguments[..3], ["-DP0=/state", "-DP1=/repo", &format!("-DP2={hidden}")]);
        assert!(
            arguments[4].to_str().unwrap().ends_with(r#"(deny file-read-data file-write* (subpath (param "P2")))"#)
        );
    }
}
