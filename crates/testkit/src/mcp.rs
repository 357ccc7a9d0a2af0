//! An MCP client on raw stdio, so that tests see the wire as a host does.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use serde_json::{Map, Value, json};

use crate::home::{collect, spawn_piped, stop};
use crate::{PATIENCE, wait_until};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handshake {
    Initialize,
    /// Revision 2026-07-28: `server/discover`, then the client's details in each request's `_meta`.
    Stateless,
}

#[derive(Debug)]
pub struct ToolResult {
    /// The text block, parsed; a JSON string if it is plain text.
    pub json: Value,
    pub is_error: bool,
}

/// Kills the server when dropped. A line on its stdout that is not JSON fails the test.
pub struct McpClient {
    child: Child,
    input: Option<Sender<Vec<u8>>>,
    lines: Receiver<String>,
    stderr: Receiver<String>,
    /// Messages that no wait has taken yet.
    inbox: Vec<Value>,
    meta: Map<String, Value>,
    last_id: u64,
}

impl McpClient {
    /// Starts a server and says nothing to it yet.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = spawn_piped(command);
        let mut stdin = child.stdin.take().expect("stdin is piped");
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (input, writes) = mpsc::channel::<Vec<u8>>();
        let (line_sender, lines) = mpsc::channel();
        thread::spawn(move || writes.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| line_sender.send(line)));
        let stderr = collect(child.stderr.take());
        Self { child, input: Some(input), lines, stderr, inbox: Vec::new(), meta: Map::new(), last_id: 0 }
    }

    /// Returns the server's description of itself.
    #[track_caller]
    pub fn handshake(&mut self, style: Handshake, client_name: &str) -> Value {
        let client = json!({ "name": client_name, "version": "1.0.0" });
        match style {
            Handshake::Initialize => {
                let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
                let result = self.result_of("initialize", params);
                self.notify("notifications/initialized", json!({}));
                result
            }
            Handshake::Stateless => {
                let details = [
                    ("protocolVersion", json!("2026-07-28")),
                    ("clientInfo", client),
                    ("clientCapabilities", json!({})),
                ];
                self.meta.extend(details.map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value)));
                self.result_of("server/discover", json!({}))
            }
        }
    }

    /// The result of `tools/list`.
    #[track_caller]
    pub fn list_tools(&mut self) -> Value {
        self.result_of("tools/list", json!({}))
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> ToolResult {
        let id = self.start_call(tool, arguments);
        self.finish_call(id)
    }

    pub fn start_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.start_calls([(tool, arguments)])[0]
    }

    /// The progress token is the call's id.
    pub fn start_call_with_progress(&mut self, tool: &str, arguments: Value) -> u64 {
        let meta = json!({ "progressToken": self.last_id + 1 });
        self.send("tools/call", json!({ "name": tool, "arguments": arguments, "_meta": meta }))
    }

    /// Sends all the calls in one write.
    pub fn start_calls<'a>(&mut self, calls: impl IntoIterator<Item = (&'a str, Value)>) -> Vec<u64> {
        let (ids, lines): (Vec<u64>, String) = (calls.into_iter())
            .map(|(tool, arguments)| self.encode("tools/call", json!({ "name": tool, "arguments": arguments })))
            .unzip();
        self.write(lines);
        ids
    }

    #[track_caller]
    pub fn finish_call(&mut self, id: u64) -> ToolResult {
        let response = self.response(id);
        let result = &response["result"];
        let Some(text) = result["content"][0]["text"].as_str() else { panic!("no text block in {response}") };
        ToolResult {
            json: serde_json::from_str(text).unwrap_or_else(|_| json!(text)),
            is_error: result["isError"] == true,
        }
    }

    pub fn cancel(&mut self, id: u64) {
        self.notify("notifications/cancelled", json!({ "requestId": id }));
    }

    /// Waits for the next progress notification of a call, and returns its `params`.
    #[track_caller]
    pub fn progress(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["params"]["progressToken"] == id)["params"].take()
    }

    /// Returns the whole JSON-RPC response, which may be an error.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        let (id, line) = self.encode(method, params);
        self.write(line);
        id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(format!("{}\n", json!({ "jsonrpc": "2.0", "method": method, "params": params })));
    }

    /// A request's id and its line, for sending by [`Self::write`].
    pub fn encode(&mut self, method: &str, mut params: Value) -> (u64, String) {
        for (key, value) in &self.meta {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        let request = json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params });
        (self.last_id, format!("{request}\n"))
    }

    /// One write of raw bytes.
    pub fn write(&mut self, bytes: impl Into<Vec<u8>>) {
        // A server that has died is reported, with its stderr, by the next wait.
        let _ = self.input.as_ref().expect("stdin is still open").send(bytes.into());
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message.get("method").is_none())
    }

    /// Takes the first message that matches, keeping the others.
    #[track_caller]
    pub fn wait_for(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            if let Some(index) = self.inbox.iter().position(&matches) {
                return self.inbox.remove(index);
            }
            match self.lines.recv_timeout(PATIENCE.saturating_sub(start.elapsed())) {
                Ok(line) => self.inbox.push(parse(&line)),
                Err(error) => panic!("no such message came ({error}); stderr: {}; got {:?}", self.stderr(), self.inbox),
            }
        }
    }

    /// What has arrived and was taken by no wait. After [`Self::wait_for_exit`], that is all there will be.
    pub fn unread(&mut self) -> &[Value] {
        self.inbox.extend(self.lines.try_iter().map(|line| parse(&line)));
        &self.inbox
    }

    pub fn close_stdin(&mut self) {
        self.input = None;
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the server exits", || !matches!(self.child.try_wait(), Ok(None)));
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.inbox.push(parse(&line));
        }
        self.child.wait().expect("the server has exited")
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// SIGKILL, to the server alone.
    pub fn kill(&mut self) {
        stop(&mut self.child);
    }

    /// Ends the server, and returns what it wrote to stderr.
    pub fn stderr(&mut self) -> String {
        self.kill();
        self.stderr.recv_timeout(PATIENCE).unwrap_or_default()
    }

    #[track_caller]
    fn result_of(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.request(method, params);
        assert!(response.get("result").is_some(), "{method} failed: {response}");
        response["result"].take()
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        self.kill();
    }
}

fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|_| panic!("stdout carries a line that is not JSON: {line}"))
}
