//! A chat's events: a snapshot when the prompt arrives, and at the stop, what the turn did and whether it is checked.

use deliberation_core::answer::TotalCost;
use deliberation_core::council::feedback::{self, is_our_block};
use deliberation_core::council::fresh_eyes::is_our_prompt;
use deliberation_core::council::gate::{Step, Turn};
use deliberation_core::council::messages::{Language, Message};
use deliberation_core::council::rejection;
use deliberation_core::council::settings::Standing;
use deliberation_core::digest::short_digest;
use deliberation_core::review::packet::Command;
use deliberation_core::review::{Finding, Outcome};
use deliberation_store::Fate;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;
use uuid::Uuid;

use super::chat::{Chat, Session, Tree};
use super::check::Occasion;
use super::{LastCheck, Watched, commands};
use crate::hosts::{Happening, HookEvent, HostRow, Stop};
use crate::service::run::{Caller, Summary};
use crate::service::{Error, Service};
use crate::workspace::git::library::Edit;
use crate::workspace::git::snapshot::Project;

const MOST_COMMANDS_KEPT: usize = 200;

/// What the host is told.
#[derive(Debug, Default)]
pub struct Verdict {
    /// For the user, in sentences.
    pub remarks: Vec<String>,
    /// For the agent, if it is sent back.
    pub block: Option<String>,
    pub language: Language,
    /// `None` if no check came to an end.
    pub outcome: Option<Outcome>,
    pub cost: TotalCost,
}

impl Verdict {
    pub fn saying(message: Message<'_>, language: Language) -> Self {
        Self { remarks: vec![language.say(message)], language, ..Self::default() }
    }

    pub fn broken(why: &str, language: Language) -> Self {
        let why = format!("{}.", why.trim_end().trim_end_matches('.'));
        let mut verdict = Self::saying(Message::Broken(&why), language);
        verdict.remarks.push(language.say(Message::HowToTurnOff));
        verdict
    }
}

impl Service {
    pub async fn on_hook(
        &self,
        host: &'static HostRow,
        event: &HookEvent,
        watched: &Watched,
        deadline: Instant,
        caller: &Caller,
    ) -> Result<Verdict, Error> {
        let mut session = self.open_chat(host.name, watched).await?;
        let (chat, redactor) = (&mut session.chat, &mut session.library.redactor);
        let mut verdict = Verdict::default();
        if matches!(event.happening, Happening::Prompt(_) | Happening::Stop(_)) {
            chat.ticket = Uuid::new_v4().to_string();
        }
        match &event.happening {
            Happening::Prompt(prompt) if is_our_block(prompt) || host.is_own_prompt(prompt) => {
                chat.tree.is_in_turn = true
            }
            Happening::Prompt(prompt) => self.on_prompt(&mut session, watched, prompt).await?,
            Happening::Answer(answer) => chat.answer = redactor.mask(answer).into_owned(),
            Happening::Command(command) => {
                let ran = [Command { after_message: chat.prompts.len(), ..command.clone() }];
                let withheld = watched.project(&self.environment).withheld().await;
                chat.commands.extend(commands::shown(&ran, redactor, &watched.workspace, &withheld));
                chat.commands.drain(..chat.commands.len().saturating_sub(MOST_COMMANDS_KEPT));
            }
            Happening::Stop(stop) => {
                let occasion = Occasion { host, event, watched, deadline, caller };
                let Some(reached) = self.on_stop(&mut session, &occasion, stop).await? else { return Ok(verdict) };
                verdict = reached;
            }
        }
        // Without this record the re-check would be taken for a first check, so a failure here lets the turn end.
        self.save_chat(&mut session).await?;
        Ok(verdict)
    }

    async fn on_prompt(&self, session: &mut Session, watched: &Watched, prompt: &str) -> Result<(), Error> {
        let Session { chat, library, .. } = session;
        chat.prompts.push(library.redactor.mask(prompt).into_owned());
        (chat.has_new_prompt, chat.is_consulting) = (true, is_our_prompt(prompt));
        if chat.tree.top != watched.workspace.top && !covers(&chat.tree, watched) {
            let top = &watched.workspace.top;
            chat.left.append(&mut chat.worktrees);
            let known = chat.left.extract_if(.., |tree| tree.top == *top).next();
            let left = std::mem::replace(
                &mut chat.tree,
                known.unwrap_or_else(|| Tree { top: top.clone(), ..Tree::default() }),
            );
            chat.left.push(left);
            chat.left.retain(|tree| tree.is_in_turn || !tree.unreviewed.is_empty() || !tree.own_stashes.is_empty());
        }
        // In a turn that was interrupted, the snapshot from its start still stands.
        let tree = &mut chat.tree;
        if !tree.is_in_turn || tree.mark.is_none() {
            let project = Project { environment: &self.environment, top: &tree.top };
            let snapshot = Some(project.snapshot(tree.mark.as_ref(), library).await?);
            *(if tree.mark.is_some() { &mut tree.arrival } else { &mut tree.mark }) = snapshot;
            tree.is_in_turn = true;
        }
        Ok(())
    }

