//! The MCP server on stdio. No other module names `rmcp`.

mod ask;
mod consensus;
mod history;
mod implement;
mod jobs;
mod memory;
mod outline;
mod progress;
mod prompts;
mod review;
mod tools;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use deliberation_core::host::Host;
use deliberation_core::install::{NAME, Target};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams, GetPromptResponse,
    Implementation, JsonObject, ListPromptsResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::jobs::{Inputs, Jobs, Waiter};
use self::memory::Trimmer;
use self::progress::Progress;
use self::tools::Action;
use crate::service::run::Caller;
use crate::service::{Error, Service};

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/host-instructions.md");

/// Serves until the host closes its end or `stop` fires. Either cancels every call in flight.
pub async fn serve(service: Arc<Service>, host_limit: Option<Duration>, stop: CancellationToken) {
    let janitor = Arc::clone(&service);
    tokio::spawn(async move { janitor.keep_tidy().await });
    let transport = transport::stdio(stop.clone());
    let jobs = Arc::new(Jobs::new(stop));
    // A host that leaves before its first request is no error of ours.
    if let Ok(running) =
        (Server { service, jobs: Arc::clone(&jobs), host_limit, trimmer: Trimmer::start() }).serve(transport).await
    {
        let _ = running.waiting().await;
    }
    jobs.close().await;
}

struct Server {
    service: Arc<Service>,
    jobs: Arc<Jobs>,
    /// Given where the host's own limit on a call is not its default.
    host_limit: Option<Duration>,
    trimmer: Trimmer,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_tools().build())
            .with_server_info(Implementation::new("deliberation-mcp", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS.trim_end())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        prompts::get(request, self.service.own_program().as_deref().unwrap_or(NAME)).map(Into::into)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let action = tools::action(&request.name)
            .ok_or_else(|| ErrorData::invalid_params(format!("There is no tool named `{}`.", request.name), None))?;
        let client = context.client_info().map(|client| client.name.to_string());
        let takes_progress = context.meta.get_progress_token().is_some();
        let (progress, on_event) = Progress::new(&context);
        let waiter = Waiter {
            host_limit: self.host_limit.or(Target::call_limit(client.as_deref().unwrap_or_default(), takes_progress)),
            arrived: Instant::now(),
            cancelled: context.ct.clone(),
            on_event,
        };
        let (tool, arguments) = (request.name, request.arguments.unwrap_or_default());
        let reply = async {
            if matches!(action, Action::Wait) {
                return self.jobs.wait(&arguments, waiter).await.unwrap_or_else(Reply::from);
            }
            // Two equal notes are two notes, and a read must see the write before it, so these join no other call.
            if matches!(action, Action::Past(history::Tool::Get | history::Tool::Annotate)) {
                let caller = Caller { host: None, cancel: waiter.cancelled, on_event: waiter.on_event };
                return perform(&self.service, &tool, action, arguments, &caller).await.unwrap_or_else(Reply::from);
            }
            let inputs = Inputs::new(&tool, &arguments, action);
            let (service, host) =
                (Arc::clone(&self.service), Host::identify(client.as_deref(), &self.service.environment));
            let work = |cancel, on_event| async move {
                let caller = Caller { host, cancel, on_event };
                perform(&service, &tool, action, arguments, &caller).await.unwrap_or_else(Reply::from)
            };
            self.jobs.call(inputs, &self.service.environment, waiter, work).await
        };
        let Reply { json, is_error } = progress.report_during(reply).await;
        self.trimmer.call_ended();
        let content = vec![ContentBlock::text(json)];
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}

async fn perform(
    service: &Service,
    tool: &str,
    action: Action,
    arguments: JsonObject,
    caller: &Caller,
) -> Result<Reply, Error> {
    match action {
        Action::Wait => Err(Error::Argument("`wait` starts no work.".into())),
        Action::Panel => ask::panel(service, arguments, caller).await,
        Action::Implement => implement::implement(service, arguments, caller).await,
        Action::Consensus => consensus::consensus(service, arguments, caller).await,
        Action::ConsensusStep => consensus::step(service, arguments, caller).await,
        Action::Review => review::review(service, arguments, caller).await,
        Action::Past(past) => history::call(service, past, arguments, caller).await,
        Action::Ask(whom) => ask::ask(service, tool, whom, arguments, caller).await,
    }
}

/// One text block of JSON. `is_error` means that nothing useful came back.
#[derive(Clone)]
struct Reply {
    json: String,
    is_error: bool,
}

impl Reply {
    fn new(result: &impl Serialize, is_error: bool) -> Self {
        match serde_json::to_string(result) {
            Ok(json) => Self { json, is_error },
            Err(error) => Self { json: serde_json::json!({ "error": error.to_string() }).to_string(), is_error: true },
        }
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Self::new(&error.envelope(), true)
    }
}

/// The schema of a string argument.
fn text(description: &str) -> serde_json::Value {
    serde_json::json!({ "type": "string", "description": description })
}

/// Unknown arguments are ignored, since some hosts add their own, and `null` counts as absent.
fn parse<T: DeserializeOwned>(mut arguments: JsonObject) -> Result<T, Error> {
    arguments.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(serde_json::Value::Object(arguments))
        .map_err(|error| Error::Argument(format!("Bad argument `{}`: {}.", error.path(), error.inner())))
}
