//! What a CLI has said so far.

use deliberation_core::conversation::Conversation;
use deliberation_core::outcome::{FailureKind, Phase, Trail, Usage};
use serde_json::Value;

use super::settings::text;
use super::trouble::Trouble;

#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// The message in `text` hit the output limit, and the CLI has the model go on with it.
    pub is_continued: bool,
    /// Set by the CLI's last word on the run.
    pub ending: Option<Result<(), Trouble>>,
    /// The latest problem on the way. It is the cause if the run ends without a last word.
    pub setback: Option<Trouble>,
    /// Whether commands ran, or the first one's complaint if its sandbox never let one.
    pub commands: Option<Result<(), String>>,
    pub phase: Option<Phase>,
    pub model: Option<String>,
    pub conversation: Option<String>,
    pub usage: Option<Usage>,
    /// The CLI's own estimate.
    pub dollars: Option<f64>,
    /// The conversation that is being resumed, as it stood before this turn.
    pub earlier: Option<Conversation>,
    /// The CLI searched the web, and does not tell what it found.
    pub has_searched: bool,
    pub trail: Trail,
}

impl Reply {
    /// Whether the CLI has started a new conversation in place of the one that it was given.
    pub fn has_strayed(&self) -> bool {
        self.earlier.as_ref().zip(self.conversation.as_ref()).is_some_and(|(earlier, id)| earlier.id != *id)
    }

    /// For a CLI whose usage is that of the whole conversation. Less than before means that it began again at zero.
    pub fn discount_earlier_usage(&mut self) {
        let own = self.usage.zip(self.earlier.as_ref().and_then(|earlier| earlier.usage)).and_then(|(all, earlier)| {
            Some(Usage::new(
                all.prompt_tokens.checked_sub(earlier.prompt_tokens)?,
                all.completion_tokens.checked_sub(earlier.completion_tokens)?,
                all.cached_tokens.map(|cached| cached.saturating_sub(earlier.cached_tokens.unwrap_or_default())),
            ))
        });
        self.usage = own.or(self.usage);
    }

    /// As `discount_earlier_usage`, for the cost.
    pub fn discount_earlier_cost(&mut self) {
        let earlier = self.earlier.as_ref().and_then(|earlier| earlier.dollars).unwrap_or_default();
        self.dollars = self.dollars.map(|all| if all > earlier { ((all - earlier) * 1e9).round() / 1e9 } else { all });
    }

    /// With this turn's figures added.
    pub fn conversation_so_far(&self) -> Option<Conversation> {
        let earlier = self.earlier.clone().unwrap_or_default();
        Some(Conversation {
            id: self.conversation.clone()?,
            usage: earlier.usage.into_iter().chain(self.usage).reduce(Usage::plus),
            dollars: earlier.dollars.into_iter().chain(self.dollars).reduce(|earlier, own| earlier + own),
        })
    }

    /// Takes the links in the answer for its sources.
    pub fn cite_links(&mut self) {
        let words = self.text.split(|c: char| c.is_whitespace() || "<>[]\"`".contains(c));
        for word in words.filter_map(|word| Some(&word[word.find("https://").or(word.find("http://"))?..])) {
            let mut link = word.trim_end_matches(['.', ',', ';', ':', '*']);
            for _ in link.matches('(').count()..link.matches(')').count() {
                link = link.rsplit_once(')').map_or(link, |(inside, _)| inside);
            }
            self.trail.cite(link, None);
        }
    }

    /// A fault that was reported earlier stands.
    pub fn finish(&mut self) {
        self.ending.get_or_insert(Ok(()));
    }

    pub fn fail(&mut self, trouble: Trouble) {
        self.ending = Some(Err(trouble));
    }

    pub fn fail_as(&mut self, kind: FailureKind, message: impl Into<String>) {
        self.fail(Trouble::of_kind(kind, message));
    }

    /// A CLI that goes on after a good finish, as OpenCode may after a step, owes another.
    fn go_on(&mut self) {
        self.ending.take_if(|ending| ending.is_ok());
    }

    pub fn write(&mut self, piece: &Value) {
        self.go_on();
        self.text.push_str(piece.as_str().unwrap_or_default());
        self.phase = Some(Phase::Writing);
    }

    /// Drops what the model said on its way to a tool call, which is not its answer.
    pub fn start_over(&mut self) {
        self.go_on();
        self.text.clear();
        self.phase = Some(Phase::Thinking);
    }

    /// Structured output, else the plain answer, else what was streamed.
    pub fn settle(&mut self, structured: &Value, plain: &Value) {
        if !structured.is_null() {
            self.text = structured.to_string();
        } else if let Some(plain) = text(plain) {
            self.text = plain;
        }
    }

    pub fn identify(&mut self, conversation: &Value, model: &Value) {
        self.conversation = text(conversation).or(self.conversation.take());
        self.model = text(model).or(self.model.take());
    }

    /// Adds one request's or one run's figures. Each total is the sum of the fields at these JSON pointers.
    pub fn count(&mut self, figures: &Value, prompt: &[&str], completion: &[&str], cached: &str) {
        let total = |pointers: &[&str]| {
            pointers.iter().filter_map(|pointer| figures.pointer(pointer)?.as_u64()).reduce(u64::saturating_add)
        };
        let (Some(prompt), Some(completion)) = (total(prompt), total(completion)) else { return };
        self.usage = Some(self.usage.unwrap_or_default().plus(Usage::new(prompt, completion, total(&[cached]))));
    }
}
