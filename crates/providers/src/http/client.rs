//! HTTP clients, each built on first use.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind};
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, redirect};
use url::Url;

use crate::local::is_local;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

/// A model may think for many minutes without sending a byte, so no idle timer is set. TCP probes tell a dead
/// peer from a silent one.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub struct Clients {
    environment: Arc<Environment>,
    /// Indexed by whether the URL is local, then by whether it is https.
    built: [[OnceLock<Result<Client, Failure>>; 2]; 2],
}

impl Clients {
    pub fn new(environment: Arc<Environment>) -> Self {
        Self { environment, built: Default::default() }
    }

    pub fn for_url(&self, url: &Url) -> Result<Client, Failure> {
        let (local, secure) = (is_local(url), url.scheme() == "https");
        self.built[usize::from(local)][usize::from(secure)].get_or_init(|| self.build(local, secure)).clone()
    }

    fn build(&self, local: bool, secure: bool) -> Result<Client, Failure> {
        // This fails only when a provider is already installed.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere and is small")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let proxy = if local { None } else { self.proxy(secure)? };
        let built = if secure || proxy.is_some() {
            // The system's roots come first, so that a company's own are trusted. A bare container has none.
            builder(proxy.clone()).build().or_else(|_| {
                let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|der| Certificate::from_der(der));
                builder(proxy).tls_certs_only(roots).build()
            })
        } else {
            // Loading roots takes several milliseconds, and plain HTTP needs none.
            builder(None).tls_certs_only([]).build()
        };
        built.map_err(|error| {
            let fix = "Check this system's certificate store.";
            Failure::new(FailureKind::Config, format!("cannot set up HTTP: {error}"), fix)
        })
    }

    fn proxy(&self, secure: bool) -> Result<Option<Proxy>, Failure> {
        let variable = |name: &str| self.environment.get(&name.to_lowercase()).or_else(|| self.environment.get(name));
        let names = [if secure { "HTTPS_PROXY" } else { "HTTP_PROXY" }, "ALL_PROXY"];
        let Some((name, url)) = names.into_iter().find_map(|name| Some((name, variable(name)?))) else {
            return Ok(None);
        };
        // The value may hold a password, so it is not quoted.
        let proxy = Proxy::all(url).map_err(|_| {
            let fix = "Set it to a URL such as http://proxy.example:3128, or unset it.";
            Failure::new(FailureKind::Config, format!("{name} is not a proxy's URL"), fix)
        })?;
        Ok(Some(proxy.no_proxy(variable("NO_PROXY").and_then(NoProxy::from_string))))
    }
}

fn builder(proxy: Option<Proxy>) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("deliberation/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry the prompt, and `x-api-key`, to a host that the user never named.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_LIMIT)
        .tcp_keepalive(KEEPALIVE)
        .no_proxy();
    proxy.into_iter().fold(builder, ClientBuilder::proxy)
}
