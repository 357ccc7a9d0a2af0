//! Every command and tool, on a small input and on four large ones. Each large one is also tried at a tenth.
#![allow(clippy::print_stdout, reason = "the table is this program's result")]

mod scene;
mod work;

use self::scene::{Input, Scene};
use self::work::{Cost, Work};
use crate::subject::Subject;
use crate::table::{FACTOR, median};

pub fn measure_and_print(ours: &Subject, wanted: &str, samples: usize) {
    let is_wanted =
        |input: &Input, work: &Work| format!("large {} {}", input.name(), work.name()).to_lowercase().contains(wanted);
    let works = work::all();
    let mut rows: Vec<_> = works.iter().map(|work| vec![work.name()]).collect();
    let mut inputs = Input::ALL.to_vec();
    inputs.retain(|input| works.iter().any(|work| is_wanted(input, work)));
    if inputs.is_empty() {
        return;
    }
    for &input in &inputs {
        let whole = Scene::new(ours, input, 1);
        let tenth = (input != Input::Small).then(|| Scene::new(ours, input, FACTOR));
        for (work, row) in works.iter().zip(&mut rows).filter(|(work, _)| is_wanted(&input, work)) {
            let typical = |scene| typical(work, scene, samples);
            row.push(cell(&typical(&whole), tenth.as_ref().map(typical)));
        }
    }
    println!("\nEvery command and tool (medians of {samples}; in brackets, against a tenth of the input)\n");
    let names: Vec<_> = inputs.iter().map(|input| input.name()).collect();
    println!("| | {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len()));
    rows.iter().filter(|row| row.len() > 1).for_each(|row| println!("| {} |", row.join(" | ")));
}

fn typical(work: &Work, scene: &Scene<'_>, samples: usize) -> Cost {
    let (ms, megabytes): (Vec<_>, Vec<_>) =
        (0..samples).map(|_| work.measure(scene)).map(|cost| (cost.ms, cost.megabytes)).unzip();
    Cost { ms: median(ms), megabytes: megabytes.into_iter().collect::<Option<_>>().map(median) }
}

fn cell(whole: &Cost, tenth: Option<Cost>) -> String {
    let figure = |whole: f64, unit: &str, tenth: Option<f64>| match tenth.map(|tenth| whole / tenth) {
        Some(growth) if growth > FACTOR as f64 => format!("{whole:.0} {unit} ({growth:.1}x, MISSED)"),
        Some(growth) if growth >= 2.0 => format!("{whole:.0} {unit} ({growth:.1}x)"),
        _ => format!("{whole:.0} {unit}"),
    };
    let time = figure(whole.ms, "ms", tenth.as_ref().map(|tenth| tenth.ms));
    match whole.megabytes {
        Some(megabytes) => format!("{time}, {}", figure(megabytes, "MB", tenth.and_then(|tenth| tenth.megabytes))),
        None => time,
    }
}
