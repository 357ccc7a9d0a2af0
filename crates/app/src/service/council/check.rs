//! One check of a turn: what its reviewers are given, and what comes of their review.

use std::collections::HashSet;
use std::path::Path;

use deliberation_core::council::feedback;
use deliberation_core::council::gate::Check;
use deliberation_core::council::messages::Message;
use deliberation_core::review::merge::is_repeat;
use deliberation_core::review::packet::{Command, Recheck, Subject};
use deliberation_core::review::reviewers::Bench;
use deliberation_core::review::{Finding, Kind, Outcome};
use deliberation_store::{Fate, Lifetime};
use tokio::time::Instant;

use super::Watched;
use super::chat::Session;
use super::turn::Verdict;
use crate::hosts::{HookEvent, HostRow};
use crate::service::review::Reviewed;
use crate::service::review::engine::Assignment;
use crate::service::review::reading::Reading;
use crate::service::run::{Caller, Summary};
use crate::service::{Error, Service};
use crate::workspace::gate::{Gate, Refusal};
use crate::workspace::git::library::Edits;
use crate::workspace::git::scope::After;
use crate::workspace::git::snapshot::{Project, Snapshot};
use crate::workspace::git::withheld::Withheld;
use crate::workspace::{Workspace, specs};

const COMMAND_BYTES: usize = 600;
/// The end of a command's output is where test runners sum up.
const OUTPUT_BYTES: usize = 400;
/// Of the latest commands, the output is shown too.
const MOST_OUTPUTS: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub host: &'static HostRow,
    pub event: &'a HookEvent,
    pub watched: &'a Watched,
    pub deadline: Instant,
    pub caller: &'a Caller,
}

impl Service {
    /// `fresh` are the edits since the last stop.
    pub(super) async fn check(
        &self,
        session: &mut Session,
        occasion: &Occasion<'_>,
        check: Check,
        fresh: &Edits,
        answer: String,
    ) -> Result<(Verdict, Outcome, Summary), Error> {
        let (config, caller) = (self.config().await?, occasion.caller);
        let reviewers = self.reviewers(&config, Bench::of(check.kind, check.is_deep), caller.host.as_ref()).await?;
        let is_own_family = |seat| self.report(seat, &reviewers.rests, caller.host.as_ref()).independent == Some(false);
        let dependent = reviewers.seats.iter().all(is_own_family).then(|| reviewers.seats[0].name.clone());
        session.library.redactor.learn(self.redactor(&config, &reviewers.seats).await);
        self.load_texts(session).await?;
        let now = session.chat.tree.mark.clone().expect("a check follows the closing snapshot");
        let top = session.chat.tree.top.clone();
        let project = Project { environment: &self.environment, top: &top };
        let withheld = if check.kind == Kind::Acceptance { project.withheld().await } else { Withheld::default() };
        let mut subject = self.subject(session, occasion, check, (fresh, &now), &withheld, answer).await?;
        let chat = subject.report.iter().chain(&subject.requests).filter(|_| check.kind == Kind::Acceptance);
        let (images, unattached) =
            specs::images_named_in(chat, &occasion.watched.workspace, &withheld, &session.chat.tree.whole_chat);
        subject.skipped.extend(unattached);
        let assignment = Assignment {
            tool: "council",
            subject,
            images,
            rejected: session.chat.gate.rejected.clone(),
            workspace: Workspace { root: top.clone(), top },
            after: After::Snapshot(now),
            reviewers,
            most_diff_bytes: config.council.most_diff_bytes,
            deadline: Some(occasion.deadline),
            lifetime: Lifetime::Council,
            config,
        };
        let reviewed = self.examine(assignment, &mut session.library, caller).await?;
        let mut verdict = self.conclude(session, occasion, check, &reviewed);
        let language = verdict.language;
        verdict.remarks.extend(Reading::remarks(&reviewed.readings));
        verdict.remarks.extend(dependent.map(|seat| language.say(Message::NotIndependent(&seat))));
        Ok((verdict, reviewed.review.outcome, reviewed.summary))
    }

