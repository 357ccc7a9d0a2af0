//! The benchmark. `scripts/bench` starts it, and `docs/benchmarks.md` gives the method.

mod council;
mod decision;
mod growth;
mod history;
mod large;
mod own_cost;
mod search;
mod subject;
mod table;

use subject::Subject;

const SAMPLES: usize = 9;

fn main() {
    deliberation_testkit::require_isolation();
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--smoke");
    let samples = if flags.is_empty() { SAMPLES } else { 1 };
    let wanted = names.join(" ").to_lowercase();

    let ours = Subject::ours();
    let (peer, cli_peer) = (Subject::peer("PEER_CMD"), Subject::peer("CLI_PEER_CMD"));
    let tables =
        [own_cost::table(&ours, peer.as_ref(), cli_peer.as_ref()), growth::table(&ours), search::table(&ours, samples)];
    for mut table in tables.into_iter().chain(council::tables(&ours)).chain(history::tables(&ours)) {
        table.rows.retain(|row| row.name.to_lowercase().contains(&wanted));
        table.measure_and_print(samples);
    }
    large::measure_and_print(&ours, &wanted, samples.min(3));
    decision::measure_and_print(&ours, peer.as_ref(), &wanted, samples.min(5));
}