    /// `None` if a later event has overtaken this one. Its edits then stay on record as unreviewed.
    async fn on_stop(
        &self,
        session: &mut Session,
        occasion: &Occasion<'_>,
        stop: &Stop,
    ) -> Result<Option<Verdict>, Error> {
        let Occasion { host, event, watched, .. } = *occasion;
        let (chat, language) = (&mut session.chat, watched.language);
        let is_consulting = std::mem::take(&mut chat.is_consulting);
        let is_other_turn = event.turn_id.is_some() && chat.turn_id.is_some() && chat.turn_id != event.turn_id;
        let was_prompted = std::mem::take(&mut chat.has_new_prompt);
        let is_machines = host.was_prompted_by_machine(event, &mut chat.transcript_read) && !is_consulting;
        let is_new_turn = (was_prompted || is_other_turn) && !stop.is_after_block && !is_machines;
        chat.turn_id.clone_from(&event.turn_id);
        if was_prompted && (!is_new_turn || is_consulting) {
            chat.prompts.pop();
        }
        let whole = stop.answer.clone().unwrap_or_else(|| std::mem::take(&mut chat.answer));
        let (length, said) = std::mem::replace(&mut chat.said, (whole.len(), short_digest(&whole)));
        let is_repeat = |earlier: &str| host.repeats_answers && !is_new_turn && short_digest(earlier) == said;
        let answer = whole.split_at_checked(length).filter(|(earlier, _)| is_repeat(earlier)).map_or(&*whole, |s| s.1);
        // That answer is about another model's advice, and claims nothing. Any edits are checked as usual.
        let answer = session.library.redactor.mask(if is_consulting { "" } else { answer }).into_owned();
        if is_new_turn {
            self.end_dispute(session);
            session.chat.gate.start_turn();
        }

        let was_seen = session.chat.tree.mark.is_some();
        let work = self.take_stock(session, watched, is_new_turn).await?;
        let mut rejections = self.hear_rejections(session, &answer, language);
        let chat = &mut session.chat;
        let turn =
            Turn { has_edits: !chat.tree.unreviewed.is_empty(), has_committed: work.has_committed, answer: &answer };
        let mut step = if was_seen { chat.gate.next(watched.standing, turn) } else { Step::Nothing };
        if matches!(step, Step::Check(check) if check.is_deep && !check.is_recheck)
            && !watched
                .change_settings(&self.environment, |settings, project, chat| settings.take_deep(project, chat))?
        {
            step = chat.gate.next(Standing { is_deep: false, ..watched.standing }, turn);
        }
        let was_deep = chat.gate.is_in_deep_review() || matches!(step, Step::Check(check) if check.is_deep);

        let (mut verdict, mut outcome, summary) = match step {
            Step::Check(check) => {
                chat.gate.count_check();
                self.save_chat(session).await?;
                let checked = self.check(session, occasion, check, &work.edits, answer).await;
                if self.is_overtaken(session).await? {
                    return Ok(None);
                }
                match checked {
                    Ok((verdict, outcome, summary)) => (verdict, outcome, Some(summary)),
                    Err(error) => (Verdict::broken(&error.to_string(), language), Outcome::NotReviewed, None),
                }
            }
            Step::Spent => (Verdict::saying(Message::ChecksSpent, language), Outcome::NotReviewed, None),
            Step::Nothing if !rejections.is_empty() => {
                chat.tree.disputed.clear();
                (Verdict::saying(Message::AllRejected, language), Outcome::NotReviewed, None)
            }
            Step::Nothing if !was_seen => {
                (Verdict::saying(Message::StartNotSeen, language), Outcome::NotReviewed, None)
            }
            Step::Nothing => (Verdict { language, ..Verdict::default() }, Outcome::NotReviewed, None),
        };
        if verdict.block.is_none() {
            verdict.remarks.extend(feedback::remarks_on_findings(&self.end_dispute(session), language));
            if was_deep {
                watched
                    .change_settings(&self.environment, |settings, project, chat| settings.end_deep(project, chat))?;
            }
        }
        if matches!(step, Step::Check(_))
            && tell_of_other_trees(&session.chat, &mut verdict)
            && outcome == Outcome::Pass
        {
            (outcome, verdict.outcome) = (Outcome::NotReviewed, Some(Outcome::NotReviewed));
        }
        session.chat.visit(None);
        // The agent goes on working, so edits from here to the next prompt are not the user's.
        session.chat.tree.is_in_turn = verdict.block.is_some() || stop.has_background_work;
        rejections.retain(|remark| !verdict.remarks.contains(remark));
        verdict.remarks.extend(rejections);
        note(session, watched, &mut verdict, outcome, summary);
        Ok(Some(verdict))
    }

