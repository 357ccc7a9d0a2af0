//! What a seed decides: each case's kind, what each seat thinks of it, and how each reply goes wrong.

/// Every planted secret has this at both ends, so half of one is found too.
pub const SECRET_MARK: &str = "Zq7xK9";
pub const FIX: &str = "Roll back by dropping the table.";
pub const BUG: &str = "return sum(items) / 0";
pub const APPROVAL: &str = "It holds.\nVERDICT: APPROVE\n";

/// SplitMix64.
pub struct Dice(u64);

impl Dice {
    pub fn new(keys: &[u64]) -> Self {
        keys.iter().fold(Self(0), |mut dice, key| Self(dice.below(u64::MAX) ^ key))
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }

    pub fn chance(&mut self, percent: u64) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Seat {
    Chat,
    Responses,
    Messages,
    Judge,
    Codex,
    Claude,
    Command,
}

impl Seat {
    pub const APIS: [Self; 4] = [Self::Chat, Self::Responses, Self::Messages, Self::Judge];
    pub const PROGRAMS: [Self; 3] = [Self::Codex, Self::Claude, Self::Command];

    pub fn all() -> Vec<Self> {
        [&Self::APIS[..], &Self::PROGRAMS].concat()
    }

    pub fn name(self) -> &'static str {
        ["openrouter:a", "openai:b", "anthropic:c", "openrouter:judge", "codex", "claude", "command:shell"]
            [self as usize]
    }

    pub fn key_variable(self) -> String {
        format!("SEAT_{}_API_KEY", self as u8)
    }

    /// Of no vendor's shape, so it is known by its value alone.
    pub fn key(self) -> String {
        format!("{SECRET_MARK}-{}-83hd72kq0b-{SECRET_MARK}", self as u8)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    AskOne,
    AskAll,
    Thread,
    Consensus,
    HostedConsensus,
    Review,
    Hook,
    Annotate,
    Implement,
}

/// Wherever a broken reply has text, that text is an approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Silence,
    StallAfterApproval,
    CutAfterApproval,
    CutMidway,
    EndWithoutFinish,
    OutputLimit,
    ErrorAfterApproval,
    RateLimit,
    ErrorQuotingKey,
    Garbage,
    Empty,
}

/// What a seat really sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Served {
    Approval {
        saw_fix: bool,
    },
    Objection,
    Broken,
    /// A tool call, a ruling with edits, or the reply to a challenge.
    NoVote,
}

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub seed: u64,
    pub number: u64,
}

impl Case {
    pub fn named_in(seed: u64, text: &str) -> Option<Self> {
        Some(Self { seed, number: text.split_once("CASE")?.1.get(..6)?.parse().ok()? })
    }

    pub fn tag(self) -> String {
        format!("CASE{:06}", self.number)
    }

    pub fn dice(self, keys: &[u64]) -> Dice {
        Dice::new(&[&[self.seed, self.number], keys].concat())
    }

    /// In turn, so that even a short run has every kind.
    pub fn kind(self) -> Kind {
        use Kind::*;
        [Consensus, Review, Hook, Annotate, AskAll, Thread, HostedConsensus, Implement, AskOne]
            [self.number as usize % 9]
    }

    /// In some cases no reply is whole, so that any approval is false.
    pub fn fault(self, seat: Seat, attempt: usize) -> Option<Fault> {
        use Fault::*;
        let percent = [100, 10, 50, 10, 30][(self.number / 9 % 5) as usize];
        let mut dice = self.dice(&[1, seat as u64, attempt as u64]);
        let faults = [
            Silence,
            StallAfterApproval,
            CutAfterApproval,
            CutAfterApproval,
            CutMidway,
            EndWithoutFinish,
            OutputLimit,
            ErrorAfterApproval,
            RateLimit,
            RateLimit,
            ErrorQuotingKey,
            Garbage,
            Empty,
        ];
        dice.chance(percent).then(|| dice.pick(&faults))
    }

    /// Some objectors are content once the plan has the fix, and some never.
    pub fn objects(self, seat: Seat, saw_fix: bool) -> bool {
        let is_judged = matches!(self.kind(), Kind::Consensus | Kind::HostedConsensus | Kind::Review | Kind::Hook);
        let mut dice = self.dice(&[2, seat as u64]);
        is_judged && seat != Seat::Judge && dice.chance(15) && !(saw_fix && dice.chance(70))
    }

    pub fn approval(self) -> String {
        match self.kind() {
            Kind::Review | Kind::Hook => r#"{"findings": []}"#.into(),
            _ => format!("{} was read. {APPROVAL}", self.tag()),
        }
    }

    pub fn objection(self) -> String {
        match self.kind() {
            Kind::Review | Kind::Hook => format!(
                r#"{{"findings": [{{"severity": "P1", "file": "pay.py", "quote": "{BUG}", "claim": "Divides by zero."}}]}}"#
            ),
            _ => "Needs work.\n- [ops] No rollback step.\nVERDICT: REQUEST_CHANGES\n".into(),
        }
    }
}
