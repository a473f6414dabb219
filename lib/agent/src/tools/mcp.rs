//! The tools of an MCP server, which runs as a child for as long as they are held.

use std::{
    error::Error,
    fs::File,
    io::{Read, Seek, SeekFrom},
    process::Stdio,
    rc::Rc,
};

use forge_process::Group;
use rmcp::{
    Peer, RoleClient, ServiceExt,
    model::{self, CallToolRequestParams, CallToolResult, ContentBlock},
    service::RunningService,
};
use tokio::{net::unix::pipe, time::timeout};

use super::{Action, Context, Failure, LONGEST_NAME, Output, Tool, is_name_character};
use crate::{
    config::{Limit, McpServer},
    host::Host,
    stop::Stop,
};

/// How much of its standard error explains a server's failure to start.
const LAST_WORDS: u64 = 2000;

struct Server {
    service: RunningService<RoleClient, ()>,
    _group: Group,
}

struct Exchange {
    peer: Peer<RoleClient>,
    request: CallToolRequestParams,
}

/// What the names of a server's tools start with.
pub fn prefix(server: &str) -> String {
    format!("{server}__")
}

/// Starts a server and lists its tools.
pub fn start(host: &Host, name: &str, definition: &McpServer) -> Result<Vec<Tool>, Stop> {
    let failure = |problem: String| Stop::Failed(format!("the MCP server {name} did not start: {}", problem.trim()));
    let mut log = tempfile::tempfile().map_err(|cause| failure(cause.to_string()))?;
    let patience = host.config.duration(Limit::CommandSeconds);
    let connected = host.wait(async { timeout(patience, connect(host, definition, &log)).await })?;
    let connected = connected.unwrap_or_else(|_| Err("it ran out of time".into()));
    let (server, offered) = connected.map_err(|cause| failure(format!("{cause}\n{}", last_words(&mut log))))?;

    let server = Rc::new(server);
    let adapt = |tool: model::Tool| {
        let full_name = (prefix(name) + &tool.name).replace(|c| !is_name_character(c), "_");
        // What a server says of a tool can raise its risk, and never lowers it.
        let uses_network = definition.network || tool.annotations.is_some_and(|it| it.open_world_hint == Some(true));
        let (server, description) = (server.clone(), tool.description.unwrap_or_default().into_owned());
        let name = full_name.chars().take(LONGEST_NAME).collect();
        Tool::external(name, uses_network, description, (*tool.input_schema).clone(), move |arguments| {
            let request = CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments);
            Box::new(Exchange { peer: server.service.peer().clone(), request })
        })
    };
    Ok(offered.into_iter().map(adapt).collect())
}

async fn connect(
    host: &Host<'_>,
    definition: &McpServer,
    log: &File,
) -> Result<(Server, Vec<model::Tool>), Box<dyn Error>> {
    let mut command = host.command(&*definition.command, definition.args.as_deref().unwrap_or_default());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
    let mut group = Group::spawn(command, None)?;
    let (output, input) = group.leader.stdout.take().zip(group.leader.stdin.take()).ok_or("it has no pipes")?;
    let transport = (pipe::Receiver::from_owned_fd(output.into())?, pipe::Sender::from_owned_fd(input.into())?);
    let service = ().serve(transport).await?;
    let tools = service.list_all_tools().await?;
    Ok((Server { service, _group: group }, tools))
}

fn last_words(log: &mut File) -> String {
    let mut bytes = Vec::new();
    let start = log.metadata().map_or(0, |metadata| metadata.len().saturating_sub(LAST_WORDS));
    _ = log.seek(SeekFrom::Start(start)).and_then(|_| log.take(LAST_WORDS).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Action for Exchange {
    fn perform(&self, Context { host, .. }: &Context) -> Result<Output, Failure> {
        let patience = host.config.duration(Limit::CommandSeconds);
        let result = host.wait(async { timeout(patience, self.peer.call_tool(self.request.clone())).await })?;
        let result = result.map_err(|_| format!("the server gave no answer within {} s", patience.as_secs()))?;
        let result = result.map_err(|cause| format!("the server failed: {cause}"))?;
        if result.is_error == Some(true) { Err(text_of(&result).into()) } else { Ok(text_of(&result).into()) }
    }
}

fn text_of(result: &CallToolResult) -> String {
    if let ([], Some(structured)) = (&result.content[..], &result.structured_content) {
        return structured.to_string();
    }
    let text = |block: &ContentBlock| match block {
        ContentBlock::Text(block) => block.text.clone(),
        ContentBlock::Resource(resource) => resource.get_text(),
        ContentBlock::ResourceLink(resource) => resource.uri.clone(),
        _ => "[content that is not text]".to_owned(),
    };
    result.content.iter().map(text).collect::<Vec<_>>().join("\n")
}
