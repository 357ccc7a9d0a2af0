//! What reviewers are shown of the commands that the agent ran.

use std::path::Path;

use deliberation_core::review::packet::Command;
use deliberation_core::secrets::Redactor;

use crate::workspace::Workspace;
use crate::workspace::gate::{Gate, Refusal};
use crate::workspace::git::withheld::Withheld;

const LINE_BYTES: usize = 600;
/// The end of a command's output is where test runners sum up.
const OUTPUT_BYTES: usize = 400;
/// Of the latest commands, the output is shown too.
const MOST_OUTPUTS: usize = 60;

/// Masked, cut to size, and without any output that may be a file or a variable that is never sent.
pub(super) fn shown(
    commands: &[Command],
    redactor: &mut Redactor,
    workspace: &Workspace,
    withheld: &Withheld,
) -> Vec<Command> {
    let project = workspace.whole_project();
    let mut gate = Gate::new(&project, withheld);
    // Masked before they are cut, since half a secret is no longer recognised.
    let texts = commands.iter().flat_map(|command| [command.line.as_str(), &command.output]);
    let mut masked = redactor.mask_all(texts).into_iter().map(String::from);
    let first_with_output = commands.len().saturating_sub(MOST_OUTPUTS);
    let show = |(index, command): (usize, &Command)| {
        let (mut line, output) = (masked.next().unwrap_or_default(), masked.next());
        let mut output = output.filter(|_| index >= first_with_output).unwrap_or_default();
        if !output.is_empty() && (!only_checks(&line) || names_withheld(&line, &workspace.root, &mut gate)) {
            output = "(output withheld)".into();
        }
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)));
        if line.len() > LINE_BYTES {
            // A test run often ends a long script.
            let (head, tail) = (LINE_BYTES / 2, line.len() - LINE_BYTES / 2);
            line.replace_range(line.floor_char_boundary(head)..line.ceil_char_boundary(tail), " … ");
        }
        Command { line, output, ..*command }
    };
    commands.iter().enumerate().map(show).collect()
}

fn names_withheld(line: &str, folder: &Path, gate: &mut Gate<'_>) -> bool {
    line.split(|c: char| c.is_whitespace() || "\"'<>|;&()=:".contains(c)).any(|word| {
        let path = folder.join(word);
        ["env", "printenv"].contains(&word)
            || word.starts_with(['~', '$'])
            || match gate.admit(&path) {
                Err(Refusal::Secret) => true,
                Err(Refusal::Ignored | Refusal::Outside) => path.is_file() && !is_program(line, word),
                _ => false,
            }
    })
}

/// Whether all that a line prints comes from a test, a build or a linter. Any other program may print any file.
fn only_checks(line: &str) -> bool {
    const CHECKS: &str = "test spec check lint build clippy tsc make jest mypy ruff vet mvn gradle tox nox verify";
    const SILENT: [&str; 3] = ["cd", "source", "echo"];
    const READERS: &str = "cat grep rg head tail sed awk less more find git jq yq diff strings xxd od base64 sort";
    let is_check = |command: &str| {
        // What follows a pipe only filters.
        let command = command.split('|').next().unwrap_or(command).trim();
        let program = command.split_whitespace().next().unwrap_or("cd");
        let is_reader = READERS.split(' ').any(|reader| program.rsplit('/').next() == Some(reader));
        // With nothing to set, these two list the environment.
        let is_silent = match program {
            "export" => command.contains('='),
            "set" => command[program.len()..].trim_start().starts_with(['-', '+']),
            _ => SILENT.contains(&program),
        };
        is_silent || (!is_reader && CHECKS.split(' ').any(|word| command.contains(word)))
    };
    line.replace("&&", ";").replace("||", ";").split([';', '\n']).all(is_check)
}

fn is_program(line: &str, word: &str) -> bool {
    line.split(['&', '|', ';', '\n']).any(|part| part.trim_start().starts_with(word))
}
