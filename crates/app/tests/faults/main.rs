//! The seeded fault run: mixed calls through the real binary while seats, callers and the server itself fail.
//! `docs/reliability.md` has the method. Nothing here uses the product's own code.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod apis;
mod approvals;
mod audit;
mod doors;
mod plan;
mod programs;
mod scenarios;
mod server;
mod tally;
mod world;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use deliberation_testkit::{json, wait_until};
use tally::{Oracle, Tally};
use world::World;

#[derive(Clone)]
struct Options {
    binary: PathBuf,
    seed: u64,
    calls: u64,
    in_flight: u64,
    /// What a stall costs. Under a short one, a busy machine turns other faults into timeouts.
    seat_timeout_ms: u64,
    /// Before memory is read. Spare threads end after ten seconds.
    rest: Duration,
    /// Brings about what each oracle looks for, from outside the product.
    is_sabotaged: bool,
}

impl Options {
    fn short() -> Self {
        let binary = std::env::var_os("FAULTS_BINARY").unwrap_or(env!("CARGO_BIN_EXE_deliberation").into()).into();
        Self {
            binary,
            seed: 1,
            calls: 50,
            in_flight: 20,
            seat_timeout_ms: 2500,
            rest: Duration::ZERO,
            is_sabotaged: false,
        }
    }
}

fn run(options: Options) -> std::sync::Arc<Tally> {
    let world = World::new(options);
    let idle = world.steady.memory();
    let next_case = AtomicU64::new(0);
    thread::scope(|scope| {
        // Some callers are always between calls, copying a repository.
        for _ in 0..world.options.in_flight * 2 {
            scope.spawn(|| {
                while world.calls.load(Ordering::SeqCst) < world.options.calls {
                    scenarios::play(&world, next_case.fetch_add(1, Ordering::SeqCst));
                }
            });
        }
    });
    audit::conclude(&world, idle);
    println!("{}", world.tally.report(&world.options));
    world.tally.clone()
}

#[track_caller]
fn assert_sound(tally: &Tally) {
    assert!(Oracle::ALL.iter().all(|oracle| tally.violations(*oracle).is_empty()), "see the report");
    assert!(tally.counted("Checked", "acknowledged writes") > 0, "nothing worked, so nothing was tested");
}

#[test]
fn short_run() {
    assert_sound(&run(Options::short()));
}

#[test]
#[ignore = "takes minutes; scripts/faults runs it"]
fn full_run() {
    let number = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().expect("a number"));
    assert_sound(&run(Options {
        seed: number("FAULTS_SEED", 1),
        calls: number("FAULTS_CALLS", 2000),
        in_flight: number("FAULTS_IN_FLIGHT", 200),
        seat_timeout_ms: 10_000,
        rest: Duration::from_secs(15),
        ..Options::short()
    }));
}

/// The allocator would keep what two hundred calls held, under the little that outlives them.
#[test]
fn memory_goes_back_to_the_system_after_a_burst() {
    let world = World::new(Options { seat_timeout_ms: 100_000, ..Options::short() });
    let idle = world.steady.memory();
    let calls: Vec<_> = (0..200).map(|_| audit::start_endless_call(&world, 100_000)).collect();
    wait_until("the calls take up memory", || world.steady.memory().own > idle.own + 2 * audit::NEAR_IDLE_KIB);
    world.steady.request("tools/call", json!({ "name": "panel" })).1.recv().unwrap();
    calls.iter().for_each(|id| world.steady.notify("notifications/cancelled", json!({ "requestId": id })));
    wait_until("memory is near idle", || world.steady.memory().own < idle.own + audit::NEAR_IDLE_KIB);
}

#[test]
fn every_oracle_finds_a_planted_violation() {
    let tally = run(Options { calls: 30, seat_timeout_ms: 100_000, is_sabotaged: true, ..Options::short() });
    for (oracle, signs) in [
        (Oracle::FalseApproval, &["a broken answer", "consensus", "review", "hook", "over an objection"][..]),
        (Oracle::Leak, &["request", "program", "result", "stderr", "store.sqlite"]),
        (Oracle::Orphan, &["sleep"]),
        (Oracle::LostWrite, &["run", "thread", "note"]),
        (Oracle::Panic, &["signal", "panicked"]),
        (Oracle::Memory, &["above idle"]),
    ] {
        let found = tally.violations(oracle);
        for sign in signs {
            assert!(found.iter().any(|violation| violation.contains(sign)), "{oracle:?} missed `{sign}`");
        }
    }
}
