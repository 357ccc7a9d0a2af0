//! A workspace before and after a writer.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use deliberation_core::change::{Change, ChangedFile, Status};
use deliberation_core::environment::Environment;
use deliberation_core::request::Request;
use deliberation_core::review::skip::Why;
use deliberation_core::secrets::Redactor;
use deliberation_core::secrets::files::is_secret;
use deliberation_providers::disk::off_thread;

use crate::service::Error;
use crate::service::run::Run;
use crate::workspace::backup::Backup;
use crate::workspace::git::library::{Edit, Edits, LARGEST_TEXT, Library};
use crate::workspace::git::snapshot::{Project, Snapshot};
use crate::workspace::git::{GitError, common_folder};
use crate::workspace::inventory::Inventory;
use crate::workspace::{Workspace, text};

/// Each is a rule of the sandbox.
const MOST_LEFT_OUT: usize = 100;

pub struct Watch<'a> {
    project: Project<'a>,
    workspace: &'a Workspace,
    library: Library,
    before: Snapshot,
    inventory: Inventory,
    backup: Option<(Backup, PathBuf)>,
    /// Whether git holds the content of each file in its index.
    tracked: HashMap<PathBuf, bool>,
}

impl<'a> Watch<'a> {
    pub async fn start(
        environment: &'a Environment,
        workspace: &'a Workspace,
        mut library: Library,
    ) -> Result<Self, Error> {
        let project = Project { environment, top: &workspace.top };
        let before = project.snapshot(None, &mut library).await?;
        let (inventory, tracked) = (inventory(workspace).await, project.tracked(&before).await?);
        Ok(Self { project, workspace, library, before, inventory, backup: None, tracked })
    }

    /// Returns what the writer must not change, since it could not be given back.
    pub async fn back_up(&mut self, folder: PathBuf, run: &Run<'_>) -> Result<Vec<PathBuf>, Error> {
        let tracked = self.tracked.clone();
        let uncommitted = self.before.versions().map(|(path, _)| path.into());
        let files = uncommitted.chain(self.inventory.files.keys().chain(tracked.keys()).cloned()).collect();
        let (workspace, to) = (self.workspace.clone(), folder.clone());
        let backup = off_thread(move || Backup::make(&workspace, files, &tracked, to)).await;
        let mut protected = backup.left_out.clone();
        if protected.len() > MOST_LEFT_OUT {
            off_thread(move || backup.settle()).await;
            let why = "Too much of your uncommitted work could not be backed up. Commit it, or isolate the writer.";
            return Err(Error::Argument(why.into()));
        }
        for path in &protected {
            run.warn(format!("{} could not be backed up, so the writer could only read it", path.display()));
        }
        self.backup = Some((backup, folder));
        // A `.git` file may point to a folder of any name.
        protected.extend(common_folder(&self.workspace.top));
        Ok(protected)
    }

    /// Never fails: if git cannot be asked, the files are still named.
    pub async fn finish(mut self, request: &Request, run: &Run<'_>) -> Change {
        let (now, mut change) = (inventory(self.workspace).await, Change::default());
        let mut overwritten = BTreeSet::new();
        if let Some((backup, folder)) = self.backup.take() {
            overwritten = off_thread(move || backup.settle()).await;
            change.backup = (!overwritten.is_empty()).then_some(folder);
        }
        let (mut edits, after) = match self.edits().await {
            Ok((edits, after)) => (edits, Some(after)),
            Err(error) => {
                run.warn(format!("the diff could not be made: {error}"));
                (Edits::new(), None)
            }
        };
        if let Some(after) = &after {
            let touched = self.inventory.touched(&now).into_iter().cloned().collect();
            self.add_unseen_by_git(&mut edits, touched, after, change.backup.as_deref());
        }
        let sent = request.turns.iter().map(|turn| &*turn.text).chain([&*request.instructions]);
        let placeholders = Redactor::placeholders_in(sent);
        edits.retain(|_, edit| edit.old != edit.new);
        let (texts, skipped) = self.library.changes(&edits);
        texts.iter().for_each(|text| change.add_text(text, &placeholders));

        let mut add = |file: String, status, why| {
            let path = self.workspace.top.join(&file);
            let is_file = path.symlink_metadata().is_ok_and(|file| file.is_file());
            let text = is_file.then(|| text::read_file(&path, LARGEST_TEXT).ok()).flatten();
            let is_there = |placeholder: &&String| text.as_ref().is_some_and(|file| file.text.contains(*placeholder));
            let placeholders = placeholders.iter().filter(is_there).cloned().collect();
            change.files.push(ChangedFile { file, status, lines: None, not_shown: Some(why), placeholders });
        };
        for skipped in skipped {
            let edit = &edits[&skipped.file];
            add(skipped.file, Status::of(edit.old.is_some(), edit.new.is_some()), skipped.why);
        }
        let uncommitted = |snapshot: &Snapshot| snapshot.versions().map(|(path, _)| PathBuf::from(path)).collect();
        let dirty: Option<[BTreeSet<_>; 2]> = after.map(|after| [uncommitted(&self.before), uncommitted(&after)]);
        for path in self.inventory.touched(&now).into_iter().filter(|path| !edits.contains_key(&name(path))) {
            let status = Status::of(self.inventory.files.contains_key(path), now.files.contains_key(path));
            let why = match dirty.as_ref().map(|dirty| dirty.each_ref().map(|paths| paths.contains(path))) {
                _ if is_secret(path) => Why::Secret,
                None => Why::Unreadable,
                Some([before, after]) if before != after || after && overwritten.contains(path) => Why::SameText,
                _ if status != Status::Modified || overwritten.contains(path) => Why::Ignored,
                _ => continue,
            };
            add(name(path), status, why);
        }
        change.files.sort_by(|one, other| one.file.cmp(&other.file));
        change
    }

    /// Git reports no edit to a file that it was told to skip or to assume unchanged. The backup has its old text.
    fn add_unseen_by_git(&mut self, edits: &mut Edits, touched: Vec<PathBuf>, after: &Snapshot, backup: Option<&Path>) {
        let seen: BTreeSet<&String> = self.before.versions().chain(after.versions()).map(|(path, _)| path).collect();
        for path in touched.iter().filter(|path| self.tracked.get(*path) == Some(&false) && !seen.contains(&name(path)))
        {
            let (file, earlier) = (name(path), backup.map(|folder| folder.join(path)));
            let old = earlier.and_then(|earlier| self.library.add_file(&file, &earlier));
            // With no copy kept, a file that was there has not changed.
            if old.is_some() || !self.inventory.files.contains_key(path) {
                let new = self.library.add_file(&file, &self.workspace.top.join(path));
                edits.entry(file).or_insert(Edit { old, new });
            }
        }
    }

    async fn edits(&mut self) -> Result<(Edits, Snapshot), GitError> {
        let after = self.project.snapshot(Some(&self.before), &mut self.library).await?;
        let mut edits = self.project.work(&self.before, &after, &mut self.library).await?.edits;
        // The rest of the project is out of the writer's reach, so a change there is someone else's.
        edits.retain(|path, _| self.workspace.top.join(path).starts_with(&self.workspace.root));
        Ok((edits, after))
    }
}

async fn inventory(workspace: &Workspace) -> Inventory {
    let Workspace { root, top } = workspace.clone();
    off_thread(move || Inventory::of(&top, &root)).await
}

fn name(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
