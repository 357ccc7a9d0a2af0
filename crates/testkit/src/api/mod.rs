//! A scripted model API on a loopback port.

mod connection;
mod formats;
mod reply;
mod request;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use crate::wait_until;
pub use reply::{Reply, Step};
pub use request::{Format, Request};

/// Answers in the format that a request's path names, streamed or not as the request asks.
pub struct ModelApi {
    address: SocketAddr,
    shared: Arc<Shared>,
    listener: Option<JoinHandle<()>>,
}

type Route = Box<dyn Fn(&Request) -> Option<Reply> + Send>;

struct Shared {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    routes: Vec<Route>,
    requests: Vec<Arc<Request>>,
    connections: usize,
    in_flight: usize,
    peak_concurrency: usize,
    hang_ups: usize,
    stopped: bool,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ModelApi {
    /// `script` sees model requests only; see [`Self::route`] for the rest.
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::on_port(0, script)
    }

    /// A fixed port belongs inside `scripts/isolated`.
    pub fn on_port(port: u16, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).expect("a loopback port is free");
        let address = socket.local_addr().expect("a bound socket has an address");
        let shared = Arc::new(Shared { script: Box::new(script), state: Mutex::default() });
        let listener = thread::spawn({
            let shared = Arc::clone(&shared);
            move || {
                for stream in socket.incoming().flatten().take_while(|_| !shared.state().stopped) {
                    shared.state().connections += 1;
                    let shared = Arc::clone(&shared);
                    thread::spawn(move || connection::serve(&stream, &shared));
                }
            }
        });
        Self { address, shared, listener: Some(listener) }
    }

    pub fn answering(text: &str) -> Self {
        Self::sequence([Reply::text(text)])
    }

    /// Each model request takes the next reply, and the last one repeats.
    pub fn sequence(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        assert!(!replies.is_empty(), "a sequence needs a reply");
        let next = AtomicUsize::new(0);
        Self::start(move |_| replies[next.fetch_add(1, Ordering::SeqCst).min(replies.len() - 1)].clone())
    }

    /// Answers other requests whose path ends with `suffix`, such as `GET /v1/models`. The newest route wins.
    pub fn route(&self, suffix: &str, reply: Reply) -> &Self {
        let suffix = suffix.to_owned();
        self.route_with(move |request| request.path.ends_with(&suffix).then(|| reply.clone()))
    }

    /// As `route`, for the requests to which `route` has a reply.
    pub fn route_with(&self, route: impl Fn(&Request) -> Option<Reply> + Send + 'static) -> &Self {
        self.shared.state().routes.push(Box::new(route));
        self
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// `http://127.0.0.1:PORT/v1`
    pub fn base(&self) -> String {
        format!("{}/v1", self.url())
    }

    /// A record for the config's `models` that points here.
    pub fn model(&self, provider: &str, model: &str) -> Value {
        json!({ "provider": provider, "model": model, "apiBase": self.base() })
    }

    /// The model requests so far, oldest first.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.all_requests().into_iter().filter(|request| request.format().is_some()).collect()
    }

    pub fn all_requests(&self) -> Vec<Arc<Request>> {
        self.shared.state().requests.clone()
    }

    /// For long runs of large requests, which would fill the memory.
    pub fn forget_requests(&self) {
        self.shared.state().requests.clear();
    }

    #[track_caller]
    pub fn only_request(&self) -> Arc<Request> {
        let mut requests = self.requests();
        assert_eq!(requests.len(), 1, "expected exactly one model request");
        requests.remove(0)
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<Arc<Request>> {
        wait_until(&format!("{count} model requests arrive"), || self.requests().len() >= count);
        self.requests()
    }

    /// How many clients left before their reply was finished.
    pub fn hang_ups(&self) -> usize {
        self.shared.state().hang_ups
    }

    #[track_caller]
    pub fn wait_for_hang_ups(&self, count: usize) {
        wait_until(&format!("{count} clients hang up"), || self.hang_ups() >= count);
    }

    /// The most requests that were waiting for their reply at one time.
    pub fn peak_concurrency(&self) -> usize {
        self.shared.state().peak_concurrency
    }

    pub fn connections(&self) -> usize {
        self.shared.state().connections
    }
}

impl Drop for ModelApi {
    fn drop(&mut self) {
        self.shared.state().stopped = true;
        // A connection wakes the listener, which then frees the port.
        if let (Ok(_), Some(listener)) = (TcpStream::connect(self.address), self.listener.take()) {
            let _ = listener.join();
        }
    }
}
