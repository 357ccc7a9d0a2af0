//! `rmcp`'s stdio transport, with two additions: the end of input stops our work, and broken JSON gets an answer.

use std::io;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer};
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

const BUFFER_BYTES: usize = 64 * 1024;

pub struct Stdio {
    inner: AsyncRwTransport<RoleServer, DuplexStream, StdioWriter>,
    parse_errors: UnboundedReceiver<String>,
    stop: CancellationToken,
}

pub fn stdio(stop: CancellationToken) -> Stdio {
    let (input, output) = stdio_pipes();
    let (checked, forward) = tokio::io::duplex(BUFFER_BYTES);
    let (report, parse_errors) = mpsc::unbounded_channel();
    tokio::spawn(stop.clone().run_until_cancelled_owned(check_lines(input, forward, report)));
    Stdio { inner: AsyncRwTransport::new(checked, output), parse_errors, stop }
}

/// `rmcp` drops a line that is not JSON without a word, and the client waits for ever.
async fn check_lines(input: StdioReader, mut forward: DuplexStream, report: UnboundedSender<String>) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let mut is_oversized = false;
    loop {
        let mut line = Vec::new();
        if (&mut input).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        // The pieces of an oversized line go through unchecked, for `rmcp` to refuse under the request's id.
        let continues = line.len() == DEFAULT_MAX_LINE_LENGTH && !line.ends_with(b"\n");
        let is_piece = std::mem::replace(&mut is_oversized, continues) || continues;
        if !continues && !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice::<IgnoredAny>(json) {
            Err(error) if !is_piece && !json.is_empty() => drop(report.send(error.to_string())),
            _ => forward.write_all(&line).await?,
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (sending, stop) = (self.inner.send(message), self.stop.clone());
        // Nobody is left to read what the calls in flight would cost money to make.
        async move { sending.await.inspect_err(|_| stop.cancel()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            tokio::select! {
                biased;
                Some(why) = self.parse_errors.recv() => {
                    let error = ErrorData::parse_error(format!("The line is not JSON: {why}."), None);
                    tokio::spawn(self.send(ServerJsonRpcMessage::error(error, None)));
                }
                message = self.inner.receive() => {
                    if message.is_none() {
                        self.stop.cancel();
                    }
                    return message;
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
