//! An MCP server that many threads call at once, and that may be killed under them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use deliberation_testkit::{Home, PATIENCE, Value, json};

use crate::tally::{Oracle, Tally};

/// `None` once the server's stdout has closed.
type Waiting = Mutex<Option<HashMap<u64, Sender<Value>>>>;

pub struct Server {
    pub pid: u32,
    input: Mutex<ChildStdin>,
    last_id: AtomicU64,
    waiting: Arc<Waiting>,
    running: Mutex<Option<(Child, [JoinHandle<()>; 2])>>,
    tally: Arc<Tally>,
}

/// In KiB.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    pub resident: u64,
    /// Resident, less the pages of the binary and its libraries.
    pub own: u64,
    pub peak: u64,
}

impl Server {
    pub fn start(home: &Home, time_limit: &str, tally: &Arc<Tally>) -> Self {
        let mut command = home.command(&["mcp", "--time-limit", time_limit]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, mut stderr) = (BufReader::new(child.stdout.take().unwrap()), child.stderr.take().unwrap());
        let waiting = Arc::new(Mutex::new(Some(HashMap::<u64, Sender<Value>>::new())));
        let (listeners, results, errors) = (Arc::clone(&waiting), Arc::clone(tally), Arc::clone(tally));
        let readers = [
            thread::spawn(move || {
                for line in stdout.lines().map_while(Result::ok) {
                    results.inspect("an MCP result", &line);
                    // A kill can cut the last line short.
                    let message: Value = serde_json::from_str(&line).unwrap_or_default();
                    let take = |id| listeners.lock().unwrap().as_mut()?.remove(&id);
                    message["id"].as_u64().and_then(take).map(|listener| listener.send(message));
                }
                *listeners.lock().unwrap() = None;
            }),
            thread::spawn(move || {
                let mut text = Vec::new();
                stderr.read_to_end(&mut text).unwrap();
                errors.inspect("a server's stderr", &String::from_utf8_lossy(&text));
            }),
        ];
        let (pid, input) = (child.id(), Mutex::new(child.stdin.take().unwrap()));
        let running = Mutex::new(Some((child, readers)));
        let server = Self { pid, input, last_id: AtomicU64::new(0), waiting, running, tally: Arc::clone(tally) };
        let client = json!({ "name": "faults", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        server.request("initialize", hello).1.recv_timeout(PATIENCE).expect("the server starts");
        server.notify("notifications/initialized", json!({}));
        server
    }

    /// The receiver is disconnected if the server dies first.
    pub fn request(&self, method: &str, mut params: Value) -> (u64, Receiver<Value>) {
        let (id, (sender, response)) = (self.last_id.fetch_add(1, Ordering::SeqCst), mpsc::channel());
        self.waiting.lock().unwrap().as_mut().map(|waiting| waiting.insert(id, sender));
        params["_meta"] = json!({ "progressToken": id });
        self.write(&format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })));
        (id, response)
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.write(&format!("{}\n", json!({ "jsonrpc": "2.0", "method": method, "params": params })));
    }

    pub fn write(&self, text: &str) {
        let _ = self.input.lock().unwrap().write_all(text.as_bytes());
    }

    pub fn memory(&self) -> Memory {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let field = |name| status.split_once(name)?.1.split_whitespace().next()?.parse().ok();
        let [resident, own, peak] = ["VmRSS:", "RssAnon:", "VmHWM:"].map(|name| field(name).unwrap_or_default());
        Memory { resident, own, peak }
    }

    /// `kill -9`. To have ended before it is a violation.
    pub fn kill(&self) {
        let Some((mut child, readers)) = self.running.lock().unwrap().take() else { return };
        if let Some(status) = child.try_wait().unwrap() {
            self.tally.violate(Oracle::Panic, format!("a server ended by itself, with {status}"));
        }
        let _ = child.kill();
        child.wait().unwrap();
        readers.into_iter().for_each(|reader| reader.join().unwrap());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
