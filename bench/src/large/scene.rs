//! A user with one thing that is large: the repository, the change, the config or the store.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use deliberation_testkit::stand_in::StandIn;
use deliberation_testkit::{Reply, run};

use crate::history::invent_runs;
use crate::subject::{SEATS, Stage, Subject, source_code};

/// Serves as an answer, a vote and a review.
const APPROVAL: &str = "{\"findings\": []}\n\nVERDICT: APPROVE";
const DIFF_BYTES: usize = 5_000_000;
const FILE_BYTES: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Small,
    Repository,
    Diff,
    Models,
    Calls,
}

impl Input {
    pub const ALL: [Self; 5] = [Self::Small, Self::Repository, Self::Diff, Self::Models, Self::Calls];

    pub fn name(self) -> &'static str {
        ["Small", "Repository", "5 MB diff", "400 models", "100,000 calls"][self as usize]
    }
}

pub struct Scene<'a> {
    pub stage: Stage<'a>,
    /// The uncommitted change, which also serves as the question and the plan.
    pub diff: String,
    /// A recorded `ask` of that question, and the thread of one of its answers.
    pub run: String,
    pub thread: String,
    changed_files: usize,
    edits: Cell<usize>,
}

impl<'a> Scene<'a> {
    /// The large thing is divided by `divisor`.
    pub fn new(ours: &'a Subject, input: Input, divisor: usize) -> Self {
        let size = |of: Input, large: usize, small: usize| if input == of { large / divisor } else { small };
        let mut stage = ours.stage_replying(size(Input::Models, 400, SEATS), Reply::text(APPROVAL), true);
        stage.home = stage.home.with_git();
        if input == Input::Repository {
            copy_repository(&stage, divisor);
        }
        // A line that is rewritten is in the diff twice.
        let changed_files = size(Input::Diff, DIFF_BYTES / FILE_BYTES / 2, 2);
        let (diff, run, thread) = Default::default();
        let mut scene = Self { stage, diff, run, thread, changed_files, edits: Cell::new(0) };
        scene.edit();
        scene.stage.home.git(&["-c", "core.compression=0", "add", "--all", "--force"]);
        scene.stage.home.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message", "start"]);
        scene.edit();
        scene.diff = scene.stage.home.git(&["diff"]).stdout;

        let home = &scene.stage.home;
        StandIn::Codex.install(home, &format!("cat >/dev/null\n{}", StandIn::Codex.answer(APPROVAL)));
        let asked = home.run_with_stdin(&["ask", "--json"], scene.diff.as_str()).success().json();
        let [run, thread] = [&asked["runId"], &asked["results"][0]["threadId"]].map(|id| id.as_str().expect("an id"));
        (scene.run, scene.thread) = (run.to_owned(), thread.to_owned());
        if input == Input::Calls {
            invent_runs(&scene.stage, 100_000 / divisor);
        }
        scene
    }

    /// Rewrites every line of the changed files.
    pub fn edit(&self) {
        let edit = self.edits.replace(self.edits.get() + 1);
        let code = source_code(FILE_BYTES * 7 / 10);
        for n in 0..self.changed_files {
            let text = code.replace('\n', &format!(" //{edit:02}{n:03}\n"));
            self.stage.home.write(format!("changed/file{n}.rs"), text);
        }
    }
}

/// Every `step`th file of the checkout that `REPOSITORY` names, or else of our own.
fn copy_repository(stage: &Stage<'_>, step: usize) {
    let ours = || Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let source = std::env::var_os("REPOSITORY").map_or_else(ours, PathBuf::from);
    let listing = run(stage.home.program("git").arg("-C").arg(&source).args(["ls-files", "-z"]), "").success().stdout;
    for path in listing.split_terminator('\0').step_by(step) {
        // Submodules, and links to folders or to nothing, are left out.
        if let Ok(content) = fs::read(source.join(path)) {
            stage.home.write(path, content);
        }
    }
}
