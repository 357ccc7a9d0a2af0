//! The grammar of the command line. Its comments are the help text.

use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue};
use clap::{Args, CommandFactory, Parser, Subcommand};
use deliberation_core::seat::Effort;
use deliberation_core::spelling;

const EXIT_STATUS: &str = "Exit status: 0 answered, agreed or passed; 1 unresolved or blocked; 2 could not be done.";

/// Second opinions for coding agents: ask several models at once.
#[derive(Parser)]
#[command(name = "deliberation", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as JSON, as the MCP tools return it
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Put one question to the panel
    #[command(after_help = "Example:\n  git diff | deliberation ask -e code-reviewer \"is this safe?\"")]
    Ask(AskArguments),
    /// Argue a plan until the panel and an arbiter agree on it
    #[command(after_help = "Example:\n  deliberation consensus --plan-file plan.md --out agreed.md")]
    Consensus(super::consensus::Arguments),
    /// Have other models review a change: by default, all uncommitted work
    Review(super::review::ReviewArguments),
    /// Show or set how finished turns of your agent are checked, or get fresh eyes on a problem
    Council(super::council::Arguments),
    /// Answer one step of the Claude Code band on stdin; the plugin starts this
    #[command(hide = true)]
    Band,
    /// Have an agent CLI make a change, and show its diff
    Implement(super::implement::Arguments),
    /// List the seats that would be asked, and their state
    Panel {
        /// The panel for this expert
        #[arg(short, long)]
        expert: Option<String>,
        /// Ask seats again that are resting after running out of quota or naming an unknown model
        #[arg(long)]
        wake: bool,
    },
    /// Search the catalogue of models, or add one to the config
    Models(super::models::Arguments),
    /// List or delete the files that were uploaded for Grok
    #[command(subcommand)]
    GrokFiles(super::grok_files::Action),
    /// Register the server, hooks and commands with the hosts on this machine
    Setup(super::setup::SetupArguments),
    /// Take back what `setup` added and you have not edited
    Uninstall(super::setup::UninstallArguments),
    /// Check the config, seats, logins, sandbox, store and hosts, spending no tokens
    Doctor,
    #[command(flatten)]
    Past(super::history::Command),
    /// Serve MCP on stdin and stdout; hosts start this
    Mcp {
        /// How long the host waits for a call, where that is not its default
        #[arg(long, value_name = "SECONDS")]
        time_limit: Option<std::num::NonZeroU32>,
    },
    /// Answer a host's event on stdin, for the council; hosts start this
    Hook {
        /// The host that sends the event
        #[arg(value_parser = crate::hosts::HOSTS.each_ref().map(|host| host.name))]
        host: String,
        /// How long the host lets the hook run, where its settings file does not say
        #[arg(long, value_name = "SECONDS")]
        time_limit: Option<u32>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

#[derive(Args)]
pub struct AskArguments {
    /// The question; piped input is appended to it
    pub prompt: Vec<String>,
    /// Ask this seat instead of the panel; may be repeated
    #[arg(short = 'm', long = "seat", visible_alias = "model", value_name = "SEAT", value_delimiter = ',')]
    pub seats: Vec<String>,
    /// Then have the seats judge each other's points, and show where they disagree
    #[arg(long)]
    pub debate: bool,
    /// Go on from an earlier answer, on its seat unless you name another
    #[arg(long = "continue", value_name = "THREAD")]
    pub thread: Option<String>,
    #[command(flatten)]
    pub question: QuestionArguments,
}

#[derive(Args)]
pub struct QuestionArguments {
    /// Answer as architect, plan-reviewer, scope-analyst, code-reviewer, security-analyst, researcher, debugger or
    /// an expert of your own
    #[arg(short, long)]
    pub expert: Option<String>,
    /// Attach a file, an image or a folder of the workspace; may be repeated
    #[arg(short = 'f', long = "file", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// Let API seats list, search and read the workspace and its git history
    #[arg(long)]
    pub explore: bool,
    /// The most files that one attached folder may hold [default: 50]
    #[arg(long, value_name = "N")]
    pub max_files: Option<usize>,
    /// none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_parser = effort)]
    pub effort: Option<Effort>,
    /// Instructions that replace the expert's
    #[arg(long, value_name = "TEXT")]
    pub instructions: Option<String>,
    /// The workspace [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Print what would go to whom, and send nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// Clap has nothing to say to a question with no command before it, nor to two swapped letters in a short one.
pub fn with_tip(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(written)) = error.get(ContextKind::InvalidSubcommand) else { return error };
    let grammar = Arguments::command();
    let tip = match spelling::nearest(written, grammar.get_subcommands().map(clap::Command::get_name)) {
        _ if error.get(ContextKind::SuggestedSubcommand).is_some() => return error,
        Some(command) => format!("did you mean '{command}'?"),
        None if written.contains(char::is_whitespace) => "to put a question, start with 'deliberation ask'".to_owned(),
        None => return error,
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

fn effort(word: &str) -> Result<Effort, &'static str> {
    word.parse().map_err(|_| "use none, minimal, low, medium, high, xhigh or max")
}
