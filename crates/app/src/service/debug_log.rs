//! The debug log, in the Node server's format. Only names and figures go into it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use deliberation_core::answer::Answer;
use deliberation_core::config::Config;
use deliberation_core::consensus::Action;
use deliberation_core::consensus::report::Report;
use deliberation_core::environment::Environment;
use deliberation_core::node::{LoggedCall, LoggedUsage};
use deliberation_core::reply::vote::Verdict;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::recorder::Recorder;
use super::{Service, merged};

pub(super) fn path(config: Option<&Config>, environment: &Environment) -> PathBuf {
    let named = config.and_then(|config| config.debug.path.as_deref()).or(environment.get("DELIBERATION_DEBUG_LOG"));
    named.map_or_else(|| environment.cache_dir.join("debug.jsonl"), |path| environment.absolute(Path::new(path)))
}

pub(super) struct DebugLog<'a> {
    recorder: &'a Recorder,
    /// `None` while it is off.
    path: Option<PathBuf>,
    tool: String,
    is_hosted: bool,
}

impl<'a> DebugLog<'a> {
    pub fn new(service: &'a Service, config: &Config, tool: &str) -> Self {
        let path = (config.debug.enabled == Some(true)).then(|| path(Some(config), &service.environment));
        let is_hosted = tool == "consensus-step";
        Self { recorder: &service.recorder, path, tool: if is_hosted { "consensus" } else { tool }.into(), is_hosted }
    }

    pub fn dispatch(&self, voices: usize, round: Option<u32>) {
        match round {
            _ if self.tool == "ask-one" => {}
            Some(round) => self.write("dispatch_start", || json!({ "round": round, "voices": voices })),
            None => self.write("dispatch_start", || json!({ "voices": voices })),
        }
    }

    pub fn call(&self, answer: &Answer, started_at: Timestamp) {
        let count = |tokens: u64| tokens.try_into().ok();
        self.write(LoggedCall::EVENT, || {
            let ms = answer.ms.try_into().unwrap_or(u32::MAX);
            json!(LoggedCall {
                at: started_at.as_millisecond() + i64::from(ms),
                tool: self.tool.clone(),
                provider: answer.provider.clone(),
                model: answer.model.clone(),
                reasoning_effort: answer.reasoning_effort.map(|effort| effort.to_string()),
                ms,
                is_error: answer.is_error,
                error_kind: answer.error.as_ref().map(|error| error.error_kind.to_string()),
                usage: answer.usage.map(|usage| LoggedUsage {
                    prompt_tokens: count(usage.prompt_tokens),
                    completion_tokens: count(usage.completion_tokens),
                    total_tokens: count(usage.total_tokens),
                }),
            })
        });
    }

    pub fn rounds(&self, report: &Report) {
        for round in 1..=report.rounds {
            self.write("round", || {
                let votes = || report.votes.iter().filter(|vote| vote.round == round);
                let is_last = round == report.rounds;
                let mut line = json!({
                    "round": round,
                    "verdict": if is_last { report.verdict } else { Some(Verdict::RequestChanges) },
                    "converged": is_last && report.converged,
                    "voices": votes().filter(|vote| !vote.is_arbiter).count(),
                });
                if self.is_hosted {
                    let issues = report.issues.iter().filter(|issue| issue.round == round);
                    line["acceptedCritical"] =
                        issues.filter(|issue| issue.action == Some(Action::Accept)).count().into();
                } else {
                    line["blindVerdict"] = votes().any(|vote| vote.is_arbiter).then_some("(recorded)").into();
                }
                line
            });
        }
    }

    pub fn persist_failed(&self, run_id: &str) {
        self.write("persist_failed", || json!({ "errorCode": "write_failed", "loopSessionId": run_id }));
    }

    fn write(&self, event: &str, fields: impl FnOnce() -> Value) {
        let Some(path) = self.path.clone() else { return };
        let line =
            merged(json!({ "event": event, "at": Timestamp::now().as_millisecond(), "tool": self.tool }), fields());
        // Behind the call's own record, so that an import of this log knows the line for ours.
        self.recorder.chore(move || {
            let failed = |error| format!("cannot write the debug log {}: {error}", path.display());
            append(&path, &format!("{line}\n")).err().map(failed)
        });
    }
}

/// One write, so that the lines of several processes do not mix.
fn append(path: &Path, line: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)?.write_all(line.as_bytes())
}
