//! What a turn itself did between two snapshots, without what a checkout, pull or rebase brought.

use std::collections::{BTreeSet, HashMap};
use std::time::UNIX_EPOCH;

use deliberation_core::review::skip::Why;

use super::library::{Edit, Edits, Library, Version};
use super::snapshot::{Position, Project, Snapshot};
use super::{Git, GitError, Tree};

pub(super) const MOST_ENTRIES: usize = 2000;
/// How the reflog begins an entry that brings in commits made elsewhere. Anything else is taken for own work.
const FOREIGN: [&str; 8] = ["checkout", "pull", "rebase", "reset", "merge", "commit (merge)", "clone", "Branch"];

#[derive(Default)]
pub struct Work {
    pub edits: Edits,
    pub has_committed: bool,
}

/// Moves of HEAD in a row that are all own work, or all not.
struct Stretch {
    from: Option<String>,
    to: Option<String>,
    is_own: bool,
}

struct Entry<'a> {
    commit: &'a str,
    second: u64,
    subject: &'a str,
}

impl Project<'_> {
    pub async fn work(self, before: &Snapshot, after: &Snapshot, library: &mut Library) -> Result<Work, GitError> {
        let start = before.taken.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        let (mut before, mut work) = (before.clone(), Work::default());
        let mut paths: BTreeSet<String> = before.dirty.keys().chain(after.dirty.keys()).cloned().collect();
        let mut histories = Vec::new();
        for (prefix, now) in &after.repositories {
            let (git, then) = (self.git(prefix), before.repositories.get(prefix));
            if then == Some(now) {
                continue;
            }
            let stretches = git.stretches(then, now, start).await;
            let head = stretches.first().map_or(&now.head, |first| &first.from).clone();
            before.repositories.entry(prefix.clone()).or_insert(Position { head, bookmark: Vec::new() });
            for Stretch { from, to, .. } in stretches.iter().filter(|stretch| stretch.is_own) {
                paths.extend(git.changed(from.as_deref(), Tree::Commit(to.as_deref())).await?);
                work.has_committed = true;
            }
            histories.push((prefix, git, stretches));
        }
        // A repository that has gone takes its commits along, so nothing can be read from it.
        before.repositories.retain(|prefix, _| after.repositories.contains_key(prefix));

        paths.retain(|path| {
            !before.dirty.get(path).is_some_and(|was| was.is_opaque_and_untouched(&self.top.join(path)))
        });
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let (old, new) = (self.read(&before, &paths, library).await?, self.read(after, &paths, library).await?);
        let (mut bases, mut left_behind) = (old.clone(), Edits::new());
        for (prefix, git, stretches) in &histories {
            let is_inside = |path: &&str| after.repository_of(path).is_some_and(|(own, _)| own == *prefix);
            let inside: Vec<&str> = paths.iter().copied().filter(is_inside).collect();
            for (index, stretch) in stretches.iter().enumerate().filter(|(_, stretch)| !stretch.is_own) {
                let from = git.read(Tree::Commit(stretch.from.as_deref()), &inside, library).await?;
                let to = git.read(Tree::Commit(stretch.to.as_deref()), &inside, library).await?;
                let leaves_own_work = stretches[..index].last().is_some_and(|own| own.is_own && own.to == stretch.from)
                    && git.is_kept(stretch.from.as_deref()).await;
                for path in inside.iter().filter(|path| from.get(**path) != to.get(**path)) {
                    let (base, theirs) = (bases.remove(*path), edit(&from, &to, path));
                    if leaves_own_work && base != theirs.old {
                        left_behind.insert((*path).to_owned(), Edit { old: base.clone(), new: theirs.old.clone() });
                    }
                    // A file that the turn made is new, wherever else it has been since.
                    let base =
                        if base.is_none() && theirs.old.is_some() { None } else { library.replay(&theirs, base) };
                    bases.extend(base.map(|base| ((*path).to_owned(), base)));
                }
            }
        }
        for path in paths {
            let mut own = edit(&bases, &new, path);
            if own.old == own.new || old.get(path) == new.get(path) {
                // Committed on a branch that the turn then left.
                work.edits.extend(left_behind.remove_entry(path));
                continue;
            }
            if (own.new.is_none() && self.top.join(path).is_file()) || (own.old.is_none() && before.withholds(path)) {
                own.new = Some(Version::Opaque(Why::Ignored, String::new()));
            }
            work.edits.insert(path.to_owned(), own);
        }
        Ok(work)
    }

    /// Brings earlier edits up to `now`, in case someone else has changed or undone them since.
    pub async fn refresh(
        self,
        edits: &mut Edits,
        except: &Edits,
        now: &Snapshot,
        library: &mut Library,
    ) -> Result<(), GitError> {
        let paths: Vec<&str> = edits.keys().filter(|path| !except.contains_key(*path)).map(String::as_str).collect();
        let current = self.read(now, &paths, library).await?;
        let unchanged = paths.into_iter().map(|path| (path.to_owned(), edit(&current, &current, path))).collect();
        library.follow(edits, &unchanged);
        Ok(())
    }
}

