//! Where a seat's requests go, and with which key.

use std::error::Error;
use std::time::Duration;

use deliberation_core::digest::digest;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::seat::{Route, Seat, WireFormat};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use url::{Position, Url};

use super::client::Clients;
use super::dialect::Dialect;
use super::error::ApiError;
use super::{scrub, stream};
use crate::local::is_local;

pub struct Address {
    pub base: Url,
    pub format: WireFormat,
}

impl Address {
    pub fn of(seat: &Seat) -> Result<Self, Failure> {
        let address = match &seat.route {
            Route::Http { base, format } => Url::parse(base).ok().map(|base| Self { base, format: *format }),
            Route::Agent { .. } | Route::Command(_) => None,
        };
        address.filter(|address| matches!(address.base.scheme(), "http" | "https")).ok_or_else(|| {
            let fix = "Set its `apiBase` to a URL such as http://127.0.0.1:8080/v1.";
            Failure::new(FailureKind::Config, format!("{} has no http or https URL", seat.name), fix)
        })
    }

    /// The only part that is shown, since the rest of a URL may hold a password.
    pub fn host(&self) -> &str {
        &self.base[Position::BeforeHost..Position::AfterPort]
    }

    /// `path` follows the base and precedes its query. `/../api/ps` lies beside `/v1`.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url
    }
}

pub struct Endpoint<'a> {
    pub seat: &'a Seat,
    pub address: Address,
    pub dialect: Dialect,
    key: Option<String>,
    headers: HeaderMap,
    client: Client,
}

impl<'a> Endpoint<'a> {
    pub fn new(seat: &'a Seat, key: Option<String>, clients: &Clients) -> Result<Self, Failure> {
        let address = Address::of(seat)?;
        let dialect = Dialect::of(seat.vendor, &address.base);
        let (mut headers, is_messages) = (HeaderMap::new(), address.format == WireFormat::Messages);
        if is_messages {
            // Not the newest version, but the one that gateways and local servers speak too.
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let (key_header, scheme) = if is_messages && !dialect.always_bearer {
            (HeaderName::from_static("x-api-key"), "")
        } else {
            (AUTHORIZATION, "Bearer ")
        };
        if let Some(key) = &key {
            let mut value = HeaderValue::from_str(&format!("{scheme}{key}")).map_err(|_| {
                let message = "the key holds a line break or another control character";
                Failure::new(FailureKind::MissingAuth, message, "Copy the key again, on one line.")
            })?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }
        Ok(Self { seat, client: clients.for_url(&address.base)?, address, dialect, key, headers })
    }

    pub fn model(&self) -> &str {
        self.seat.model.as_deref().unwrap_or_default()
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    pub async fn post(&self, path: &str, body: Vec<u8>) -> Result<Response, Failure> {
        self.send(self.client.post(self.address.url(path)).header(CONTENT_TYPE, "application/json").body(body)).await
    }

    pub async fn post_json(&self, path: &str, body: Vec<u8>) -> Result<Value, Failure> {
        self.json(self.post(path, body).await?).await
    }

    pub async fn get_json(&self, path: &str) -> Result<Value, Failure> {
        self.send_for_json(self.request(Method::GET, self.address.url(path))).await
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    pub async fn send_for_json(&self, request: RequestBuilder) -> Result<Value, Failure> {
        self.json(self.send(request).await?).await
    }

    /// For a request outside a call's deadline. Its failure is scrubbed.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let done = tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
            let message = format!("{} did not answer within {} s", self.address.host(), limit.as_secs());
            Err(Failure::new(FailureKind::Timeout, message, "Check the network, the server and `apiBase`."))
        });
        done.map_err(|failure| self.scrub(failure))
    }

    pub fn key_fingerprint(&self) -> String {
        format!("{:.16}", digest(self.key.as_deref().unwrap_or_default()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        request.headers(self.headers.clone()).send().await.map_err(|error| self.network_failure(error))
    }

    async fn json(&self, response: Response) -> Result<Value, Failure> {
        if !response.status().is_success() {
            return Err(ApiError::from_response(response).await.into_failure(self));
        }
        stream::read_json(Vec::new(), response, self).await
    }

    pub fn network_failure(&self, error: reqwest::Error) -> Failure {
        let (host, connecting) = (self.address.host(), error.is_connect());
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        if !connecting {
            return Failure::new(
                FailureKind::Network,
                format!("the connection to {host} broke: {cause}"),
                "Ask again.",
            );
        }
        let untrusted = cause.contains("certificate");
        let fix = if untrusted {
            "Check `apiBase`. If a proxy or your company signs the certificate, add its root to this system's store."
        } else if is_local(&self.address.base) {
            "Start the model server, or correct `apiBase`."
        } else {
            "Check the network, any HTTPS_PROXY setting, and `apiBase`."
        };
        let failure = Failure::new(FailureKind::Network, format!("cannot reach {host}: {cause}"), fix);
        Failure { retryable: !untrusted, ..failure }
    }

    pub fn unreadable(&self, problem: &str) -> Failure {
        let fix = format!("Check that `apiBase` is a {} API; most end in /v1.", self.address.format);
        Failure::new(FailureKind::Parse, format!("the reply of {} {problem}", self.address.host()), fix)
    }

    /// Every failure passes through here on its way out, since any of them may quote the server.
    pub fn scrub(&self, failure: Failure) -> Failure {
        Failure { message: scrub::message(&failure.message, self.key.as_deref()), ..failure }
    }
}
