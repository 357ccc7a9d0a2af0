//! Rows of two figures and a target for their ratio, printed as Markdown.
#![allow(clippy::print_stdout, reason = "the table is this program's result")]

/// How many times larger the large input of a growth row is.
pub const FACTOR: usize = 10;

/// Takes one sample.
pub type Probe<'a> = Box<dyn Fn() -> f64 + 'a>;

pub struct Table<'a> {
    pub title: &'static str,
    pub sides: [&'static str; 2],
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub name: String,
    pub unit: &'static str,
    pub first: Probe<'a>,
    pub second: Option<Probe<'a>>,
    pub target: Target,
}

/// For the second figure divided by the first.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Table<'_> {
    pub fn measure_and_print(&self, samples: usize) {
        if self.rows.is_empty() {
            return;
        }
        let [first, second] = self.sides;
        println!("\n{} (medians of {samples})\n", self.title);
        println!("| Measure | {first} | {second} | Ratio | Target | Result |\n|---|--:|--:|--:|---|---|");
        for row in &self.rows {
            println!("{}", row.measure(samples));
        }
    }
}

impl Row<'_> {
    fn measure(&self, samples: usize) -> String {
        let Self { name, unit, .. } = self;
        // The sides take turns, so that a change in the machine's load falls on both. One pair warms the caches.
        let pairs = (0..=samples).map(|_| ((self.first)(), self.second.as_ref().map(|probe| probe())));
        let (first, second): (Vec<f64>, Vec<Option<f64>>) = pairs.skip(1).unzip();
        let first = median(first);
        let target = match self.target {
            Target::AtLeast(ratio) => format!("at least {ratio}x"),
            Target::AtMost(ratio) => format!("at most {ratio}x"),
        };
        let Some(second) = second.into_iter().collect::<Option<_>>().map(median) else {
            return format!("| {name} | {first:.1} {unit} | | | {target} | no peer |");
        };
        let ratio = second / first;
        let is_met = match self.target {
            Target::AtLeast(least) => ratio >= least,
            Target::AtMost(most) => ratio <= most,
        };
        let result = if is_met { "met" } else { "MISSED" };
        format!("| {name} | {first:.1} {unit} | {second:.1} {unit} | {ratio:.2}x | {target} | {result} |")
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
