//! The MCP server on stdio. No other module names `rmcp`.

mod ask;
mod consensus;
mod implement;
mod progress;
mod review;
mod tools;
mod transport;

use std::sync::Arc;

use deliberation_core::host::Host;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use self::progress::Progress;
use self::tools::Action;
use crate::service::run::Caller;
use crate::service::{Error, Service};

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/host-instructions.md");

/// Serves until the host closes its end or `stop` fires. Either cancels every call in flight.
pub async fn serve(service: Arc<Service>, stop: CancellationToken) {
    let transport = transport::stdio(stop.clone());
    // A host that leaves before its first request is no error of ours.
    if let Ok(running) = (Server { service, stop }).serve(transport).await {
        let _ = running.waiting().await;
    }
}

struct Server {
    service: Arc<Service>,
    stop: CancellationToken,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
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

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let action = tools::action(&request.name)
            .ok_or_else(|| ErrorData::invalid_params(format!("There is no tool named `{}`.", request.name), None))?;
        let client = context.client_info();
        let (progress, on_event) = Progress::new(&context);
        let caller = Caller {
            host: Host::identify(client.as_ref().map(|client| client.name.as_str()), &self.service.environment),
            cancel: self.stop.child_token(),
            on_event,
        };
        let arguments = request.arguments.unwrap_or_default();
        let work = async {
            match action {
                Action::Panel => ask::panel(&self.service, arguments, &caller).await,
                Action::Implement => implement::implement(&self.service, arguments, &caller).await,
                Action::Consensus => consensus::consensus(&self.service, arguments, &caller).await,
                Action::ConsensusStep => consensus::step(&self.service, arguments, &caller).await,
                Action::Review => review::review(&self.service, arguments, &caller).await,
                Action::Ask(whom) => ask::ask(&self.service, &request.name, whom, arguments, &caller).await,
            }
        };
        // Cancelled work is still awaited: it ends its calls and records itself.
        let mut work = std::pin::pin!(progress.report_during(work));
        let reply = tokio::select! {
            reply = &mut work => reply,
            () = context.ct.cancelled() => {
                caller.cancel.cancel();
                work.await
            }
        };
        let Reply { json, is_error } = reply.unwrap_or_else(|error| Reply::new(&error.envelope(), true));
        let content = vec![ContentBlock::text(json)];
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}

/// One text block of JSON. `is_error` means that nothing useful came back.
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

/// Unknown arguments are ignored, since some hosts add their own, and `null` counts as absent.
fn parse<T: DeserializeOwned>(mut arguments: JsonObject) -> Result<T, Error> {
    arguments.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(serde_json::Value::Object(arguments))
        .map_err(|error| Error::Argument(format!("Bad argument `{}`: {}.", error.path(), error.inner())))
}
