//! One tolerant reading of every vendor's errors: the body decides the kind, and the status only if it cannot.

use std::time::{Duration, SystemTime};

use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::seat::KeySource;
use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::formats::items;
use super::stream::read_up_to;
use crate::delay;

const BODY_LIMIT: usize = 64 << 10;
const BODY_WAIT: Duration = Duration::from_secs(10);
/// A server may name any delay, and adding it to a clock must not overflow.
const LONGEST_DELAY: Duration = Duration::from_hours(7 * 24);

/// The first row wins that has one of the error's codes, or a phrase of its message. All are in lower case.
const SIGNS: &[(FailureKind, &[&str], &[&str])] = &[
    // OpenRouter's 402 while parallel calls have the balance reserved.
    (FailureKind::RateLimit, &["in_flight_budget_exhausted"], &[]),
    (
        FailureKind::TooLarge,
        &[
            "context_length_exceeded",
            "exceed_context_size_error",
            "request_too_large",
            "string_above_max_length",
            "string_too_long",
            "payload_too_large",
        ],
        &[
            "prompt is too long",
            "maximum context length",
            "maximum prompt length",
            "exceed context limit",
            "exceeds the context",
            "exceeds the available context",
            "exceeds the maximum number of tokens",
            "greater than the context length",
            "context length of only",
            "request too large",
        ],
    ),
    (
        FailureKind::Quota,
        &[
            "insufficient_quota",
            "credit_balance_exhausted",
            "billing_error",
            "payment_required",
            "token_limit_exceeded",
            "api_key_spend_limit_exceeded",
            "project_spend_limit_exceeded",
            "organization_spend_limit_exceeded",
            "organization_usage_limit_exceeded",
            "contract_spend_limit_reached",
            "enforced_spend_limit_reached",
            DAILY_QUOTA,
        ],
        &["credit balance is too low", "spending limit", "any credits", "api usage limits", "models-per-day"],
    ),
    (
        FailureKind::Auth,
        &["invalid_api_key", "authentication", "authentication_error", "api_key_invalid", "unauthenticated"],
        &["incorrect api key", "api key not valid", "invalid api key", "pass a valid api key"],
    ),
    (
        FailureKind::Refused,
        &[
            "refusal",
            "content_policy_violation",
            "content_filter",
            "cyber_policy",
            "bio_policy",
            "misalignment_policy_violation",
            "image_content_policy_violation",
        ],
        &["was flagged", "violates usage guidelines", "request blocked: "],
    ),
    (FailureKind::Truncated, &["max_tokens_exceeded"], &[]),
    (
        FailureKind::ModelNotFound,
        &["model_not_found", "not_found_error", "region_restricted"],
        &["not a valid model", "model not found"],
    ),
    (FailureKind::RateLimit, &["rate_limit_exceeded", "rate_limit_error", "resource_exhausted", "slow_down"], &[]),
    (FailureKind::Upstream, &["provider_overloaded", "overloaded_error", "server_is_overloaded"], &[]),
];

/// How the codes start that blame the request. Inside a stream there may be no status to say so.
const OUR_FAULT: [&str; 4] = ["invalid", "unsupported", "image_", "data_residency"];

/// Stands for any Gemini quota id with `PerDay` in it, whose error otherwise reads like the per-minute one.
const DAILY_QUOTA: &str = "daily_quota";

#[derive(Default)]
pub struct ApiError {
    /// The response's, or for an error under 200, the one in its body.
    status: Option<u16>,
    codes: Vec<String>,
    pub message: String,
    parameter: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
}

impl ApiError {
    pub async fn from_response(response: Response) -> Self {
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Vec::new();
        // The status is worth reporting even if the body never comes.
        let _ = tokio::time::timeout(BODY_WAIT, read_up_to(BODY_LIMIT, response, &mut body)).await;
        let mut error = match serde_json::from_slice::<Value>(&body) {
            Ok(json) => Self::from_body(json.get(0).unwrap_or(&json)),
            Err(_) if body.trim_ascii_start().starts_with(b"<") => Self::default(),
            Err(_) => Self { message: String::from_utf8_lossy(&body).into_owned(), ..Self::default() },
        };
        if error.message.trim().is_empty() {
            error.message = status.canonical_reason().unwrap_or("no reason was given").to_owned();
        }
        Self {
            status: Some(status.as_u16()),
            retry_after: delay_in_headers(&headers).or(error.retry_after),
            should_retry: header(&headers, "x-should-retry")
                .and_then(|value| value.parse().ok())
                .or(error.should_retry),
            ..error
        }
    }

    /// `body` holds an `error` object or string, or is the error itself.
    pub fn from_body(body: &Value) -> Self {
        let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
        let (metadata, details) = (&error["metadata"], items(&error["details"]));
        let availability = &error["availability"];
        // OpenRouter has its `error_type` in another place in each format.
        let types = [metadata, error, body].map(|holder| &holder["error_type"]);
        let codes = [
            &error["code"],
            &error["type"],
            &error["status"],
            &error["details"]["error_code"],
            &availability["code"],
            &metadata["reason"],
        ];
        let codes = codes.into_iter().chain(types).chain(details.iter().map(|detail| &detail["reason"]));
        let mut codes: Vec<String> = codes.filter_map(Value::as_str).map(str::to_lowercase).collect();
        if details.iter().any(|detail| detail["violations"].to_string().contains("PerDay")) {
            codes.push(DAILY_QUOTA.to_owned());
        }
        // OpenRouter's own message may be just "Provider returned error", with the reason in `raw`.
        let texts = [&error["message"], &error["error"], &error["detail"], &metadata["raw"]];
        let texts = texts.into_iter().filter(|text| !text.is_null());
        let texts: Vec<String> =
            texts.map(|text| text.as_str().map_or_else(|| text.to_string(), str::to_owned)).collect();
        let message = texts.join(": ");
        let statuses = [&error["code"], &error["http_status"], &error["status"], &body["status"]];
        let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok();
        let stated_delay = details.iter().find_map(|detail| delay::length_of(detail["retryDelay"].as_str()?));
        Self {
            status: statuses.into_iter().filter_map(number).find(|status| (400..600).contains(status)),
            retry_after: stated_delay
                .or_else(|| seconds(&availability["retry_after"].to_string(), 1.0))
                .or_else(|| delay::named_in(&message)),
            parameter: error["param"].as_str().unwrap_or_default().to_owned(),
            should_retry: availability["retryable"].as_bool(),
            codes,
            message,
        }
    }

