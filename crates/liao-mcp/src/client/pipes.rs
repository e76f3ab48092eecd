//! The transport to a process: one JSON message a line.

use std::{io, sync::Arc};

use rmcp::{
    RoleClient,
    model::{
        CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, JsonRpcRequest,
        RequestId, RequestMetaObject, ServerJsonRpcMessage,
    },
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde::Serialize;
use tokio::{
    io::{AsyncWriteExt, Sink, sink},
    process::{ChildStdin, ChildStdout},
    sync::Mutex,
};

/// A call of a process's `tool` whose arguments are serialised once. rmcp takes them only as a tree, and copies that
/// before it writes it, which would be most of what a hook costs.
pub fn written_call(tool: &str, arguments: &impl Serialize) -> serde_json::Result<CallToolRequestParams> {
    let mut call = CallToolRequestParams::new(tool.to_owned());
    // They reach `Pipes` in this field, which is free because liao never continues a call.
    call.request_state = Some(serde_json::to_string(arguments)?);
    Ok(call)
}

/// Reads through rmcp, and writes by itself so that it can send a [`written_call`].
pub struct Pipes {
    output: AsyncRwTransport<RoleClient, ChildStdout, Sink>,
    /// None once it is closed.
    input: Arc<Mutex<Option<ChildStdin>>>,
}

impl Pipes {
    pub fn new(output: ChildStdout, input: ChildStdin) -> Self {
        Self { output: AsyncRwTransport::new(output, sink()), input: Arc::new(Mutex::new(Some(input))) }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let input = self.input.clone();
        let line = encode(&message);
        async move {
            let line = line? + "\n";
            input.lock().await.as_mut().ok_or(io::ErrorKind::NotConnected)?.write_all(line.as_bytes()).await
        }
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.output.receive()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.input.lock().await.take();
        Ok(())
    }
}

fn encode(message: &ClientJsonRpcMessage) -> serde_json::Result<String> {
    match message {
        JsonRpcMessage::Request(JsonRpcRequest { id, request: ClientRequest::CallToolRequest(call), .. })
            if let Some(arguments) = &call.params.request_state =>
        {
            encode_written(id, call, arguments)
        }
        message => serde_json::to_string(message),
    }
}

fn encode_written(id: &RequestId, call: &CallToolRequest, arguments: &str) -> serde_json::Result<String> {
    let id = serde_json::to_string(id)?;
    let name = serde_json::to_string(&call.params.name)?;
    let meta = call.extensions.get::<RequestMetaObject>().map_or(Ok("{}".into()), serde_json::to_string)?;
    Ok(format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"_meta":{meta},"name":{name},"arguments":{arguments}}}}}"#
    ))
}