    async fn subject(
        &self,
        session: &mut Session,
        Occasion { host, event, watched, .. }: &Occasion<'_>,
        check: Check,
        (fresh, now): (&Edits, &Snapshot),
        withheld: &Withheld,
        answer: String,
    ) -> Result<Subject, Error> {
        let Session { chat, library, .. } = session;
        let (tree, is_acceptance) = (&mut chat.tree, check.kind == Kind::Acceptance);
        let project = Project { environment: &self.environment, top: &tree.top };
        if is_acceptance {
            project.refresh(&mut tree.whole_chat, fresh, now, library).await?;
        }
        let whole_chat = || tree.unreviewed.clone().into_iter().chain(tree.whole_chat.clone()).collect();
        let whole: Edits = match check.is_recheck {
            _ if is_acceptance => whole_chat(),
            true => tree.disputed.clone(),
            false => tree.unreviewed.clone(),
        };
        let mut shown: Vec<_> = if check.is_recheck { &tree.unreviewed } else { &whole }.iter().collect();
        shown.sort_by_key(|(path, _)| !tree.unreviewed.contains_key(*path));
        let (files, skipped) = library.changes(shown);
        let mut subject = Subject { kind: check.kind, files, skipped, report: Some(answer), ..Subject::default() };
        subject.guidelines = project.guidelines(now, &whole, library).await?;
        subject.recheck =
            check.is_recheck.then(|| Recheck { open: chat.gate.open.clone(), turn: library.changes(&whole).0 });

        let transcript = host.transcript(event, is_acceptance).map_err(|why| Error::Argument(why.to_string()))?;
        let transcript = transcript.filter(|transcript| !transcript.messages.is_empty());
        let commands = transcript.as_ref().map(|transcript| transcript.commands.clone());
        subject.requests = transcript.map_or_else(|| chat.prompts.clone(), |transcript| transcript.messages);
        if !is_acceptance {
            subject.requests.drain(..subject.requests.len().saturating_sub(1));
            return Ok(subject);
        }
        subject.commands = commands.or((!chat.commands.is_empty()).then(|| chat.commands.clone())).map(|commands| {
            // Masked before they are cut, since half a secret is no longer recognised.
            let texts = commands.iter().flat_map(|command| [command.line.as_str(), &command.output]);
            let mut masked = library.redactor.mask_all(texts).into_iter().map(String::from);
            let first_with_output = commands.len().saturating_sub(MOST_OUTPUTS);
            let mask = |(index, command): (usize, &Command)| {
                let (line, output) = (masked.next().unwrap_or_default(), masked.next());
                let output = output.filter(|_| index >= first_with_output).unwrap_or_default();
                self::shown(Command { line, output, ..*command }, &watched.workspace)
            };
            commands.iter().enumerate().map(mask).collect()
        });
        let (named, unattached) = specs::named_in(&subject.requests, &watched.workspace, withheld);
        subject.skipped.extend(unattached.into_iter().filter(|skipped| !whole.contains_key(&skipped.file)));
        for mut spec in named {
            // An agent must not be able to meet a specification by rewriting it.
            if let Some(edit) = whole.get(&spec.path) {
                let Some(text) = edit.old.as_ref().and_then(|old| library.text(old).ok()) else { continue };
                spec.text = text.to_string();
            }
            subject.specs.push(spec);
        }
        Ok(subject)
    }

