//! The files as a seat sees them: those on disk, except where what is under review differs from them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use deliberation_core::review::diff::FileChange;
use ignore::WalkState;
use parking_lot::Mutex;

use super::{Explorer, Ground, Problem, is_under};
use crate::workspace::gate::{Gate, Refusal};
use crate::workspace::git::library::{LARGEST_TEXT, Library};
use crate::workspace::git::scope::After;
use crate::workspace::git::withheld::Withheld;
use crate::workspace::globs::Globs;
use crate::workspace::text;

pub struct Reviewed {
    pub after: After,
    /// The texts that `after` refers to.
    pub texts: HashMap<String, Arc<str>>,
    pub change: Vec<FileChange>,
    /// Kept from reviewers though the gate would pass them, as when the change drops their ignore rule.
    pub withheld: Vec<String>,
}

/// By label. `None` is a file that the reviewed state lacks, or holds as something other than source text.
pub(super) type Overlay = BTreeMap<String, Option<Arc<str>>>;

impl Explorer {
    /// What git withholds, and what the review does.
    pub(super) async fn find_withheld(&self) -> Withheld {
        let mut withheld = self.project().withheld().await;
        let from_review = self.reviewed.iter().flat_map(|reviewed| &reviewed.withheld);
        withheld.ignored.extend(from_review.map(|path| self.ground.workspace.top.join(path)));
        withheld
    }

    /// Left until the first call, since it takes several runs of git.
    pub(super) async fn find_overlay(&self) -> Result<Arc<Overlay>, Problem> {
        let Some(Reviewed { after, texts, .. }) = &self.reviewed else { return Ok(Arc::default()) };
        let mut library = Library { texts: texts.clone(), ..self.library() };
        let project = self.project();
        let paths = project.differing_from(after, &mut library).await?;
        let mut versions =
            project.read_after(after, &paths.iter().map(String::as_str).collect::<Vec<_>>(), &mut library).await?;
        let with_text = |path: String| {
            let text = versions.remove(&path).and_then(|version| library.text(&version).ok().cloned());
            (path, text)
        };
        Ok(Arc::new(paths.into_iter().map(with_text).collect()))
    }
}

pub(super) struct View<'a> {
    ground: &'a Ground,
    overlay: &'a Overlay,
    gate: Gate<'a>,
}

impl<'a> View<'a> {
    pub fn new(ground: &'a Ground, overlay: &'a Overlay) -> Self {
        Self { ground, overlay, gate: ground.gate() }
    }

    pub fn admit(&mut self, named: &str) -> Result<String, Refusal> {
        self.gate.admit_name(Path::new(named))
    }

    /// Masked whole, since a part of a secret is no longer recognised. `label` has been admitted.
    pub fn text(&self, label: &str) -> Result<String, Problem> {
        self.masked_by(label, |text| self.ground.redactor().mask(text).into_owned())
    }

    /// As `text`, but leaves no trace in the numbers that later secrets get.
    pub fn peek(&self, label: &str) -> Result<String, Problem> {
        let mut redactor = self.ground.redactor().clone();
        self.masked_by(label, |text| redactor.mask(text).into_owned())
    }

    fn masked_by(&self, label: &str, mask: impl FnOnce(&str) -> String) -> Result<String, Problem> {
        let path = self.ground.workspace.root.join(label);
        match self.overlay.get(label) {
            Some(Some(text)) => Ok(text.to_string()),
            Some(None) => Err(Problem::Other("the version under review has no such text file")),
            None if path.is_dir() => Err(Problem::Other("it is a folder; use list_files")),
            None if !path.exists() => Err(Refusal::Missing.into()),
            None => Ok(mask(&text::read_file(&path, LARGEST_TEXT)?.text)),
        }
    }

    /// The sorted labels of the files at or under `folder`. Each thread asks a test of its own whether one on disk is
    /// wanted; those that differ from the disk always are.
    pub fn files<T: FnMut(&Path) -> bool + Send>(
        &mut self,
        folder: &str,
        glob: Option<&str>,
        new_test: impl Fn() -> T,
    ) -> Result<Vec<String>, Problem> {
        let glob = glob.map(|glob| Globs::excluding(&[glob.to_owned()])).transpose()?;
        let (root, start) = (&self.ground.workspace.root, self.ground.workspace.root.join(folder));
        let fits = |path: &Path| {
            let is_covered =
                |glob: &Globs| [root, &start].iter().any(|at| path.strip_prefix(at).is_ok_and(|rest| glob.cover(rest)));
            glob.as_ref().is_none_or(is_covered)
        };
        let found = Mutex::new(Vec::new());
        self.gate.walk(&start).run(|| {
            let (mut is_wanted, found, fits) = (new_test(), &found, &fits);
            Box::new(move |entry| {
                let file = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
                if let Some(file) = file.filter(|file| fits(file.path()) && is_wanted(file.path())) {
                    found.lock().push(file.into_path());
                }
                WalkState::Continue
            })
        });
        let found = found.into_inner();
        let mut labels: Vec<String> = found.iter().map(|path| self.gate.label(path)).collect();
        labels.retain(|label| !self.overlay.contains_key(label));
        let held = self.overlay.iter().filter(|(label, text)| text.is_some() && is_under(label, folder));
        let held = held.map(|(label, _)| label).filter(|label| fits(&root.join(label)) && self.admit(label).is_ok());
        labels.extend(held.cloned());
        if labels.is_empty() && !start.exists() {
            return Err(Refusal::Missing.into());
        }
        labels.sort_unstable();
        Ok(labels)
    }
}

impl Ground {
    pub(super) fn gate(&self) -> Gate<'_> {
        Gate::new(&self.workspace, self.withheld.get().expect("it is found before any tool runs"))
    }
}
