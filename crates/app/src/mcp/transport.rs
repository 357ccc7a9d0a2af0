//! `rmcp`'s stdio transport, with two additions: the end of input stops our work, and every bad line gets an answer.

use std::io;

use deliberation_core::limits::{JSON_DEPTH, MESSAGE_BYTES, describe_bytes};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use super::outline::Outline;

const BUFFER_BYTES: usize = 64 * 1024;

pub struct Stdio {
    inner: AsyncRwTransport<RoleServer, DuplexStream, StdioWriter>,
    refusals: UnboundedReceiver<ServerJsonRpcMessage>,
    stop: CancellationToken,
}

pub fn stdio(stop: CancellationToken) -> Stdio {
    let (input, output) = stdio_pipes();
    let (checked, forward) = tokio::io::duplex(BUFFER_BYTES);
    let (report, refusals) = mpsc::unbounded_channel();
    tokio::spawn(stop.clone().run_until_cancelled_owned(check_lines(input, forward, report)));
    Stdio { inner: AsyncRwTransport::new(checked, output).with_max_line_length(MESSAGE_BYTES), refusals, stop }
}

/// `rmcp` drops a line that it cannot take without a word, and the client waits for ever.
async fn check_lines(
    input: StdioReader,
    mut forward: DuplexStream,
    report: UnboundedSender<ServerJsonRpcMessage>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let refuse = |error, id| drop(report.send(ServerJsonRpcMessage::error(error, id)));
    loop {
        let mut line = Vec::new();
        if (&mut input).take(MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let mut outline = Outline::default();
        if line.len() == MESSAGE_BYTES && !line.ends_with(b"\n") {
            outline.extend(&line);
            let why = format!("The message is larger than the limit of {}.", describe_bytes(MESSAGE_BYTES));
            let (error, early_id) = (ErrorData::invalid_request(why, None), outline.request_id());
            // At once, since the line may never end; and again if the id comes last, as the TypeScript SDK puts it.
            refuse(error.clone(), early_id.clone());
            while !line.is_empty() && !line.ends_with(b"\n") {
                line = Vec::new();
                (&mut input).take(BUFFER_BYTES as u64).read_until(b'\n', &mut line).await?;
                outline.extend(&line);
            }
            if let (None, id @ Some(_)) = (early_id, outline.request_id()) {
                refuse(error, id);
            }
            continue;
        }
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        // Skipping over the values would miss what `rmcp` trips on: depth, bad UTF-8 and half a surrogate pair.
        let Some(why) = serde_json::from_slice::<Value>(json).err().filter(|_| !json.is_empty()) else {
            forward.write_all(&line).await?;
            continue;
        };
        outline.extend(&line);
        let why = match outline.deepest > JSON_DEPTH {
            true => format!("The message is nested deeper than the limit of {JSON_DEPTH} levels."),
            false => format!("The line is not JSON: {why}."),
        };
        refuse(ErrorData::parse_error(why, None), outline.request_id());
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
                Some(refusal) = self.refusals.recv() => drop(tokio::spawn(self.send(refusal))),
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
