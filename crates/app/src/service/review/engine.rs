//! One review from packet to outcome: ask, ground, merge, challenge, decide.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::sync::Arc;

use deliberation_core::answer::Answer;
use deliberation_core::config::{Config, Retention};
use deliberation_core::council::feedback;
use deliberation_core::council::messages::Language;
use deliberation_core::request::{Image, Request, Turn};
use deliberation_core::review::diff::FileChange;
use deliberation_core::review::ground::Ground;
use deliberation_core::review::merge::{self, Heard};
use deliberation_core::review::packet::{Limits, Packet, Subject};
use deliberation_core::review::{Finding, Kind, Review, challenge, decide, reply};
use deliberation_core::secrets::Redactor;
use deliberation_store::{Lifetime, Text};
use futures_util::future::join_all;
use tokio::time::Instant;

use super::Reviewed;
use super::reading::Reading;
use super::reviewers::Reviewers;
use crate::service::brief::Setting;
use crate::service::run::{Caller, Run, RunPlan, Summary, Task};
use crate::service::{Error, Service};
use crate::workspace::Workspace;
use crate::workspace::git::library::Library;
use crate::workspace::git::scope::After;
use crate::workspace::git::snapshot::Project;

/// Reviewers miss more as a diff grows, and parts are reviewed side by side.
const PART_BYTES: usize = 100_000;
/// Acceptance needs the whole picture more than it needs detail.
const ACCEPTANCE_PART_BYTES: usize = 400_000;

pub struct Assignment {
    pub tool: &'static str,
    pub subject: Subject,
    /// Findings that may not block again.
    pub rejected: Vec<Finding>,
    /// The whole project.
    pub workspace: Workspace,
    pub after: After,
    /// Mockups and screenshots, for acceptance.
    pub images: Vec<Image>,
    pub reviewers: Reviewers,
    pub config: Arc<Config>,
    pub most_diff_bytes: usize,
    pub deadline: Option<Instant>,
    /// Of the findings' text in the store.
    pub lifetime: Lifetime,
}

impl Assignment {
    /// Masks the subject, and gives its packet, the request for each part and the number of secrets masked in them.
    pub(super) fn lay_out(&mut self, redactor: &mut Redactor) -> (Packet, Vec<Request>, usize) {
        mask(&mut self.subject, redactor);
        let usual = if self.subject.kind == Kind::Acceptance { ACCEPTANCE_PART_BYTES } else { PART_BYTES };
        // At four bytes a token, this leaves half of the smallest window for the rest and for the reply.
        let windows = self.reviewers.seats.iter().filter_map(|seat| seat.context_tokens);
        let part = windows.map(|tokens| tokens as usize * 2).fold(usual, usize::min);
        let packet = self.subject.packet(Limits { total: self.most_diff_bytes, part });
        let template = Request {
            instructions: self.subject.instructions().into(),
            is_review: true,
            reply_schema: Some(reply::schema(&self.subject)),
            workspace: self.workspace.top.clone(),
            distrusts_workspace: true,
            images: self.images.clone(),
            budget_usd: Some(self.reviewers.budget_usd),
            keep_transcript: self.config.retention != Retention::Never,
            ..Request::default()
        };
        let texts = || packet.parts.iter().map(|part| &part.text);
        let requests = texts().map(|text| Request { turns: vec![Turn::user(Arc::clone(text))], ..template.clone() });
        let (requests, redactions) = (requests.collect(), Redactor::count_in(texts().map(|text| &**text)));
        (packet, requests, redactions)
    }

    fn ground<'a>(&'a self, unchanged: &'a [FileChange]) -> Ground<'a> {
        Ground::new(&self.subject, unchanged, self.workspace.top.to_str().unwrap_or_default())
    }
}

