//! The repository tools of API seats. They only read, every path passes the gate, and all text is masked.

mod files;
mod history;
mod search;
mod view;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use deliberation_core::environment::Environment;
use deliberation_core::repository::{Arguments, Caps, Repository, Tool, ToolResult};
use deliberation_core::secrets::Redactor;
use deliberation_core::spelling;
use deliberation_providers::disk::off_thread;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::OnceCell;

pub use self::view::Reviewed;
use self::view::{Overlay, View};
use super::Workspace;
use super::gate::Refusal;
use super::git::GitError;
use super::git::withheld::Withheld;
use super::text::TextError;

/// Of one call's result.
const MOST_BYTES: usize = 40_000;

pub struct Explorer {
    ground: Arc<Ground>,
    caps: Caps,
    /// Set when the files under review may not be those on disk.
    reviewed: Option<Reviewed>,
    overlay: OnceCell<Arc<Overlay>>,
}

/// What every tool works with, on any thread.
struct Ground {
    environment: Arc<Environment>,
    workspace: Workspace,
    redactor: Mutex<Redactor>,
    /// Found before the first tool runs.
    withheld: OnceCell<Withheld>,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Pattern(#[from] grep_regex::Error),
    /// Git's own words may quote any file that its config names.
    #[error("git cannot show that; check the commit's name, and that the file is committed")]
    Git(#[from] GitError),
    #[error("{0}")]
    Other(&'static str),
}

/// A tool's text, and how it is listed among what the seat opened.
type Found = Result<(String, String), Problem>;

impl Explorer {
    /// `redactor` is the run's, so that a secret has the same placeholder here as in the packet.
    pub fn new(environment: &Arc<Environment>, workspace: &Workspace, redactor: &Redactor, caps: Caps) -> Self {
        let (environment, redactor) = (Arc::clone(environment), Mutex::new(redactor.clone()));
        let ground =
            Arc::new(Ground { environment, workspace: workspace.clone(), redactor, withheld: OnceCell::new() });
        Self { ground, caps, reviewed: None, overlay: OnceCell::new() }
    }

    /// The workspace must be the whole project.
    pub fn of_review(self, reviewed: Reviewed) -> Self {
        Self { reviewed: Some(reviewed), ..self }
    }

    async fn use_tool(&self, tool: Tool, arguments: Arguments) -> Found {
        self.ground.withheld.get_or_init(|| self.find_withheld()).await;
        let on_files = match tool {
            Tool::GitLog => return self.log(&arguments).await,
            Tool::GitDiff => return self.diff(&arguments).await,
            Tool::GitBlame => return self.blame(&arguments).await,
            Tool::ListFiles => files::list,
            Tool::ReadFile => files::read,
            Tool::Search => search::search,
        };
        let overlay = Arc::clone(self.overlay.get_or_try_init(|| self.find_overlay()).await?);
        let ground = Arc::clone(&self.ground);
        off_thread(move || on_files(&mut View::new(&ground, &overlay), &arguments)).await
    }

    async fn answer(&self, name: &str, arguments: &str) -> ToolResult {
        let Ok(tool) = name.parse::<Tool>() else {
            let names: Vec<String> = Tool::all().map(|tool| tool.to_string()).collect();
            return ToolResult::refusal(format!(
                "there is no such tool.{} The tools: {}",
                spelling::suggestion(name, &names),
                names.join(", ")
            ));
        };
        let found = match Arguments::parse(arguments) {
            Ok(arguments) => self.use_tool(tool, arguments).await,
            Err(error) => return ToolResult::refusal(format!("the arguments are wrong: {error}")),
        };
        match found {
            Ok((text, opened)) => {
                // Files were masked whole. This pass is for names, commit messages and what the model wrote.
                let [mut text, opened] = self.ground.redactor().mask_together([&text, &opened]).map(String::from);
                if text.len() > MOST_BYTES {
                    text.replace_range(text.floor_char_boundary(MOST_BYTES).., "\n[cut here: ask for a narrower part]");
                }
                ToolResult { text, opened: Some(opened) }
            }
            Err(problem) => ToolResult::refusal(problem),
        }
    }
}

impl Ground {
    fn redactor(&self) -> MutexGuard<'_, Redactor> {
        self.redactor.lock()
    }
}

impl Repository for Explorer {
    fn run<'a>(&'a self, tool: &'a str, arguments: &'a str) -> Pin<Box<dyn Future<Output = ToolResult> + Send + 'a>> {
        Box::pin(self.answer(tool, arguments))
    }

    fn caps(&self) -> Caps {
        self.caps
    }
}

impl fmt::Debug for Explorer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Explorer").field(&self.ground.workspace).finish()
    }
}

/// The workspace's own label is empty.
fn shown(label: &str) -> &str {
    if label.is_empty() { "." } else { label }
}

fn is_under(label: &str, folder: &str) -> bool {
    std::path::Path::new(label).starts_with(folder)
}

/// Minified code has lines of megabytes.
fn clipped(line: &str, bytes: usize) -> String {
    let end = line.floor_char_boundary(bytes);
    format!("{}{}", &line[..end], if end < line.len() { " [line cut]" } else { "" })
}
