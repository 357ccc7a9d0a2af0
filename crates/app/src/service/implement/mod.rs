//! The one way to write mode: an agent CLI changes the workspace, or a copy of it, and we report what it really did.

mod watch;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::answer::Answer;
use deliberation_core::change::Change;
use deliberation_core::config::Config;
use deliberation_core::digest::short_digest;
use deliberation_core::experts::Expert;
use deliberation_core::request::{Access, Request, Turn};
use deliberation_core::rest::Rest;
use deliberation_core::seat::{Route, Seat};
use deliberation_core::secrets::Redactor;
use deliberation_providers::disk;
use deliberation_store::{Lifetime, Text, create_private_folder};
use serde::Serialize;
use serde_json::json;

use self::watch::Watch;
use super::ask::Planned;
use super::brief::{Brief, Contents, Question};
use super::dry_run::DryRun;
use super::panel::SeatState;
use super::run::{Caller, Run, Summary, Task};
use super::threads::{Earlier, Sequel};
use super::{Error, Service};
use crate::workspace::Workspace;
use crate::workspace::git::copy::Copy;
use crate::workspace::git::library::Library;
use crate::workspace::git::snapshot::Project;

/// In the state folder, with one folder for each run that left a backup or a patch.
const CHANGES: &str = "changes";
const CHANGES_KEPT: Duration = Duration::from_hours(30 * 24);
const PATCH: &str = "change.patch";
const BACKUP: &str = "before";

pub struct Implement {
    pub question: Question,
    /// `None` for the thread's, else the first that can write.
    pub seat: Option<String>,
    pub sequel: Sequel,
    pub isolate: bool,
}

#[derive(Debug, Serialize)]
pub struct Implemented {
    /// The writer's own account.
    pub result: Answer,
    #[serde(flatten)]
    pub change: Change,
    #[serde(flatten)]
    pub contents: Contents,
    #[serde(flatten)]
    pub summary: Summary,
}

struct Plan {
    config: Arc<Config>,
    brief: Brief,
    task: Planned,
    earlier: Option<Earlier>,
    isolate: bool,
    rests: HashMap<String, Rest>,
}

impl Service {
    pub async fn implement(&self, implement: Implement, caller: &Caller) -> Result<Implemented, Error> {
        let plan = caller.cancel.run_until_cancelled(self.plan(implement)).await.ok_or(Error::Cancelled)??;
        let _lock = if plan.isolate { None } else { Some(self.lock(&plan.brief.setting.workspace).await?) };
        let run = self.start_run(plan.brief.run_plan("implement", &plan.config), plan.rests.clone(), caller);
        let folder = self.changes_of(&run.id);
        let done = match create_private_folder(&folder) {
            Err(error) => Err(Error::Store(error.into())),
            Ok(()) if plan.isolate => self.write_apart(&plan, &run, &folder, caller).await,
            Ok(()) => self.write_in_place(&plan, &run, &folder, caller).await,
        };
        // It stays if it holds a backup or a patch.
        let _ = fs::remove_dir(&folder);
        let (mut result, change) = match done {
            Ok(done) => done,
            Err(error) => {
                run.finish("failed", Vec::new()).await;
                return Err(error);
            }
        };
        change.warnings().into_iter().for_each(|warning| run.warn(warning));
        match (&mut result.error, change.files.is_empty()) {
            (None, true) => run.warn("no file was changed".into()),
            (Some(error), false) => {
                error.retryable = false;
                run.warn("the work did not finish, so the change may be partial".into());
            }
            _ => {}
        }
        let outcome = match result.is_error {
            _ if caller.cancel.is_cancelled() => "cancelled",
            true => "failed",
            false => "implemented",
        };
        let summary = run.finish(outcome, vec![Text::new("change", json!(change).to_string(), Lifetime::Answer)]).await;
        Ok(Implemented { result, change, contents: plan.brief.contents, summary })
    }

    pub async fn implement_dry_run(&self, implement: Implement, caller: &Caller) -> Result<DryRun, Error> {
        let Plan { config, mut brief, task, rests, isolate, .. } = self.plan(implement).await?;
        let place = if isolate { "a copy of " } else { "" };
        let warning =
            format!("{} would change files in {place}{}", task.0.name, brief.setting.workspace.root.display());
        brief.setting.warnings.push(warning);
        Ok(self.describe(&config, brief, &[task], &rests, caller))
    }

    async fn plan(&self, Implement { mut question, seat, sequel, isolate }: Implement) -> Result<Plan, Error> {
        let (config, rests) = (self.config().await?, self.rests().await);
        let mut named = Vec::from_iter(seat);
        let earlier = self.recall(&sequel, &mut question, &mut named, true).await?;
        let setting = self.setting(question.cwd.as_deref(), question.expert.as_deref()).await?;
        self.admit(&setting.workspace.root)?;
        let mut seats = vec![self.writer(&config, &named, &rests)?];
        sequel.seat_model(earlier.as_ref(), &mut seats)?;
        if question.developer_instructions.as_deref().is_none_or(|text| text.trim().is_empty()) {
            question.developer_instructions = Some(Expert::instructions_to_implement(setting.expert.as_ref()));
        }
        let mut brief = self.brief(&config, question, setting, &seats).await?;
        let mut tasks = self.tasks(&brief, seats, &Turn::user(Arc::clone(&brief.prompt)));
        earlier.iter().try_for_each(|earlier| earlier.precede(&mut tasks, &mut brief))?;
        // What the thread has done so far is not in the working tree.
        let isolate = isolate || earlier.as_ref().is_some_and(|earlier| earlier.thread.origin.isolation.is_some());
        Ok(Plan { config, brief, task: tasks.remove(0), earlier, isolate, rests })
    }

