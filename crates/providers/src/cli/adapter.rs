//! What the driver needs to know of a CLI.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{FailureKind, Trail};
use deliberation_core::request::{Image, Request};
use deliberation_core::seat::{Effort, KeySource, Route, Seat};
use serde_json::Value;
use url::Url;

use super::confinement::Hidden;
use super::reply::Reply;
use crate::local::is_local;
use crate::process::Job;

/// A seat with a URL of its own and no key.
const KEYLESS: Login = Login::Other("no key");

/// `Profile::retried` for a CLI that retries even an empty answer.
pub const ALL_TRANSIENT: &[FailureKind] =
    &[FailureKind::RateLimit, FailureKind::Upstream, FailureKind::Network, FailureKind::Timeout, FailureKind::Empty];

/// One CLI as it is installed and set up for this user.
pub struct Agent {
    pub profile: Profile,
    pub adapter: Box<dyn Adapter>,
}

pub trait Adapter: Send + Sync {
    /// Adds the CLI's arguments, variables and files.
    fn prepare(&self, launch: &mut Launch) -> io::Result<()>;

    /// Takes in one line of the CLI's JSON output.
    fn read(&self, _event: &Value, _reply: &mut Reply) {}

    /// Adds what the events leave out, from the exit code and `Launch::journal`.
    fn conclude(&self, _code: i32, _journal: Option<File>, _reply: &mut Reply) {}
}

pub struct Profile {
    pub title: String,
    pub program: PathBuf,
    /// The seat's, else the one in the CLI's own settings.
    pub model: Option<String>,
    /// From the CLI's own settings.
    pub effort: Option<Effort>,
    /// Where the text goes, if not to the CLI's maker.
    pub endpoint: Option<String>,
    pub login: Login,
    /// The key to resolve for `Launch::key`.
    pub key: KeySource,
    /// How to sign in, as a sentence.
    pub sign_in: &'static str,
    /// Failures that reach us only after the CLI's own retries.
    pub retried: &'static [FailureKind],
    pub guard: Guard,
    /// Whether it keeps conversations, and can go on with one.
    pub resumes: bool,
    /// Stdout is the answer itself, not events.
    pub prints_plain_text: bool,
    /// Folders in which the CLI keeps its own state.
    pub writable: Vec<PathBuf>,
    /// Secrets that the CLI itself needs, such as its login.
    pub readable: Vec<PathBuf>,
    /// What to hide beyond the usual secrets. A relative path counts in each folder from the workspace up to the
    /// project's top.
    pub hidden: Vec<PathBuf>,
    /// The names of instruction files that it has no switch to ignore, hidden when the workspace is distrusted.
    pub instructions: &'static [&'static str],
}

