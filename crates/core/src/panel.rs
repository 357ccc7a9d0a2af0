//! Which seats exist, and which of them a question goes to.

use crate::seat::Seat;
use crate::spelling;
use crate::vendors::Vendor;

#[derive(Debug, Clone)]
pub struct Roster {
    /// Providers' own seats first, then model records in file order.
    pub members: Vec<Member>,
    pub closed: Vec<Closed>,
    max_fanout: usize,
    any_model: Vec<AnyModel>,
}

#[derive(Debug, Clone)]
pub struct Member {
    pub seat: Seat,
    /// The id of its model record. Only records count against `maxFanout`.
    pub id: Option<String>,
    pub ask_all: bool,
    pub consensus: bool,
    pub experts: Option<Vec<String>>,
}

/// A seat that nothing may be sent to.
#[derive(Debug, Clone)]
pub struct Closed {
    pub name: String,
    pub why: String,
    /// False for a provider that the config never mentions.
    pub is_configured: bool,
}

/// A provider whose models may be named directly, as `<provider>:<slug>`.
#[derive(Debug, Clone)]
struct AnyModel {
    template: Seat,
    /// Keeps a misspelt id, perhaps of a local model, from being sent out as a slug.
    beside_records: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SeatError {
    #[error("The seat `{name}` is disabled: {why}.")]
    Closed { name: String, why: String },
    #[error("There is no seat named `{name}`.{suggestion} `deliberation panel` lists the seats.")]
    Unknown { name: String, suggestion: String },
}

impl Member {
    pub fn new(seat: Seat) -> Self {
        Self { seat, id: None, ask_all: true, consensus: true, experts: None }
    }

    fn serves(&self, expert: Option<&str>) -> bool {
        self.experts.as_ref().is_none_or(|experts| experts.iter().any(|name| Some(name.as_str()) == expert))
    }
}

impl Roster {
    pub(crate) fn new(max_fanout: usize) -> Self {
        Self { members: Vec::new(), closed: Vec::new(), max_fanout, any_model: Vec::new() }
    }

    pub(crate) fn add(&mut self, member: Result<Member, Closed>) {
        match member {
            Ok(member) => self.members.push(member),
            Err(closed) => self.closed.push(closed),
        }
    }

    pub(crate) fn allow_any_model(&mut self, template: Seat, beside_records: bool) {
        self.any_model.push(AnyModel { template, beside_records });
    }

    /// The panel, and the records that `maxFanout` left out of it.
    pub fn ask_panel(&self, expert: Option<&str>) -> (Vec<&Member>, Vec<&Member>) {
        let mut records = 0;
        self.members.iter().filter(|member| member.ask_all && member.serves(expert)).partition(|member| {
            records += usize::from(member.id.is_some());
            member.id.is_none() || records <= self.max_fanout
        })
    }

    pub fn consensus_panel(&self, expert: Option<&str>) -> Vec<&Member> {
        self.members.iter().filter(|member| member.consensus && member.serves(expert)).collect()
    }

    /// By its name or its record's id, whether or not it is on a panel.
    pub fn find(&self, name: &str) -> Result<Seat, SeatError> {
        // A local model that was found without a config keeps that name once it has a record.
        let was_found_as = |Member { seat, .. }: &&Member| {
            matches!(seat.vendor, Vendor::Ollama | Vendor::Local)
                && seat.model.as_ref().is_some_and(|model| format!("{}:{model}", seat.vendor) == name)
        };
        let by_name = self.members.iter().find(|member| member.seat.name == name);
        let by_name = by_name.or(self.members.iter().find(was_found_as));
        if let Some(member) = by_name.or(self.members.iter().find(|member| member.id.as_deref() == Some(name))) {
            return Ok(member.seat.clone());
        }
        let is_named = |closed: &&Closed| closed.name == name || closed.name.split_once(':').unzip().1 == Some(name);
        if let Some(Closed { name, why, .. }) = self.closed.iter().find(is_named).cloned() {
            return Err(SeatError::Closed { name, why });
        }
        self.by_slug(name).ok_or_else(|| {
            let ids = self.members.iter().filter_map(|member| member.id.as_deref());
            let names: Vec<&str> = self.members.iter().map(|member| member.seat.name.as_str()).chain(ids).collect();
            let suggestion = match (spelling::suggestion(name, &names), name.split_once(':')) {
                (near, Some((provider, model))) if near.is_empty() && provider.parse::<Vendor>().is_ok() => {
                    format!(" `deliberation models add {model} --provider {provider}` adds that model to the config.")
                }
                (near, _) => near,
            };
            SeatError::Unknown { name: name.to_owned(), suggestion }
        })
    }

    fn by_slug(&self, name: &str) -> Option<Seat> {
        let (provider, slug) = name.split_once(':')?;
        let open = self.any_model.iter().find(|open| open.template.name == provider)?;
        let ids = self.members.iter().filter_map(|member| member.id.as_deref());
        let may_be_an_id = open.beside_records && !slug.contains('/') && spelling::nearest(slug, ids).is_some();
        let is_slug = slug.starts_with(|c: char| c.is_alphanumeric() || c == '~') && !may_be_an_id;
        is_slug.then(|| Seat { name: name.to_owned(), model: Some(slug.to_owned()), ..open.template.clone() })
    }
}