    fn admit(&self, root: &Path) -> Result<(), Error> {
        let is_in = |path: &Path| dunce::canonicalize(path).is_ok_and(|path| path.starts_with(root));
        let why = match () {
            () if is_in(&self.environment.home) => "holds your whole home folder",
            () if is_in(&self.environment.state_dir) => "holds our own state folder",
            () if root.iter().any(|name| name == ".git") => "belongs to git",
            () => return Ok(()),
        };
        Err(Error::Argument(format!("A writer cannot work in {}, which {why}.", root.display())))
    }

    fn writer(&self, config: &Config, named: &[String], rests: &HashMap<String, Rest>) -> Result<Seat, Error> {
        let ways = "Name Codex, Claude Code or another agent CLI with `-m` or `provider`";
        if named.is_empty() {
            let is_ready = |seat: &&Seat| {
                matches!(seat.route, Route::Agent { .. })
                    && self.report(seat, rests, None).state == SeatState::Ready
                    && self.is_usable(seat)
            };
            let first = config.roster.members.iter().map(|member| &member.seat).find(is_ready);
            return first.cloned().ok_or_else(|| Error::NoSeats(format!("No seat that can write is ready. {ways}.")));
        }
        let seat = self.choose(config, named, None)?.0.remove(0);
        match seat.route {
            Route::Http { .. } => {
                Err(Error::Argument(format!("`{}` is an API seat, and cannot write. {ways}.", seat.name)))
            }
            _ => Ok(seat),
        }
    }

    /// Two writers in one project would each be shown the other's work as its own.
    async fn lock(&self, workspace: &Workspace) -> Result<File, Error> {
        let name = format!("writer-{}", short_digest(workspace.top.as_os_str().as_encoded_bytes()));
        self.recorder.submit(move |store| store.try_lock(&name)).done().await?.ok_or_else(|| {
            Error::Argument(format!(
                "Another writer is at work in {}. Wait for it, or isolate this one.",
                workspace.top.display()
            ))
        })
    }

    async fn write_in_place(
        &self,
        plan: &Plan,
        run: &Run<'_>,
        folder: &Path,
        caller: &Caller,
    ) -> Result<(Answer, Change), Error> {
        let workspace = &plan.brief.setting.workspace;
        let mut watch = Watch::start(&self.environment, workspace, library(plan)).await?;
        let protected = watch.back_up(folder.join(BACKUP), run).await?;
        let answer = self.call_writer(plan, run, workspace, Access::Write { protected, original: None }, caller).await;
        Ok((answer, watch.finish(&plan.task.1, run).await))
    }

    async fn write_apart(
        &self,
        plan: &Plan,
        run: &Run<'_>,
        folder: &Path,
        caller: &Caller,
    ) -> Result<(Answer, Change), Error> {
        let Workspace { root, top } = &plan.brief.setting.workspace;
        let project = Project { environment: &self.environment, top };
        let origin = plan.earlier.as_ref().and_then(|earlier| earlier.thread.origin.isolation.as_ref());
        let now = project.snapshot(None, &mut library(plan)).await?;
        let copy = Copy::make(project, root, &now, origin.map(|origin| &*origin.folder)).await?;
        if let Some(patch) = origin.map(|origin| self.changes_of(&origin.run).join(PATCH)).filter(|path| path.exists())
        {
            copy.apply(&patch).await?;
        }
        let watch = Watch::start(&self.environment, &copy.workspace, library(plan)).await?;
        let access = Access::Write { protected: Vec::new(), original: Some(root.clone()) };
        let answer = self.call_writer(plan, run, &copy.workspace, access, caller).await;
        let mut change = Change { isolated: true, ..watch.finish(&plan.task.1, run).await };
        let save = |patch: Vec<u8>| {
            let file = (!patch.is_empty()).then(|| folder.join(PATCH));
            file.map(|file| disk::replace(&file, &patch).map(|()| file)).transpose()
        };
        match copy.patch().await.map_err(std::io::Error::other).and_then(save) {
            Ok(file) => change.patch_file = file,
            Err(error) => {
                run.warn(format!("no patch could be made ({error}); the work is in {}", copy.keep().display()))
            }
        }
        Ok((answer, change))
    }

    async fn call_writer(
        &self,
        plan: &Plan,
        run: &Run<'_>,
        place: &Workspace,
        access: Access,
        caller: &Caller,
    ) -> Answer {
        let (seat, request, obstacle) = &plan.task;
        let mut request = Request { workspace: place.root.clone(), access, ..Request::clone(request) };
        if let Some(earlier) = &plan.earlier {
            request.resume = self.take_conversation(earlier, seat, &request).await;
        }
        let task = Task { seat, request: &request, role: "implement", round: 1, obstacle: obstacle.as_ref() };
        run.call(task, &caller.cancel).await
    }

    fn changes_of(&self, run_id: &str) -> PathBuf {
        self.environment.state_dir.join(CHANGES).join(run_id)
    }
}

/// Removes the backups and patches that have had their time. What fails is tried again later.
pub(super) fn expire_changes(state_dir: &Path) {
    for entry in fs::read_dir(state_dir.join(CHANGES)).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|folder| folder.modified()).ok().and_then(|at| at.elapsed().ok());
        if age > Some(CHANGES_KEPT) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Its numbers are not the request's, so that a secret which a placeholder has replaced shows as a change.
fn library(plan: &Plan) -> Library {
    let mut redactor = Redactor::default().salted(&uuid::Uuid::new_v4().to_string());
    redactor.learn(plan.brief.redactor.clone());
    Library::new(redactor)
}
