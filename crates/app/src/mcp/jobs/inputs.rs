//! When a call is the same as an earlier one: the same arguments, and no change since to the files that it reads.
//!
//! Without the second, a review of the code as it was would pass for one of the code as it is.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use deliberation_core::environment::Environment;
use rmcp::model::JsonObject;
use serde_json::Value;

use crate::mcp::tools::Action;
use crate::workspace::Workspace;
use crate::workspace::freshness::is_older;

const SENT_TOGETHER: Duration = Duration::from_secs(1);

pub struct Inputs {
    tool: String,
    arguments: JsonObject,
    action: Action,
    at: SystemTime,
}

impl Inputs {
    pub fn new(tool: &str, arguments: &JsonObject, action: Action) -> Self {
        let mut arguments = arguments.clone();
        // Gemini CLI adds this one, for its own scheduling.
        arguments.retain(|name, value| name != "wait_for_previous" && !value.is_null());
        Self { tool: tool.to_owned(), arguments, action, at: SystemTime::now() }
    }

    pub(super) fn is_same_call(&self, other: &Self) -> bool {
        (&self.tool, &self.arguments) == (&other.tool, &other.arguments)
    }

    /// Equal calls that are sent together ask for several answers. Two writers, though, would be one too many.
    pub(super) fn came_with(&self, later: &Self) -> bool {
        let is_together = later.at.duration_since(self.at).is_ok_and(|apart| apart < SENT_TOGETHER);
        is_together && !matches!(self.action, Action::Implement)
    }

    pub(super) async fn are_unchanged(&self, environment: &Environment) -> bool {
        // A writer changes its own files, and a second one must not start on them.
        if matches!(self.action, Action::Implement) {
            return true;
        }
        let cwd =
            environment.absolute(Path::new(self.arguments.get("cwd").and_then(Value::as_str).unwrap_or_default()));
        let entries = self.arguments.get("files").and_then(Value::as_array).into_iter().flatten();
        let named = entries.filter_map(|entry| entry["path"].as_str().or(entry["dir"].as_str()).or(entry.as_str()));
        let mut paths: Vec<PathBuf> = named.map(|path| cwd.join(path)).collect();
        paths.extend(Some(environment.config_file.clone()).filter(|file| file.exists()));
        // A revisit attaches files that its arguments do not name.
        let explores = self.arguments.get("explore").is_some_and(|explore| explore == true);
        let (at, reads_repository) = (self.at, explores || matches!(self.action, Action::Review | Action::Past(_)));
        if reads_repository {
            let Ok(workspace) = Workspace::open(&cwd, &environment.home) else { return false };
            paths.extend(workspace.traces());
        }
        let look = move || paths.iter().all(|path| is_older(path, at));
        tokio::task::spawn_blocking(look).await.unwrap_or_default()
    }
}