/// What holds an adviser in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// The CLI's sandbox, which cannot start inside ours.
    Own,
    /// The CLI's tool rules, inside our sandbox.
    RulesAndOurs,
    /// Our sandbox alone.
    Ours,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Login {
    Subscription,
    /// Billed by use. The text says where the key comes from.
    Key(String),
    /// It needs none, or we cannot tell who pays.
    Other(&'static str),
    Missing,
}

impl Profile {
    /// With the seat's own model, URL and key, for an adapter to complete from the CLI's settings.
    pub fn new(title: impl Into<String>, program: PathBuf, seat: &Seat, environment: &Environment) -> Self {
        let endpoint = match &seat.route {
            Route::Agent { base } => base.clone(),
            _ => None,
        };
        let mut profile = Self {
            title: title.into(),
            program,
            model: seat.model.clone(),
            effort: None,
            login: if endpoint.is_some() { KEYLESS } else { Login::Missing },
            endpoint,
            key: KeySource::None,
            sign_in: "Sign in with the program itself.",
            retried: &[FailureKind::RateLimit, FailureKind::Upstream, FailureKind::Network, FailureKind::Timeout],
            guard: Guard::RulesAndOurs,
            resumes: true,
            prints_plain_text: false,
            writable: Vec::new(),
            readable: Vec::new(),
            hidden: Vec::new(),
            instructions: &[],
        };
        match &seat.key {
            KeySource::None => {}
            KeySource::Variable { name, required: false } if environment.get(name).is_none() => {}
            KeySource::Variable { name, .. } => profile.use_key(name, seat.key.clone()),
            KeySource::Command(_) => profile.use_key("apiKeyCommand", seat.key.clone()),
        }
        profile
    }

    pub fn use_key(&mut self, label: &str, key: KeySource) {
        self.login = Login::Key(label.into());
        self.key = key;
    }

    /// Settles who pays, unless the seat has. A stored login wins over a key that happens to be exported, except
    /// towards someone else's server, where the key is plainly the one meant.
    pub fn choose_login(&mut self, environment: &Environment, stored: Option<Login>, variables: &[&str], maker: &str) {
        if self.login != Login::Missing {
            return;
        }
        let exported = variables.iter().find(|name| environment.get(name).is_some());
        let is_makers = |url: &Url| url.domain().is_some_and(|name| format!(".{name}").ends_with(&format!(".{maker}")));
        let is_third_party = self.url().is_some_and(|url| url.has_host() && !is_local(&url) && !is_makers(&url));
        match (stored, exported) {
            (Some(login), _) if exported.is_none() || !is_third_party => self.login = login,
            (_, Some(name)) => self.use_key(name, KeySource::Variable { name: (*name).into(), required: true }),
            _ => {}
        }
    }

    fn url(&self) -> Option<Url> {
        self.endpoint.as_deref()?.parse().ok()
    }

    pub fn route(&self) -> String {
        let payer = match &self.login {
            Login::Subscription => "subscription",
            Login::Key(source) => source,
            Login::Other(note) => note,
            Login::Missing => "not signed in",
        };
        match self.url().as_ref().and_then(Url::host) {
            Some(host) => format!("{} via {host}, {payer}", self.title),
            None => format!("{}, {payer}", self.title),
        }
    }
}

/// One run being put together.
pub struct Launch<'a> {
    pub environment: &'a Environment,
    pub profile: &'a Profile,
    pub seat: &'a Seat,
    pub request: &'a Request,
    pub key: Option<String>,
    /// An adapter changes it to what the CLI is really given.
    pub effort: Option<Effort>,
    /// This run's own temporary folder.
    pub scratch: &'a Path,
    pub hidden: &'a Hidden,
    pub prompt: String,
    /// The id of the conversation to go on with.
    pub resume: Option<&'a str>,
    /// Those that the conversation does not hold yet.
    pub images: &'a [Image],
    /// What the CLI has to do without.
    pub notes: Vec<String>,
    pub job: Job,
    /// Arguments that make the program try out its own sandbox, in place of a model call.
    pub sandbox_probe: Option<Vec<OsString>>,
    /// A log that the CLI writes, opened beforehand because the scratch folder goes when the CLI does.
    pub journal: Option<File>,
}

impl Launch<'_> {
    pub fn arguments<T: Into<OsString>>(&mut self, arguments: impl IntoIterator<Item = T>) {
        self.job.arguments.extend(arguments.into_iter().map(Into::into));
    }

    /// Fixed arguments, with spaces between them.
    pub fn flags(&mut self, flags: &'static str) {
        self.arguments(flags.split_whitespace());
    }

    pub fn option(&mut self, flag: &str, value: Option<impl Into<OsString>>) {
        self.arguments(value.map(|value| [flag.into(), value.into()]).into_iter().flatten());
    }

    pub fn variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.job.variables.insert(name.into(), value.into());
    }

    /// Passes on the user's variables of these names; see `variables::matching`.
    pub fn pass(&mut self, names: &[&str]) {
        self.job.variables.extend(super::variables::matching(self.environment, names));
    }

    /// A keyless seat gets a placeholder, since a CLI with no key would send its stored login to the seat's URL.
    pub fn key_or_placeholder(&self) -> Option<String> {
        self.key.clone().or_else(|| (self.profile.login == KEYLESS).then(|| "none".into()))
    }

    /// Writes a file in the scratch folder.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<PathBuf> {
        let path = self.scratch.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, content)?;
        Ok(path)
    }

    /// Copies, since the files may have changed since they were checked.
    pub fn image_files(&self, folder: &str) -> io::Result<Vec<PathBuf>> {
        let copy = |(number, image): (usize, &Image)| {
            let extension = image.media_type.trim_start_matches("image/");
            self.file(&format!("{folder}/image-{number}.{extension}"), &image.bytes)
        };
        (1..).zip(self.images).map(copy).collect()
    }

    pub fn go_without_images(&mut self) {
        self.notes.extend((!self.images.is_empty()).then(|| Trail::CANNOT_SEE.into()));
    }

    pub fn go_without_web_search(&mut self) {
        self.notes.extend(self.request.web_search.then(|| Trail::NO_WEB_SEARCH.into()));
    }

    /// Whether a tool that reads many files at once is safe. A CLI's rules see only the paths that a call names, so
    /// such a tool needs our sandbox, and must not reach the CLI's own login, which the sandbox has to leave readable.
    pub fn may_search(&self) -> bool {
        let mut open = self.profile.readable.iter().chain(&self.profile.writable).map(PathBuf::as_path);
        self.job.sandbox.is_some()
            && !open.any(|path| self.hidden.reaches(path))
            && !self.hidden.reaches(Path::new("/proc"))
    }
}
