//! From the text of a config file to the seats and settings in force.
//!
//! A mistake closes whatever it could have been meant to close: the seat, the provider, the store or the whole file.

pub mod edit;
mod file;
mod lint;
mod seats;

use std::sync::LazyLock;
use std::time::Duration;

use jsonc_parser::{CollectOptions, ParseOptions};

use self::file::File;
pub use self::file::{Arbiter, Consensus, DebugLog, Reviewers, schema};
use self::lint::{Lint, Problem};
use self::seats::Seating;
use crate::budget::Budget;
use crate::environment::Environment;
use crate::panel::Roster;
use crate::repository::Caps;
use crate::seat::Seat;

/// The seats that are on unless a file turns them off.
pub(crate) const ON_BY_DEFAULT: [&str; 3] = ["codex", "gemini", "grok"];

/// Placing each one reads the text up to it.
const MOST_MISTAKES: usize = 5000;

/// JSON with comments and trailing commas, and none of the parser's other liberties.
pub(crate) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug, Clone)]
pub struct Config {
    /// Without a file, the panel is made of what is usable on this machine.
    pub from_file: bool,
    pub roster: Roster,
    pub consensus: Consensus,
    pub council: Council,
    pub retention: Retention,
    pub budget: Budget,
    /// How many of the project's overview files API seats get with a call that has no attachments.
    pub orientation_files: usize,
    /// Whether API seats may read the repository in a call that does not say.
    pub explores: bool,
    pub explore_caps: Caps,
    /// Where the catalogue of models is fetched, or why it may not be.
    pub catalogue_source: Result<Seat, String>,
    pub debug: DebugLog,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Council {
    pub reviewers: Reviewers,
    /// With the lists in doubt nobody is asked, since our own choice may be a seat that they were to keep out.
    pub mistake: Option<Mistake>,
    /// Claude Code, which may review without being on the panel.
    pub claude: Option<Seat>,
    pub time_limit: Option<Duration>,
    pub most_diff_bytes: usize,
}

/// How long prompt and answer text stays in the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retention {
    Never,
    OneDay,
    Kept { answers: bool, max_records: Option<u64>, max_age: Option<Duration> },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Mistake {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Mistake {
    fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        Self { line: before.matches('\n').count() + 1, column, message: message.into() }
    }
}

impl Config {
    pub fn without_file(environment: &Environment) -> Self {
        Self::resolve(File::default(), false, &[], environment)
    }

    pub fn parse(text: &str, environment: &Environment) -> Result<Self, Mistake> {
        static SCHEMA: LazyLock<serde_json::Value> = LazyLock::new(schema);
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX)
            .map_err(|error| Mistake::at(text, error.range().start, error.kind().to_string()))?;
        let root = parsed.value.filter(|root| root.as_object().is_some());
        let root = root.ok_or_else(|| Mistake::at(text, 0, "the file must hold one JSON object, such as {}"))?;

        let mut lint = Lint::default();
        let valid = lint.keep_valid(&root, &SCHEMA).unwrap_or_default();
        if lint.problems.len() > MOST_MISTAKES {
            let Problem { offset, message, .. } = &lint.problems[0];
            return Err(Mistake::at(text, *offset, format!("{message}, and {MOST_MISTAKES} more mistakes follow")));
        }
        let place = |problem: Problem| Doubt {
            mistake: Mistake::at(text, problem.offset, problem.message),
            setting: problem.setting,
        };
        let doubts: Vec<Doubt> = lint.problems.into_iter().map(place).collect();
        let fatal: [&[&str]; 3] = [&["version"], &["providers"], &["routing", "maxFanout"]];
        // Going on without a cap that cannot be read would spend what it was to save.
        let is_cap = |doubt: &Doubt| doubt.setting.first().is_some_and(|section| section == "budget");
        if let Some(doubt) = doubts.iter().find(|doubt| is_cap(doubt) || fatal.iter().any(|key| doubt.setting == *key))
        {
            return Err(doubt.mistake.clone());
        }
        let file = serde_json::from_value(valid).map_err(|error| Mistake::at(text, 0, error.to_string()))?;
        Ok(Self::resolve(file, true, &doubts, environment))
    }

    fn resolve(file: File, from_file: bool, doubts: &[Doubt], environment: &Environment) -> Self {
        let mut warnings: Vec<String> = doubts.iter().map(|doubt| doubt.mistake.to_string()).collect();
        let seating = Seating { file: &file, from_file, doubts, environment };
        let roster = seating.roster(&mut warnings);
        let is_about_reviewers = |doubt: &&Doubt| match doubt.setting.as_slice() {
            [section, rest @ ..] => section == "council" && rest.first().is_none_or(|key| key == "reviewers"),
            [] => false,
        };
        let council = Council {
            reviewers: file.council.reviewers.clone(),
            mistake: doubts.iter().find(is_about_reviewers).map(|doubt| doubt.mistake.clone()),
            claude: seating.claude(),
            time_limit: file.council.timeout.map(|ms| Duration::from_millis(ms.get())),
            most_diff_bytes: file.council.max_diff_bytes.map_or(400_000, usize::from),
        };
        let (explore, usual) = (&file.explore, Caps::default());
        let explore_caps = Caps {
            steps: explore.max_steps.map_or(usual.steps, usize::from),
            bytes: explore.max_bytes.map_or(usual.bytes, usize::from),
            usd: explore.max_usd.unwrap_or(usual.usd),
        };
        let orientation = &file.orientation;
        let orientation_files = orientation.max_files.map_or(6, usize::from);
        Self {
            from_file,
            roster,
            retention: retention(&file.sessions, doubts),
            orientation_files: if orientation.enabled == Some(true) { orientation_files } else { 0 },
            explores: explore.enabled == Some(true),
            explore_caps,
            catalogue_source: seating.catalogue_source(),
            budget: file.budget,
            consensus: file.consensus,
            council,
            debug: file.debug,
            warnings: warnings.into_iter().map(|warning| format!("config: {warning}")).collect(),
        }
    }
}

/// A setting that the user tried to make and we could not read.
struct Doubt {
    setting: Vec<String>,
    mistake: Mistake,
}

fn retention(sessions: &file::Sessions, doubts: &[Doubt]) -> Retention {
    let in_doubt = |setting: &[&str]| doubts.iter().any(|doubt| doubt.setting == setting);
    // Falling back to the default would delete records that the user may have meant to keep.
    let limit = |key: &str, value: Option<i64>, default: i64| {
        u64::try_from(value.unwrap_or(default)).ok().filter(|_| !in_doubt(&["sessions", key]))
    };
    match sessions.persist {
        _ if in_doubt(&["sessions"]) || in_doubt(&["sessions", "persist"]) => Retention::Never,
        Some(false) => Retention::Never,
        None => Retention::OneDay,
        Some(true) => Retention::Kept {
            answers: sessions.capture_text == Some(true),
            max_records: limit("maxRecords", sessions.max_records, 200),
            max_age: limit("maxAgeDays", sessions.max_age_days, 30).map(|days| Duration::from_hours(days * 24)),
        },
    }
}
