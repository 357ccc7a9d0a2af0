//! The geometry of a chart, in the units of its SVG.

const LEFT: f64 = 56.0;
const RIGHT: f64 = 464.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 240.0;
const LABEL_HEIGHT: f64 = 14.0;

pub struct Tick {
    pub at: f64,
    pub label: String,
}

pub struct Axis {
    from: f64,
    to: f64,
    ends: (f64, f64),
    pub ticks: Vec<Tick>,
}

impl Axis {
    pub const ACROSS: (f64, f64) = (LEFT, RIGHT);
    pub const UP: (f64, f64) = (BOTTOM, TOP);

    /// From zero to a round number above every value. `label` gets a tick's value and the decimals that it needs.
    pub fn from_zero(ends: (f64, f64), values: impl Iterator<Item = f64>, label: fn(f64, usize) -> String) -> Self {
        let most = Some(values.fold(0.0, f64::max)).filter(|most| *most > 0.0).unwrap_or(1.0) * 1.05;
        let power = 10_f64.powf((most / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| step * 5.0 >= most);
        let step = step.unwrap_or(10.0 * power);
        let (steps, decimals) = ((most / step).ceil(), (-step.log10().floor()).max(0.0) as usize);
        Self::new(ends, (0.0, steps * step), steps as u32, |value| label(value, decimals))
    }

    pub fn new(ends: (f64, f64), (from, to): (f64, f64), steps: u32, label: impl Fn(f64) -> String) -> Self {
        let axis = Self { from, to, ends, ticks: Vec::new() };
        let values = (0..=steps).map(|step| from + (to - from) * f64::from(step) / f64::from(steps));
        Self { ticks: values.map(|value| Tick { at: axis.place(value), label: label(value) }).collect(), ..axis }
    }

    pub fn place(&self, value: f64) -> f64 {
        let share = if self.to > self.from { (value - self.from) / (self.to - self.from) } else { 0.5 };
        (self.ends.0 + share * (self.ends.1 - self.ends.0)).round()
    }
}

/// The height for a label at this point that keeps it clear of those in `taken`.
pub fn clear_of(taken: &mut Vec<(f64, f64)>, (x, mut y): (f64, f64)) -> f64 {
    while taken.iter().any(|(at, height)| (at - x).abs() < 130.0 && (height - y).abs() < LABEL_HEIGHT) {
        y -= LABEL_HEIGHT;
    }
    taken.push((x, y));
    y
}