impl Service {
    pub(in crate::service) async fn examine(
        &self,
        mut assignment: Assignment,
        library: &mut Library,
        caller: &Caller,
    ) -> Result<Reviewed, Error> {
        let (packet, mut requests, redactions) = assignment.lay_out(&mut library.redactor);
        let repository = self.reviewers_tools(&assignment, library);
        requests.iter_mut().for_each(|request| request.repository = Some(Arc::clone(&repository)));
        let Assignment { tool, subject, reviewers, config, workspace, .. } = &assignment;
        let setting = Setting { workspace: workspace.clone(), expert: None, warnings: subject.warnings() };
        let sent: String = packet.parts.iter().map(|part| &*part.text).collect();
        let plan = RunPlan {
            tool,
            config,
            setting: &setting,
            redactor: library.redactor.clone(),
            texts: vec![Text::new("prompt", sent, Lifetime::Working)],
            time_limit: assignment.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())),
        };
        let run = self.start_run(plan, reviewers.rests.clone(), caller);
        let role = if subject.recheck.is_some() { "recheck" } else { "review" };
        let calls = requests.iter().enumerate().flat_map(|(part, request)| {
            let (run, task) = (&run, move |seat| Task { seat, request, role, round: 1, obstacle: None });
            reviewers.seats.iter().map(move |seat| async move {
                let answer = run.call(task(seat), &caller.cancel).await;
                Heard { part, reply: reply::read(&answer, &mut |text| run.mask(text)), answer }
            })
        });
        let heard = join_all(calls).await;

        let earlier = assignment.rejected.iter().chain(subject.recheck.iter().flat_map(|recheck| &recheck.open));
        let cited = heard.iter().flat_map(|heard| &heard.reply.reports).filter_map(|report| report.file.as_deref());
        let cited = cited.chain(earlier.filter_map(|finding| finding.file.as_deref()));
        let unchanged = self.cited_files(&assignment, cited.collect(), library).await?;
        let requirements = merge::requirements(&heard);
        let mut findings = {
            let ground = assignment.ground(&unchanged);
            let mut findings = merge::findings(&heard, &requirements, &ground);
            decide::honour_rejections(&mut findings, &assignment.rejected, &ground);
            decide::keep_open(&mut findings, subject, &heard, &ground);
            findings
        };
        merge::rank(&mut findings);
        let challenges = challenge::plan(&findings, &heard);
        let answers = join_all(challenges.iter().map(|challenge| {
            let text = challenge.text(&packet.parts, &findings);
            ask_to_refute(&run, reviewers, &challenge.seat, &requests[challenge.part], text, caller)
        }));
        let answers: Vec<Answer> = answers.await;
        let objections = challenges.iter().zip(&answers);
        let objections: Vec<_> =
            objections.flat_map(|(c, answer)| c.objections(answer, &mut |t| run.mask(t))).collect();
        let cited = objections.iter().filter_map(|objection| objection.file.as_deref());
        let quoted = self.cited_files(&assignment, cited.collect(), library).await?;
        challenge::apply(objections, &mut findings, &assignment.ground(&quoted));

        let mut review = decide::decide(&packet, &heard, &answers, findings, requirements);
        if run.purse.stop().is_some() {
            decide::stop_at_spending_cap(&mut review);
        }
        review.failures.extend(reviewers.missing.iter().cloned());
        let files = subject.files.iter().chain(&unchanged);
        let cited: BTreeSet<_> = review.findings.iter().filter_map(|finding| finding.file.as_ref()).collect();
        let sources =
            files.filter(|file| cited.contains(&file.path)).filter_map(|f| Some((f.path.clone(), f.new.clone()?)));
        let sources = sources.collect();
        let readings = Reading::by_seat(heard.iter().map(|heard| &heard.answer).chain(&answers));
        let message = [
            vec![feedback::headline(&review, Language::En)],
            feedback::remarks_on_gaps(&review, Language::En),
            Reading::remarks(&readings),
        ]
        .concat()
        .join(" ");
        let summary = record(run, &review, assignment.lifetime).await;
        Ok(Reviewed { review, message, readings, redactions, summary, sources })
    }

    /// Files outside the change, as the change leaves them. Secret and ignored ones are never among them.
    async fn cited_files(
        &self,
        assignment: &Assignment,
        cited: BTreeSet<&str>,
        library: &mut Library,
    ) -> Result<Vec<FileChange>, Error> {
        let is_inside = |path: &String| {
            let mut parts = Path::new(path).components();
            (1..4096).contains(&path.len())
                && !path.contains('\0')
                && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        let paths: Vec<String> = {
            let ground = assignment.ground(&[]);
            cited.into_iter().filter(|file| !ground.has_file(file)).map(|f| ground.path(f)).filter(is_inside).collect()
        };
        let project = Project { environment: &self.environment, top: &assignment.workspace.top };
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let versions = project.read_after(&assignment.after, &paths, library).await?;
        let file = |(path, version)| {
            let text = library.text(&version).ok().cloned();
            text.is_some().then(|| FileChange { path, old: text.clone(), new: text, made_executable: None })
        };
        Ok(versions.into_iter().filter_map(file).collect())
    }
}

async fn ask_to_refute(
    run: &Run<'_>,
    reviewers: &Reviewers,
    name: &str,
    first: &Request,
    text: String,
    caller: &Caller,
) -> Answer {
    let seat = reviewers.seats.iter().find(|seat| seat.name == name).expect("refuters are chosen among the reviewers");
    let request = &Request {
        instructions: challenge::INSTRUCTIONS.into(),
        turns: vec![Turn::user(text)],
        reply_schema: Some(challenge::schema()),
        ..first.clone()
    };
    run.call(Task { seat, request, role: "challenge", round: 2, obstacle: None }, &caller.cancel).await
}

async fn record(run: Run<'_>, review: &Review, lifetime: Lifetime) -> Summary {
    let (id, findings) = (run.id.clone(), review.findings.clone());
    run.write(move |store| store.record_findings(&id, &findings));
    let text = Text::new("review", serde_json::to_string(review).unwrap_or_default(), lifetime);
    run.finish(review.outcome.into(), vec![text]).await
}

/// Files were masked as they were read. Masking all together also hides a value that only one text gives away.
fn mask(subject: &mut Subject, redactor: &mut Redactor) {
    let turn = subject.recheck.iter_mut().flat_map(|recheck| &mut recheck.turn);
    let files = subject.files.iter_mut().chain(turn).flat_map(|file| [&mut file.old, &mut file.new]).flatten();
    let attached = subject.guidelines.iter_mut().chain(&mut subject.specs).map(|file| &mut file.text);
    let commands = subject.commands.iter_mut().flatten().flat_map(|command| [&mut command.line, &mut command.output]);
    let mut files: Vec<&mut Arc<str>> = files.collect();
    let mut others: Vec<&mut String> =
        attached.chain(commands).chain(&mut subject.requests).chain(&mut subject.report).collect();
    let texts = files.iter().map(|text| &***text).chain(others.iter().map(|text| text.as_str()));
    let changed = |text| if let Cow::Owned(text) = text { Some(text) } else { None };
    let masked: Vec<Option<String>> = redactor.mask_all(texts).into_iter().map(changed).collect();
    let mut masked = masked.into_iter();
    files.iter_mut().zip(&mut masked).for_each(|(text, new)| new.into_iter().for_each(|new| **text = new.into()));
    others.iter_mut().zip(masked).for_each(|(text, new)| new.into_iter().for_each(|new| **text = new));
}