    fn conclude(&self, session: &mut Session, occasion: &Occasion<'_>, check: Check, reviewed: &Reviewed) -> Verdict {
        let (host, language) = (occasion.host, occasion.watched.language);
        let Reviewed { review, summary, redactions, .. } = reviewed;
        let was_heard = review.outcome != Outcome::NotReviewed || !review.reviewers.is_empty();
        let is_raised = |open: &Finding| review.blocking().any(|later| is_repeat(open, later));
        let (standing, fixed): (Vec<_>, Vec<_>) = session.chat.gate.open.iter().cloned().partition(is_raised);
        self.settle(session, &standing, Fate::LeftOpen);
        self.settle(session, &fixed, Fate::Fixed);

        let chat = &mut session.chat;
        let (is_sent_back, tree) = (chat.gate.conclude(check, review), &mut chat.tree);
        if is_sent_back && !check.is_recheck {
            tree.disputed = tree.unreviewed.clone();
        } else if !is_sent_back && was_heard {
            tree.disputed.clear();
        }
        // While the agent is sent back even hopeless gaps stay, so that the re-check cannot pass over them.
        let gaps = review.coverage.skipped.iter();
        let gaps = gaps.filter(|gap| gap.why.is_worth_retrying() || (is_sent_back && gap.why.is_gap()));
        let gaps: HashSet<&String> = gaps.map(|gap| &gap.file).collect();
        tree.unreviewed.retain(|path, _| gaps.contains(path));
        chat.open_run = Some(summary.run_id.clone());

        let open: Vec<Finding> = review.blocking().cloned().collect();
        let headline = match review.outcome {
            _ if is_sent_back => language.say(Message::SentBack(open.len())),
            Outcome::Block => language.say(Message::StillOpen(open.len())),
            _ => feedback::headline(review, language),
        };
        if !is_sent_back {
            self.settle(session, &open, Fate::LeftOpen);
        }
        let mut remarks = [vec![headline], feedback::remarks_on_findings(&review.findings, language)].concat();
        remarks.extend(
            feedback::remarks_on_gaps(review, language)
                .into_iter()
                .chain(feedback::remark_on_skipped(review, language)),
        );
        remarks.extend((*redactions > 0).then(|| language.say(Message::Masked(*redactions))));
        remarks.extend((!was_heard && !review.failures.is_empty()).then(|| language.say(Message::HowToTurnOff)));
        Verdict {
            remarks,
            language,
            outcome: Some(review.outcome),
            cost: summary.totals.cost.clone(),
            block: is_sent_back.then(|| feedback::block_reason(&open, host.reason_bytes, &summary.run_id)),
        }
    }
}

/// A masked command, cut to size, and without its output if that may be a file or a variable that is never sent.
pub(super) fn shown(mut command: Command, workspace: &Workspace) -> Command {
    let project = workspace.whole_project();
    let mut gate = Gate::new(&project);
    let mut words = command.line.split(|c: char| c.is_whitespace() || "\"'<>|;&()=:".contains(c));
    let is_withheld = |word: &str| {
        let path = workspace.root.join(Path::new(word));
        ["env", "printenv"].contains(&word)
            || word.starts_with(['~', '$'])
            || match gate.admit(&path) {
                Err(Refusal::Secret) => true,
                Err(Refusal::Ignored | Refusal::Outside) => path.is_file() && !is_program(&command.line, word),
                _ => false,
            }
    };
    if !command.output.is_empty() && (!only_checks(&command.line) || words.any(is_withheld)) {
        command.output = "(output withheld)".into();
    }
    command.output.drain(..command.output.ceil_char_boundary(command.output.len().saturating_sub(OUTPUT_BYTES)));
    if command.line.len() > COMMAND_BYTES {
        // A test run often ends a long script.
        let (head, tail) = (COMMAND_BYTES / 2, command.line.len() - COMMAND_BYTES / 2);
        command
            .line
            .replace_range(command.line.floor_char_boundary(head)..command.line.ceil_char_boundary(tail), " … ");
    }
    command
}

/// Whether all that a line prints comes from a test, a build or a linter. Any other program may print any file.
fn only_checks(line: &str) -> bool {
    const CHECKS: &str = "test spec check lint build clippy tsc make jest mypy ruff vet mvn gradle tox nox verify";
    const SILENT: [&str; 3] = ["cd", "source", "echo"];
    const READERS: &str = "cat grep rg head tail sed awk less more find git jq yq diff strings xxd od base64 sort";
    let is_check = |command: &str| {
        // What follows a pipe only filters.
        let command = command.split('|').next().unwrap_or(command).trim();
        let program = command.split_whitespace().next().unwrap_or("cd");
        let is_reader = READERS.split(' ').any(|reader| program.rsplit('/').next() == Some(reader));
        // With nothing to set, these two list the environment.
        let is_silent = match program {
            "export" => command.contains('='),
            "set" => command[program.len()..].trim_start().starts_with(['-', '+']),
            _ => SILENT.contains(&program),
        };
        is_silent || (!is_reader && CHECKS.split(' ').any(|word| command.contains(word)))
    };
    line.replace("&&", ";").replace("||", ";").split([';', '\n']).all(is_check)
}

fn is_program(line: &str, word: &str) -> bool {
    line.split(['&', '|', ';', '\n']).any(|part| part.trim_start().starts_with(word))
}
