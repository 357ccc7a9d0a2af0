//! The tools with which an API seat reads the repository.

use std::fmt::Debug;
use std::pin::Pin;

/// The service implements this, so a provider never touches the workspace.
pub trait Repository: Debug + Send + Sync {
    /// `arguments` is JSON text as the model wrote it. A refusal is a result like any other.
    fn run<'a>(&'a self, tool: &'a str, arguments: &'a str) -> Pin<Box<dyn Future<Output = ToolResult> + Send + 'a>>;
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolResult {
    /// Already masked.
    pub text: String,
    /// What to tell the user was opened; `None` when the call was refused.
    pub opened: Option<String>,
}
