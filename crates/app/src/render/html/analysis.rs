//! The page of `analyze`.

use askama::Template;
use deliberation_core::analysis::speed::Trend;
use deliberation_core::analysis::value::SeatValue;
use jiff::Timestamp;

use super::chart::{Axis, clear_of};
use super::tone;
use crate::render::analysis as words;
use crate::service::history::analyze::Analyzed;

/// The style sheet has this many colours, and a chart with more lines cannot be read.
const MOST_PLOTTED: usize = 8;

#[derive(Template)]
#[template(path = "analysis.html")]
struct Page<'a> {
    analyzed: &'a Analyzed,
    value: Chart<Dot<'a>>,
    /// Judged, but with no price to plot.
    unpriced: Vec<&'a str>,
    latency: Chart<Line<'a>>,
}

struct Chart<Mark> {
    x: Axis,
    y: Axis,
    marks: Vec<Mark>,
}

struct Dot<'a> {
    seat: &'a str,
    colour: usize,
    x: f64,
    upheld: f64,
    unique: f64,
    label_y: f64,
}

struct Line<'a> {
    seat: &'a str,
    points: Vec<(f64, f64)>,
}

pub fn page(analyzed: &Analyzed) -> askama::Result<String> {
    let analysis = &analyzed.analysis;
    let trends = &analysis.trends[..analysis.trends.len().min(MOST_PLOTTED)];
    let judged = analysis.seats.iter().filter(|seat| seat.runs > 0).take(MOST_PLOTTED);
    let (priced, unpriced): (Vec<_>, Vec<_>) = judged.partition(|seat| seat.cost.usd.is_some());
    let unpriced = unpriced.into_iter().map(|seat| seat.provider.as_str()).collect();
    super::render(&Page { analyzed, value: value(&priced, trends), unpriced, latency: latency(trends) })
}

fn value<'a>(seats: &[&'a SeatValue], trends: &[Trend]) -> Chart<Dot<'a>> {
    let usd = |seat: &SeatValue| seat.cost.usd.unwrap_or_default() / seat.runs as f64;
    let per_run = |count: usize, seat: &SeatValue| count as f64 / seat.runs as f64;
    let x = Axis::from_zero(Axis::ACROSS, seats.iter().map(|seat| usd(seat)), |usd, places| format!("${usd:.places$}"));
    let heights = seats.iter().map(|seat| per_run(seat.upheld, seat));
    let y = Axis::from_zero(Axis::UP, heights, |count, places| format!("{count:.places$}"));
    let mut labels = Vec::new();
    let dot = |seat: &&'a SeatValue| {
        let (x, upheld) = (x.place(usd(seat)), y.place(per_run(seat.upheld, seat)));
        Dot {
            seat: &seat.provider,
            colour: trends.iter().position(|trend| trend.seat == seat.provider).unwrap_or(MOST_PLOTTED),
            unique: y.place(per_run(seat.unique_upheld, seat)),
            label_y: clear_of(&mut labels, (x, upheld - 11.0)),
            x,
            upheld,
        }
    };
    Chart { marks: seats.iter().map(dot).collect(), x, y }
}

fn latency(trends: &[Trend]) -> Chart<Line<'_>> {
    let points = || trends.iter().flat_map(|trend| &trend.points);
    let times = || points().map(|(at, _)| *at);
    let (first, last) = (times().min().unwrap_or_default(), times().max().unwrap_or_default());
    let form = if last - first > 3 * 86_400_000 { "%b %-d" } else { "%b %-d %H:%M" };
    let date = |ms: f64| Timestamp::from_millisecond(ms as i64).unwrap_or_default().strftime(form).to_string();
    let x = Axis::new(Axis::ACROSS, (first as f64, last as f64), 3, date);
    let seconds = |ms: u64| ms as f64 / 1000.0;
    let y = Axis::from_zero(Axis::UP, points().map(|(_, ms)| seconds(*ms)), |s, places| format!("{s:.places$} s"));
    let place = |(at, ms): &(i64, u64)| (x.place(*at as f64), y.place(seconds(*ms)));
    let marks = trends.iter().map(|trend| Line { seat: &trend.seat, points: trend.points.iter().map(place).collect() });
    Chart { marks: marks.collect(), x, y }
}
