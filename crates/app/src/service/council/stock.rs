//! At a stop: what the turn did, in the chat's own tree and in the worktrees that it has made.

use super::Watched;
use super::chat::{Session, Tree};
use crate::service::{Error, Service};
use crate::workspace::git::common_folder;
use crate::workspace::git::history::Work;
use crate::workspace::git::library::Edits;
use crate::workspace::git::snapshot::Project;

impl Service {
    /// Takes the closing snapshots, and visits the tree that a check would be of. Returns the turn's work there.
    pub(super) async fn take_stock(
        &self,
        session: &mut Session,
        watched: &Watched,
        is_new_turn: bool,
    ) -> Result<Work, Error> {
        let tree = &mut session.chat.tree;
        if tree.mark.is_none() {
            tree.top.clone_from(&watched.workspace.top);
        }
        self.adopt_worktrees(session, is_new_turn).await?;
        let is_waiting = session.chat.gate.is_waiting_for_fixes();
        let disputed = session.chat.worktrees.iter().position(|tree| is_waiting && !tree.disputed.is_empty());
        let own = self.close_tree(session, is_new_turn, is_waiting && disputed.is_none()).await?;
        let (mut works, mut gone) = (Vec::new(), Vec::new());
        for index in 0..session.chat.worktrees.len() {
            session.chat.visit(Some(index));
            if common_folder(&session.chat.tree.top).is_some() {
                works.push((
                    session.chat.tree.top.clone(),
                    self.close_tree(session, false, disputed == Some(index)).await?,
                ));
            } else {
                gone.push(session.chat.tree.top.clone());
            }
            session.chat.visit(None);
            self.take_over_merged(session, index, gone.contains(&session.chat.worktrees[index].top)).await?;
        }

        let chat = &mut session.chat;
        chat.worktrees.retain(|tree| !gone.contains(&tree.top));
        let has_turn = |tree: &Tree| match is_waiting {
            true => !tree.disputed.is_empty(),
            false => !tree.unreviewed.is_empty() && chat.tree.unreviewed.is_empty(),
        };
        chat.visit(chat.worktrees.iter().position(has_turn));
        Ok(works.into_iter().find(|(top, _)| *top == chat.tree.top).map_or(own, |(_, work)| work))
    }

    /// A worktree made during the turn is taken for this chat's, until another chat is at work in it.
    async fn adopt_worktrees(&self, session: &mut Session, is_new_turn: bool) -> Result<(), Error> {
        let (tree, worktrees) = (&session.chat.tree, &mut session.chat.worktrees);
        let Some(start) = tree.arrival.as_ref().filter(|_| is_new_turn).or(tree.mark.as_ref()) else { return Ok(()) };
        for (top, mark) in (Project { environment: &self.environment, top: &tree.top }).worktrees_since(start).await {
            if top != tree.top {
                // One of the same name before it has gone.
                let earlier = worktrees.extract_if(.., |known| known.top == top).next();
                worktrees.push(Tree { top, mark: Some(mark), ..earlier.unwrap_or_default() });
            }
        }
        let Some(since) = worktrees.iter().flat_map(|tree| &tree.mark).map(|mark| mark.taken).min() else {
            return Ok(());
        };
        self.load_texts(session).await?;
        let taken = self.taken_folders(session, since).await?;
        let theirs = session.chat.worktrees.extract_if(.., |tree| taken.contains(&tree.top));
        session.chat.left.extend(theirs.filter(|tree| !tree.unreviewed.is_empty()));
        Ok(())
    }

    /// Adds what has been done in the visited tree to its edits on record.
    async fn close_tree(&self, session: &mut Session, is_new_turn: bool, is_disputed: bool) -> Result<Work, Error> {
        let tree = &mut session.chat.tree;
        let top = tree.top.clone();
        let project = Project { environment: &self.environment, top: &top };
        let now = project.snapshot(tree.arrival.as_ref().or(tree.mark.as_ref()), &mut session.library).await?;
        let before = tree.arrival.take().filter(|_| is_new_turn).or(tree.mark.take());
        let before = before.filter(|before| !before.is_same(&now));
        let mut work = Work::default();
        if before.is_some() || !tree.unreviewed.is_empty() {
            self.load_texts(session).await?;
        }
        let (tree, worktrees, library) = (&mut session.chat.tree, &session.chat.worktrees, &mut session.library);
        if let Some(before) = before {
            work = project.work(&before, &now, library).await?;
            work.edits.retain(|path, _| worktrees.iter().all(|inside| inside.top != top.join(path)));
            let has_unreviewed = !tree.unreviewed.is_empty() || !tree.disputed.is_empty();
            tree.own_stashes
                .extend(project.leave_out_stashed((&before, &now), has_unreviewed, &mut work, library).await?);
            // All worktrees share one list of stashes.
            let own: Vec<String> = worktrees.iter().chain([&*tree]).flat_map(|tree| tree.own_stashes.clone()).collect();
            project.leave_out_unstashed((&before, &now), &own, &mut work.edits, library).await;
        }
        let records: [Option<&mut Edits>; 3] =
            [Some(&mut tree.unreviewed), Some(&mut tree.whole_chat), is_disputed.then_some(&mut tree.disputed)];
        records.into_iter().flatten().for_each(|edits| library.follow(edits, &work.edits));
        project.refresh(&mut tree.unreviewed, &work.edits, &now, library).await?;
        (tree.mark, tree.is_in_turn) = (Some(now), false);
        Ok(work)
    }

    /// What a worktree still owed a check is owed by the chat's own tree, as far as it has arrived there.
    async fn take_over_merged(&self, session: &mut Session, index: usize, is_gone: bool) -> Result<(), Error> {
        let (tree, worktree, library) =
            (&mut session.chat.tree, &mut session.chat.worktrees[index], &mut session.library);
        let project = Project { environment: &self.environment, top: &tree.top };
        let (Some(now), Some(theirs)) = (&tree.mark, &worktree.mark) else { return Ok(()) };
        let is_owed = !worktree.unreviewed.is_empty() || !worktree.disputed.is_empty();
        if !is_owed || !(is_gone || project.has_merged(theirs).await) {
            return Ok(());
        }
        let (unreviewed, disputed) = (std::mem::take(&mut worktree.unreviewed), std::mem::take(&mut worktree.disputed));
        let mut edits: Edits = unreviewed.into_iter().chain(disputed.clone()).collect();
        library.follow(&mut edits, &tree.unreviewed);
        project.refresh(&mut edits, &tree.unreviewed, now, library).await?;
        if !disputed.is_empty() {
            tree.disputed.clone_from(&edits);
        }
        tree.unreviewed = edits;
        Ok(())
    }
}
