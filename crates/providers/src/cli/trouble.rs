//! From what a CLI says about a failure to its cause and its fix.

use std::time::Duration;

use deliberation_core::outcome::Failure;
use deliberation_core::outcome::FailureKind::{self, *};
use jiff::ZonedDateTime;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use serde_json::Value;

use super::adapter::{Login, Profile};
use crate::delay;

const MESSAGE_LIMIT: usize = 1000;
/// No plan's limit lasts longer than a month.
const LONGEST_WAIT: Duration = Duration::from_hours(31 * 24);

/// Whole phrases, so that "AUTHORS" is no login fault and "generate" no rate limit. The first kind that matches wins.
/// These say more than an HTTP status does.
const DECISIVE: &[(FailureKind, &str)] = &[
    (Sandbox, "bwrap|sandbox helper failed|sandbox exec|sandbox apply"),
    (Truncated, "reason max output tokens|output token maximum|max tokens reached"),
    (Refused, "content filter|usage policy|safety settings|prohibited content"),
    (
        TooLarge,
        "prompt is too long|prompt too long|ran out of room|context window|context length|input token count|exceeds the maximum length",
    ),
    (
        Quota,
        "usage limit|insufficient quota|quota exceeded|quota reached|quota exhausted|current quota|daily quota|exhausted your|credit balance|out of credits|insufficient credits|spend cap|billing error",
    ),
    (
        ModelNotFound,
        "model not found|unknown model|invalid model|model is not supported|issue with the selected model|modelnotfounderror|providermodelnotfounderror",
    ),
    (
        MissingAuth,
        "not logged in|not signed in|set an auth method|invalid auth method|authentication required|api key is missing|providerautherror",
    ),
    (
        Auth,
        "invalid api key|api key not valid|incorrect api key|authentication failed|sign in again|log in again|token has expired",
    ),
];
/// These count when there is no status.
const SUGGESTIVE: &[(FailureKind, &str)] = &[
    (Auth, "unauthorized|unauthenticated|please log in|please sign in|please login|codex login"),
    (RateLimit, "rate limit|rate limited|too many requests|resource exhausted"),
    (Upstream, "high demand|overloaded|internal server error|service unavailable|bad gateway|at capacity"),
    (
        Network,
        "connection refused|connection reset|connection error|connection failed|econnrefused|econnreset|enotfound|fetch failed|stream disconnected|error sending request|unable to connect|cannot connect",
    ),
    (Timeout, "timed out|deadline exceeded|print timeout"),
    (
        Config,
        "unexpected argument|unknown option|unknown argument|unknown arguments|unknown feature|flag provided but not defined|flags provided but not defined",
    ),
];

const LOST_CONVERSATION: &str = "no rollout found|no conversation found|conversation not found|session not found";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trouble {
    pub message: String,
    /// Where the CLI's events name it; otherwise the status and the message decide.
    pub kind: Option<FailureKind>,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

impl Trouble {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn of_kind(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind: Some(kind), ..Self::new(message) }
    }

    /// `error` is a message, or an object that has one.
    pub fn reported(error: &Value, status: &Value) -> Self {
        let message = error.as_str().or(error["message"].as_str()).map_or_else(|| error.to_string(), str::to_owned);
        Self { status: status.as_u64().and_then(|status| status.try_into().ok()), ..Self::new(message) }
    }

    /// The last line that names a cause, else the last few lines, leaving out runtime warnings and stack traces.
    pub fn from_stderr(stderr: &str) -> Option<Self> {
        let is_noise = |line: &str| {
            line.starts_with("at ")
                || line.starts_with("(Use `node")
                || words(line).split(' ').take(5).any(|word| word.ends_with("warning") || word == "warn")
        };
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| line.len() > 2 && !is_noise(line)).collect();
        let telling = lines.iter().rev().take(8).map(|line| Self::new(*line)).find(|line| line.cause() != Unknown);
        telling.or_else(|| Some(Self::new(lines.rchunks(3).next()?.join("\n"))))
    }

    pub fn cause(&self) -> FailureKind {
        let words = words(&self.message);
        let named = |table: &[(FailureKind, &str)]| {
            let is_named = |phrases: &str| phrases.split('|').any(|phrase| words.contains(&format!(" {phrase} ")));
            table.iter().find(|(_, phrases)| is_named(phrases)).map(|(kind, _)| *kind)
        };
        let by_status = || FailureKind::of_http_status(self.http_status()?);
        self.kind.or_else(|| named(DECISIVE)).or_else(by_status).or_else(|| named(SUGGESTIVE)).unwrap_or(Unknown)
    }

    /// Whether the CLI has no record of the conversation that it was to resume.
    pub fn is_lost_conversation(message: &str) -> bool {
        let words = words(message);
        LOST_CONVERSATION.split('|').any(|phrase| words.contains(&format!(" {phrase} ")))
    }

    fn http_status(&self) -> Option<u16> {
        self.status.or_else(|| {
            let words = words(&self.message);
            let words: Vec<_> = words.split(' ').collect();
            let labelled = words.windows(2).filter(|pair| ["status", "code", "error", "http"].contains(&pair[0]));
            labelled.filter_map(|pair| pair[1].parse().ok()).find(|status| (400..600).contains(status))
        })
    }

    pub fn into_failure(self, profile: &Profile) -> Failure {
        let kind = match self.cause() {
            // Codex sends its request even with no login.
            Auth if profile.login == Login::Missing => MissingAuth,
            kind => kind,
        };
        let message = &self.message[..self.message.floor_char_boundary(MESSAGE_LIMIT)];
        let wait = self.retry_after.or_else(|| wait_named_in(&self.message, || ZonedDateTime::now().datetime()));
        let failure = Failure::new(kind, message, fix(kind, profile));
        Failure {
            http_status: self.http_status(),
            retry_after: wait.map(|wait| wait.min(LONGEST_WAIT)),
            retryable: failure.retryable && !profile.retried.contains(&kind),
            ..failure
        }
    }
}

