//! Speaks the protocol, and hands each call to the thread that answers it.

use std::sync::mpsc;

use forge_records::{Error, Result};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use tokio::sync::oneshot;

use crate::tools::{self, Tool};

pub struct Call {
    pub tool: &'static Tool,
    pub arguments: JsonObject,
    pub reply: oneshot::Sender<Result<String>>,
}

/// Returns when the client has gone.
pub fn run(instructions: String, tools: Vec<&'static Tool>, calls: mpsc::Sender<Call>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| Error::failed(format!("cannot start the server: {cause}")))?;
    let result = runtime.block_on(async {
        match (Handler { instructions, tools, calls }).serve((tokio::io::stdin(), tokio::io::stdout())).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|cause| Error::failed(cause.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::input(format!("the client did not open an MCP session: {cause}"))),
        }
    });
    // A read of standard input cannot be cancelled, and the runtime would wait for it.
    runtime.shutdown_background();
    result
}

struct Handler {
    instructions: String,
    tools: Vec<&'static Tool>,
    calls: mpsc::Sender<Call>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("forge", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &&Tool| {
            let annotations =
                ToolAnnotations::new().read_only(!tool.executes).idempotent(!tool.executes).open_world(tool.executes);
            rmcp::model::Tool::new(tool.name, tool.description, (tool.schema)()).with_annotations(annotations)
        };
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().copied().find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| ErrorData::invalid_params("there is no such tool; list the tools", None))?;
        let (reply, answer) = oneshot::channel();
        // If the other thread has gone, the reply is dropped here and the wait below ends at once.
        _ = self.calls.send(Call { tool, arguments: request.arguments.unwrap_or_default(), reply });
        // A mistake in a call is a result, so that the model sees the advice in it.
        match context.ct.run_until_cancelled(answer).await {
            Some(Ok(Ok(text))) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            Some(Ok(Err(error))) => Ok(CallToolResult::error(vec![ContentBlock::text(tools::explain(&error))]).into()),
            Some(Err(_)) | None => Err(ErrorData::internal_error("the call was abandoned", None)),
        }
    }
}
