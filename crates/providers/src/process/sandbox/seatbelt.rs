//! macOS's `sandbox-exec`. Of the rules that match, the last one decides.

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
    let rules = (outside.into_iter().map(|path| ("allow file-write*", path)))
        .chain([("deny file-write*", &sandbox.workspace)])
        .chain(inside.into_iter().map(|path| ("allow file-write*", path)))
        .chain(sandbox.hidden.iter().map(|path| ("deny file-read-data file-write*", path)));
    let mut profile = String::from(
        r#"(version 1)(allow default)(deny file-write*)(allow file-write* (regex #"^/dev/(null|tty|ptmx|fd/|dtracehelper)"))"#,
    );
    let mut arguments = Vec::new();
    for (index, (rule, path)) in rules.enumerate() {
        profile.push_str(&format!(r#"({rule} (subpath (param "P{index}")))"#));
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
        let sandbox =
            Sandbox { writable: vec!["/state".into()], workspace: "/repo".into(), hidden: vec![hidden.into()] };
        let arguments = arguments(&sandbox);
        assert_eq!(arguments[..3], ["-DP0=/state", "-DP1=/repo", &format!("-DP2={hidden}")]);
        assert!(
            arguments[4].to_str().unwrap().ends_with(r#"(deny file-read-data file-write* (subpath (param "P2")))"#)
        );
    }
}