fn fix(kind: FailureKind, profile: &Profile) -> String {
    let title = &profile.title;
    match (kind, &profile.login) {
        (Auth, Login::Key(source)) => format!("Replace the key ({source})."),
        (Auth | MissingAuth, _) => profile.sign_in.into(),
        (Quota, _) => "Wait for the limit to reset, add credit, or ask another seat.".into(),
        (RateLimit, _) => "Wait a moment, or ask fewer questions at once.".into(),
        (ModelNotFound, _) => format!("Set this seat's `model` to one that your {title} account offers."),
        (TooLarge, _) => "Send less text, or name the files for the adviser to read by itself.".into(),
        (Truncated, _) => "Ask for a shorter answer, or split the question.".into(),
        (Refused, _) => "Reword the question, or ask another seat.".into(),
        (Upstream | Empty, _) => "Ask again later, or ask another seat.".into(),
        (Network, _) => format!("Check the connection, the proxy and {title}'s base URL."),
        (Timeout, _) => "Lower the effort, or raise this seat's `timeout`.".into(),
        (Sandbox, _) => format!(
            "{title} needs its sandbox. On Linux, allow unprivileged user namespaces (a container or AppArmor may \
             forbid them); otherwise start deliberation outside any other sandbox, or use an HTTP seat."
        ),
        (Config | Parse, _) => format!("Update {title}; `deliberation doctor` shows the version in use."),
        _ => format!("Run `deliberation doctor`, and try {} by itself.", profile.program.display()),
    }
}

/// Lower-case words, each with one space on either side.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [" ", word]).chain([" "]).collect::<String>().to_lowercase()
}

/// Reads a length of time, or Codex's "try again at Jan 5th, 2027 3:45 PM".
fn wait_named_in(message: &str, now: impl FnOnce() -> DateTime) -> Option<Duration> {
    if let Some(wait) = delay::named_in(message) {
        return Some(wait);
    }
    let message = message.to_lowercase();
    let moment = message.split_once("again at ")?.1.split('.').next()?;
    let moment = ["st,", "nd,", "rd,", "th,"].iter().fold(moment.to_owned(), |text, ending| text.replace(ending, ""));
    let moment = ["%b %d %Y %I:%M %p", "%I:%M %p"].iter().find_map(|format| strtime::parse(format, &moment).ok())?;
    let now = now();
    let reset = moment.to_date().unwrap_or(now.date()).to_datetime(moment.to_time().ok()?);
    now.duration_until(reset).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f22_the_cause_is_read_from_whole_phrases() {
        for (message, kind) in [
            ("could not read AUTHORS file", Unknown),
            ("failed to generate a response", Unknown),
            ("see line 429 of login.rs", Unknown),
            ("exceeded retry limit, last status: 429 Too Many Requests", RateLimit),
            ("unexpected status 429: You exceeded your current quota", Quota),
            ("unexpected status 401 Unauthorized: bad key", Auth),
            ("unexpected status 404 Not Found: no such thing", ModelNotFound),
            ("Not logged in · Please run /login", MissingAuth),
            ("We're currently experiencing high demand", Upstream),
            ("Codex ran out of room in the model's context window", TooLarge),
            (
                "stream disconnected before completion: Incomplete response returned, reason: max_output_tokens",
                Truncated,
            ),
            ("stream disconnected before completion", Network),
            ("error: unexpected argument '--ignore-rules' found", Config),
        ] {
            assert_eq!(Trouble::new(message).cause(), kind, "{message}");
        }
    }

    #[test]
    fn reset_times_are_read_as_the_clis_write_them() {
        let now = || "2027-01-02T10:00".parse().unwrap();
        for (message, seconds) in [
            ("Try again in 1 day 2 hours 5 minutes.", Some(93_900)),
            ("Quota reached. Resets in 4h32m10s.", Some(16_330)),
            ("Please retry in 12.5s", Some(12)),
            ("or try again at 3:45 PM.", Some(20_700)),
            ("or try again at Jan 3rd, 2027 10:00 AM.", Some(86_400)),
            ("try again at 9:00 AM", None),
            ("try again in a while", None),
        ] {
            assert_eq!(wait_named_in(message, now).map(|wait| wait.as_secs()), seconds, "{message}");
        }
    }
}