pub(super) fn edit(old: &HashMap<String, Version>, new: &HashMap<String, Version>, path: &str) -> Edit {
    Edit { old: old.get(path).cloned(), new: new.get(path).cloned() }
}

impl Git<'_> {
    /// The latest moves of HEAD, newest first. There are none before the first commit, or where no log is kept.
    pub(super) async fn reflog(&self, most: usize) -> Vec<String> {
        let most = format!("--max-count={most}");
        let log = self.text(&["log", "-g", "--date=unix", "--format=%H %gd %gs", &most, "HEAD", "--"]).await;
        log.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Oldest first. `then` is `None` for a repository that has appeared since the second `start`.
    async fn stretches(&self, then: Option<&Position>, now: &Position, start: u64) -> Vec<Stretch> {
        let log = self.reflog(MOST_ENTRIES).await;
        let entries: Vec<Entry<'_>> = log.iter().map(|line| Entry::parse(line)).collect();
        let count = match then {
            Some(then) if !then.bookmark.is_empty() => {
                log.windows(then.bookmark.len()).position(|w| w == then.bookmark)
            }
            _ => Some(entries.iter().take_while(|entry| entry.second >= start).count()),
        };
        let count = count.unwrap_or_default();
        let mut head = then.map_or_else(|| entries.get(count).map(|e| e.commit.to_owned()), |then| then.head.clone());
        let mut stretches: Vec<Stretch> = Vec::new();
        // Where the rebase in progress began among the stretches, what it is onto, and whether it stopped for edits.
        let mut rebase = None;
        for Entry { commit, subject, .. } in entries[..count].iter().rev() {
            let step = subject.split(':').next().unwrap_or_default();
            let is_own = !FOREIGN.iter().any(|word| subject.starts_with(word))
                || (subject.starts_with("merge") && self.is_all_new(head.as_deref(), commit, start).await);
            let mut moved = Stretch { from: head, to: Some((*commit).to_owned()), is_own };
            head = moved.to.clone();
            let mut brought = (step == "commit (merge)").then(|| format!("{commit}^2"));
            if step.ends_with("(start)") {
                rebase = Some((stretches.len(), *commit, false));
            } else if let Some((.., has_stopped)) = rebase.as_mut().filter(|_| step.ends_with("(continue)")) {
                *has_stopped = true;
            } else if let Some((first, onto, true)) = rebase.take_if(|_| step.ends_with("(finish)")) {
                moved.from = stretches.drain(first..).next().and_then(|start| start.from);
                brought = Some(onto.to_owned());
            }
            // Where conflicts were resolved by hand, all that the other side did not bring is own work.
            if let Some((ours, theirs)) = moved.from.as_deref().zip(brought) {
                let base = self.text(&["merge-base", ours, &theirs]).await.ok().map(|base| base.trim().to_owned());
                stretches.push(Stretch { from: base, to: Some(theirs), is_own: false });
                moved.is_own = true;
            }
            stretches.push(moved);
        }
        // What the log does not explain is reviewed.
        if head != now.head {
            stretches.push(Stretch { from: head, to: now.head.clone(), is_own: true });
        }
        stretches.dedup_by(|next, last| {
            let goes_on = next.is_own == last.is_own && next.from == last.to;
            if goes_on {
                last.to = next.to.take();
            }
            goes_on
        });
        stretches
    }

    /// Whether a branch or tag still leads to the commit, so that leaving it did not throw it away.
    async fn is_kept(&self, commit: Option<&str>) -> bool {
        let Some(commit) = commit else { return false };
        self.text(&["for-each-ref", "--count=1", "--contains", commit]).await.is_ok_and(|refs| !refs.is_empty())
    }

    /// Whether a merge brought only commits made here during the turn, as a subagent makes them in its worktree.
    async fn is_all_new(&self, from: Option<&str>, to: &str, start: u64) -> bool {
        let Some(from) = from else { return false };
        let range = format!("{from}..{to}");
        let list = ["rev-list", "--no-merges", "--timestamp", &range];
        let (all, local) = (self.text(&list).await, self.text(&[&list[..], &["--not", "--remotes"]].concat()).await);
        let is_new = |line: &str| line.split(' ').next().and_then(|time| time.parse().ok()) > Some(start);
        all.ok().zip(local.ok()).is_some_and(|(all, local)| !all.is_empty() && all == local && all.lines().all(is_new))
    }
}

impl<'a> Entry<'a> {
    /// `<commit> HEAD@{<second>} <subject>`
    fn parse(line: &'a str) -> Self {
        let mut columns = line.splitn(3, ' ');
        let [commit, selector, subject] = [(); 3].map(|()| columns.next().unwrap_or_default());
        let second = selector.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or_default();
        Self { commit, second, subject }
    }
}