    /// Edits whose findings were never settled wait for the next check. Returns those findings.
    fn end_dispute(&self, session: &mut Session) -> Vec<Finding> {
        let trees = session.chat.worktrees.iter_mut().chain([&mut session.chat.tree]);
        for tree in trees.filter(|tree| !tree.disputed.is_empty()) {
            tree.unreviewed = std::mem::take(&mut tree.disputed);
        }
        let open = session.chat.gate.let_go();
        self.settle(session, &open, Fate::LeftOpen);
        open
    }

    /// Moves the findings that the agent rejected out of the open ones, and returns a remark on each.
    fn hear_rejections(&self, session: &mut Session, answer: &str, language: Language) -> Vec<String> {
        let (gate, edits) = (&mut session.chat.gate, &session.chat.tree.unreviewed);
        if gate.open.is_empty() {
            return Vec::new();
        }
        let reasons = rejection::reasons(&gate.open, answer);
        // Whatever the agent says, a finding whose code it has just changed is being fixed.
        let is_being_fixed = |finding: &Finding| {
            let Some((cited, Edit { new, .. })) =
                finding.evidence.as_ref().zip(finding.file.as_ref().and_then(|f| edits.get(f)))
            else {
                return false;
            };
            let text = new.as_ref().and_then(|new| session.library.text(new).ok());
            cited.is_altered_in(text.map_or("", |text| text))
        };
        let heard = std::mem::take(&mut gate.open).into_iter().zip(reasons);
        let heard =
            heard.map(|(open, reason)| Finding { rejection: reason.filter(|_| !is_being_fixed(&open)), ..open });
        let (open, rejected): (Vec<_>, Vec<_>) = heard.partition(|finding| finding.rejection.is_none());
        gate.open = open;
        gate.rejected.extend(rejected.iter().cloned());
        self.settle(session, &rejected, Fate::Rejected);
        feedback::remarks_on_findings(&rejected, language)
    }

    /// Records what became of findings that sent the agent back.
    pub(super) fn settle(&self, session: &Session, findings: &[Finding], fate: Fate) {
        let ids: Vec<String> = findings.iter().map(|finding| finding.id.clone()).collect();
        if let Some(run) = session.chat.open_run.clone().filter(|_| !ids.is_empty()) {
            self.recorder.submit(move |store| store.settle_findings(&run, &ids, fate));
        }
    }
}

/// Whether the host has only moved into a repository that the snapshots already hold.
fn covers(tree: &Tree, watched: &Watched) -> bool {
    let inside = watched.workspace.top.strip_prefix(&tree.top).ok().zip(tree.mark.as_ref());
    inside.is_some_and(|(path, mark)| {
        (mark.is_outside_git() && !watched.workspace.top.join(".git").exists())
            || mark.covers_repository(&(path.to_string_lossy().replace('\\', "/") + "/"))
    })
}

/// Names the worktree that was checked, and any tree whose edits wait. Returns whether there is one of those.
fn tell_of_other_trees(chat: &Chat, verdict: &mut Verdict) -> bool {
    let (language, folder) = (verdict.language, |tree: &Tree| tree.top.display().to_string());
    if chat.is_visiting() {
        let checked = folder(&chat.tree);
        verdict.remarks.push(language.say(Message::InWorktree(&checked)));
        verdict
            .block
            .iter_mut()
            .for_each(|reason| reason.extend(["\n", &Language::En.say(Message::InWorktree(&checked))]));
    }
    let waiting: Vec<_> = chat.worktrees.iter().filter(|tree| !tree.unreviewed.is_empty()).map(folder).collect();
    verdict.remarks.extend(waiting.iter().map(|folder| language.say(Message::Waiting(folder))));
    !waiting.is_empty()
}

/// Says what the snapshots could not cover, and keeps the line for `deliberation council`.
fn note(session: &mut Session, watched: &Watched, verdict: &mut Verdict, outcome: Outcome, summary: Option<Summary>) {
    let (tree, top) = (&session.chat.tree, &watched.workspace.top);
    if *top != tree.top && !covers(tree, watched) && session.chat.worktrees.iter().all(|tree| tree.top != *top) {
        verdict.remarks.push(watched.language.say(Message::NotCovered(&top.display().to_string())));
    }
    if verdict.remarks.is_empty() {
        return;
    }
    if tree.mark.as_ref().is_some_and(|mark| mark.is_outside_git()) {
        verdict.remarks.push(watched.language.say(Message::OutsideGit));
    }
    session.chat.last = Some(LastCheck {
        outcome: outcome.to_string(),
        message: verdict.remarks.join(" "),
        cost: summary.as_ref().map_or(Value::Null, |summary| serde_json::json!(summary.totals.cost)),
        run_id: summary.map(|summary| summary.run_id),
        at: Timestamp::now(),
    });
}
