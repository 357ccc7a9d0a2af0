//! Our commands as MCP prompts, which most hosts offer as slash commands.

use deliberation_core::native::{Command, with_program};
use rmcp::ErrorData;
use rmcp::model::{GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};

const ARGUMENT: &str = "request";

pub fn list() -> Vec<Prompt> {
    let argument = PromptArgument::new(ARGUMENT).with_description("The question, plan or change").with_required(false);
    Command::all().map(|it| Prompt::new(it.name, Some(it.description), Some(vec![argument.clone()]))).collect()
}

pub fn get(
    GetPromptRequestParams { name, arguments, .. }: GetPromptRequestParams,
    program: &str,
) -> Result<GetPromptResult, ErrorData> {
    let unknown = || ErrorData::invalid_params(format!("There is no prompt named `{name}`."), None);
    let command = Command::all().find(|command| command.name == name).ok_or_else(unknown)?;
    let request = arguments.as_ref().and_then(|arguments| arguments.get(ARGUMENT)?.as_str()).unwrap_or_default();
    let text = Command { steps: with_program(&command.steps, program), ..command }.about(request);
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]))
}
