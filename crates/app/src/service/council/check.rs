//! One check of a turn: what its reviewers are given, and what comes of their review.

use std::collections::HashSet;

use deliberation_core::council::feedback;
use deliberation_core::council::gate::Check;
use deliberation_core::council::messages::Message;
use deliberation_core::request::Image;
use deliberation_core::review::merge::is_repeat;
use deliberation_core::review::packet::{Recheck, Subject};
use deliberation_core::review::reviewers::Bench;
use deliberation_core::review::{Finding, Kind, Outcome};
use deliberation_store::{Fate, Lifetime};
use tokio::time::Instant;

use super::chat::Session;
use super::turn::Verdict;
use super::{Watched, commands};
use crate::hosts::{HookEvent, HostRow};
use crate::service::review::Reviewed;
use crate::service::review::engine::Assignment;
use crate::service::review::reading::Reading;
use crate::service::run::{Caller, Summary};
use crate::service::{Error, Service};
use crate::workspace::git::library::Edits;
use crate::workspace::git::scope::After;
use crate::workspace::git::snapshot::{Project, Snapshot};
use crate::workspace::{Workspace, specs};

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
        let (subject, images) = self.subject(session, occasion, check, (fresh, &now), answer).await?;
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
        answer: String,
    ) -> Result<(Subject, Vec<Image>), Error> {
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
        let (requests, ran) = transcript.map(|transcript| (transcript.messages, transcript.commands)).unzip();
        subject.requests = requests.unwrap_or_else(|| chat.prompts.clone());
        if !is_acceptance {
            subject.requests.drain(..subject.requests.len().saturating_sub(1));
            return Ok((subject, Vec::new()));
        }
        let (workspace, withheld) = (&watched.workspace, &watched.project(&self.environment).withheld().await);
        let ran = ran.as_ref().or((!chat.commands.is_empty()).then_some(&chat.commands));
        subject.commands = ran.map(|ran| commands::shown(ran, &mut library.redactor, workspace, withheld));
        let (named, unattached) = specs::named_in(&subject.requests, workspace, withheld);
        subject.skipped.extend(unattached.into_iter().filter(|skipped| !whole.contains_key(&skipped.file)));
        for mut spec in named {
            // An agent must not be able to meet a specification by rewriting it.
            if let Some(edit) = whole.get(&spec.path) {
                let Some(text) = edit.old.as_ref().and_then(|old| library.text(old).ok()) else { continue };
                spec.text = text.to_string();
            }
            subject.specs.push(spec);
        }
        let said = subject.report.iter().chain(&subject.requests);
        let (images, unattached) = specs::images_named_in(said, workspace, withheld, &tree.whole_chat);
        subject.skipped.extend(unattached);
        Ok((subject, images))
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