    /// The complaint, in lower case, if the server rejected the request as written.
    pub fn rejection(&self) -> Option<String> {
        matches!(self.status, Some(400 | 422)).then(|| format!("{} {}", self.parameter, self.message).to_lowercase())
    }

    /// The complaint, if it may be about something that the model cannot do. OpenRouter says so with 404, and
    /// llama.cpp with 500.
    pub fn inability(&self) -> Option<String> {
        let is_other = matches!(self.kind(), FailureKind::Unknown | FailureKind::ModelNotFound | FailureKind::Upstream);
        let complaint = format!("{} {}", self.parameter, self.message).to_lowercase();
        let is_lack = ["support", "require", "missing"].iter().any(|word| complaint.contains(word));
        let fits = matches!(self.status, Some(400 | 422)) || (matches!(self.status, Some(404 | 500 | 501)) && is_lack);
        (is_other && fits).then_some(complaint)
    }

    pub fn is_classified(&self) -> bool {
        self.kind() != FailureKind::Unknown
    }

    fn kind(&self) -> FailureKind {
        let message = self.message.to_lowercase();
        let has_code = |code: &&str| self.codes.iter().any(|own| own == code);
        let sign = SIGNS.iter().find(|(_, codes, phrases)| {
            codes.iter().any(has_code) || phrases.iter().any(|phrase| message.contains(phrase))
        });
        let is_our_fault = |code: &String| OUR_FAULT.iter().any(|start| code.starts_with(start));
        match (sign, self.status) {
            (Some((kind, ..)), _) => *kind,
            (None, Some(300..=399)) => FailureKind::Config,
            (None, Some(status)) => FailureKind::of_http_status(status).unwrap_or(FailureKind::Unknown),
            (None, None) if !self.codes.iter().any(is_our_fault) => FailureKind::Upstream,
            (None, None) => FailureKind::Unknown,
        }
    }

    pub fn into_failure(self, endpoint: &Endpoint<'_>) -> Failure {
        let kind = self.kind();
        let reason = if self.message.is_empty() { "the provider failed without a reason" } else { &self.message };
        let message = self.status.map_or_else(|| reason.to_owned(), |status| format!("HTTP {status}: {reason}"));
        let failure = Failure::new(kind, message, advice(kind, endpoint));
        let retryable = kind != FailureKind::Quota && self.should_retry.unwrap_or(failure.retryable);
        let retry_after = self.retry_after.map(|delay| delay.min(LONGEST_DELAY));
        Failure { http_status: self.status, retry_after, retryable, ..failure }
    }
}

/// What the user can do about a failure that the server reported.
pub fn advice(kind: FailureKind, endpoint: &Endpoint<'_>) -> String {
    let (host, model) = (endpoint.address.host(), endpoint.model());
    match kind {
        FailureKind::Auth => match (&endpoint.seat.key, endpoint.has_key()) {
            (KeySource::Variable { name, .. }, true) => {
                format!("Put a key that {host} accepts for this model in {name}.")
            }
            (KeySource::Variable { name, .. }, false) => format!("No key was sent: set {name}."),
            (KeySource::Command(_), _) => format!("Make `apiKeyCommand` print a key that {host} accepts."),
            (KeySource::None, _) => "No key was sent: give this model an `apiKeyEnv` or an `apiKeyCommand`.".into(),
        },
        FailureKind::Quota => {
            format!("Add credit or raise the limit of your account at {host}, or wait for its reset.")
        }
        FailureKind::ModelNotFound if endpoint.dialect.is_ollama => {
            format!("Run `ollama pull {model}`, or set `model` to a name that `ollama list` shows.")
        }
        FailureKind::ModelNotFound => {
            format!("Set `model` to one that {host} serves (now `{model}`), and check `apiBase`.")
        }
        FailureKind::TooLarge if endpoint.dialect.is_ollama => {
            "Send less, or restart Ollama with a larger OLLAMA_CONTEXT_LENGTH.".into()
        }
        FailureKind::TooLarge => "Send fewer or smaller files, or use a model with a larger context.".into(),
        FailureKind::Truncated => "Raise this seat's `maxOutputTokens`, lower the effort, or ask for less.".into(),
        FailureKind::Refused => "Reword the request, or ask another seat.".into(),
        FailureKind::RateLimit => "Wait a little and ask again, or ask fewer seats of this provider at once.".into(),
        FailureKind::Config => "Redirects are not followed: set `apiBase` to the API's final address.".into(),
        FailureKind::Unknown => "Check this seat's `model` and settings against the provider's message.".into(),
        _ => format!("Ask again; if it keeps happening, check the status of {host}."),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn delay_in_headers(headers: &HeaderMap) -> Option<Duration> {
    header(headers, "retry-after-ms").and_then(|number| seconds(number, 0.001)).or_else(|| {
        let value = header(headers, "retry-after")?;
        let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
        seconds(value, 1.0).or_else(|| httpdate::parse_http_date(value).ok().map(until))
    })
}

fn seconds(number: &str, unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit).ok()
}
