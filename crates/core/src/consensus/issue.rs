//! Issues, rulings on them, and when one stops standing in the way.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Consensus, plan};
use crate::reply::issues::{Category, Objection};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Issue {
    /// Counted from 1.
    pub id: usize,
    /// The peer that raised it; `None` for the arbiter.
    pub peer: Option<usize>,
    pub source: String,
    pub round: u32,
    pub objection: Objection,
    /// False for a note under an approval, and once its author has had a say on the ruling: by making it, or by
    /// voting again.
    pub is_pressed: bool,
    pub ruling: Option<Ruling>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Ruling {
    pub action: Action,
    pub reason: String,
    pub round: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Action {
    Accept,
    Dismiss,
    Defer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    /// No ruling yet, or accepted with the plan unchanged.
    Open,
    /// Dismissed or deferred, and its author has not come round.
    Contested,
    /// The plan was changed for it, but its author has not seen that and no agreement followed.
    Edited,
    Fixed,
    Dismissed,
    Deferred,
}

impl Standing {
    pub fn blocks(self) -> bool {
        matches!(self, Self::Open | Self::Contested | Self::Edited)
    }
}

/// A ruling as an arbiter writes it. It names its issue by `id`, or else by source, category and description.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Decision {
    pub id: serde_json::Value,
    pub source: Option<String>,
    pub category: Option<String>,
    pub description: Option<String>,
    pub action: String,
    pub reason: Option<String>,
}

impl Decision {
    pub fn map_text(self, change: &mut impl FnMut(&str) -> String) -> Self {
        let [description, reason] = [&self.description, &self.reason].map(|text| text.as_deref().map(&mut *change));
        Self { description, reason, ..self }
    }

    /// `3`, `"3"` or `"#3"`.
    fn number(&self) -> Option<usize> {
        self.id.to_string().trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
    }

    fn ruling(&self, round: u32) -> Result<Ruling, String> {
        let action = self.action.trim().parse();
        let action = action.map_err(|_| format!("`{}` is no action: use accept, dismiss or defer", self.action))?;
        let reason = self.reason.as_deref().unwrap_or_default().trim().to_owned();
        if action != Action::Accept && !reason.contains(char::is_alphanumeric) {
            return Err(format!("to {action} an issue, give a reason"));
        }
        Ok(Ruling { action, reason, round })
    }
}

impl Consensus {
    pub(super) fn raise(&mut self, peer: Option<usize>, objection: Objection, is_pressed: bool) -> &mut Issue {
        let source = peer.map_or(&self.arbiter, |index| &self.peers[index]).who.name.clone();
        let (id, round) = (self.issues.len() + 1, self.round());
        self.issues.push_mut(Issue { id, peer, source, round, objection, is_pressed, ruling: None })
    }

    pub(super) fn standing(&self, issue: &Issue) -> Standing {
        let Some(ruling) = &issue.ruling else { return Standing::Open };
        let has_changed_since = |round: u32| plan::differs(&self.plans[round as usize - 1], &self.draft);
        match ruling.action {
            Action::Accept if has_changed_since(issue.round) && has_changed_since(ruling.round) => Standing::Fixed,
            Action::Accept => Standing::Open,
            _ if issue.is_pressed => Standing::Contested,
            Action::Dismiss => Standing::Dismissed,
            Action::Defer => Standing::Deferred,
        }
    }

    pub(super) fn unruled(&self) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(|issue| issue.ruling.is_none())
    }

    pub(super) fn awaits_fix(&self) -> bool {
        self.issues.iter().any(|issue| issue.ruling.is_some() && self.standing(issue) == Standing::Open)
    }

    /// Rules on issues up to the id `shown`, all of which must end up with a ruling. On an error, discard `self`.
    pub(super) fn decide(&mut self, decisions: &[Decision], shown: usize) -> Result<(), String> {
        let round = self.round();
        for decision in decisions {
            let ruling = decision.ruling(round)?;
            let named = self.named_by(decision, shown)?;
            if named.is_empty() {
                let description = decision.description.as_deref().filter(|text| !text.trim().is_empty());
                let description = description.ok_or("a decision needs the `id` of its issue")?;
                let category = decision.category.as_deref().and_then(|name| name.parse::<Category>().ok());
                let objection = Objection { category: category.unwrap_or_default(), description: description.into() };
                self.raise(None, objection, false).ruling = Some(ruling.clone());
            }
            for index in named {
                // What an earlier round fixed is history, and restating its ruling must not reopen it.
                let issue = &self.issues[index];
                let is_past = issue.ruling.as_ref().is_some_and(|earlier| earlier.round < round);
                if !(is_past && self.standing(issue) == Standing::Fixed) {
                    let issue = &mut self.issues[index];
                    issue.is_pressed &= issue.source != self.arbiter.who.name;
                    issue.ruling = Some(ruling.clone());
                }
            }
        }
        let missing: Vec<_> = self.unruled().filter(|issue| issue.id <= shown).map(|i| i.id.to_string()).collect();
        if missing.is_empty() {
            Ok(())
        } else {
            Err(format!("every issue needs a ruling; missing: {}", missing.join(", ")))
        }
    }

    /// Indexes. None at all means that the arbiter is raising an issue of its own.
    fn named_by(&self, decision: &Decision, shown: usize) -> Result<Vec<usize>, String> {
        if let Some(id) = decision.number() {
            return if (1..=shown).contains(&id) { Ok(vec![id - 1]) } else { Err(format!("there is no issue {id}")) };
        }
        let says = |given: &Option<String>, actual: &str| {
            let words = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            given.as_deref().is_some_and(|given| words(given) == words(actual))
        };
        let by_source = |issue: &Issue| says(&decision.source, &issue.source);
        let by_words = |issue: &Issue| says(&decision.description, &issue.objection.description);
        let by_category = |issue: &Issue| says(&decision.category, &issue.objection.category.to_string());
        let find = |matches: &dyn Fn(&Issue) -> bool| -> Vec<usize> {
            let is_current = |issue: &&Issue| issue.round == self.round() || self.standing(issue).blocks();
            self.issues[..shown].iter().filter(is_current).filter(|i| matches(i)).map(|issue| issue.id - 1).collect()
        };
        // A paraphrase is taken only where it can mean one issue.
        let paraphrased = find(&|issue| issue.ruling.is_none() && by_source(issue) && by_category(issue));
        let paraphrased = if paraphrased.len() == 1 { paraphrased } else { Vec::new() };
        let readings = [find(&|issue| by_source(issue) && by_words(issue)), paraphrased, find(&by_words)];
        Ok(readings.into_iter().find(|found| !found.is_empty()).unwrap_or_default())
    }
}
