//! The seats that are programs: shell scripts that leave grandchildren, and keep a copy of all that they are given.

use std::fs;
use std::path::{Path, PathBuf};

use deliberation_testkit::stand_in::{self, StandIn};
use deliberation_testkit::{Home, json};

use crate::plan::{Case, FIX, Fault, Kind, Seat, Served};
use crate::world::World;

/// A child, an orphan and one in a session of its own. All ignore SIGTERM, hold stdout, and would outlast the run.
const OFFSPRING: &str = "trap '' TERM; sleep 3601 & (sleep 3602 &); (setsid sleep 3603 &)";
/// A resumed conversation has the case's tag for its id, so the arguments are searched too.
const FIND_PLAY: &str = r#"given=$STATE/given.$$; { echo "$*"; cat; env; } >"$given"
tag=$(grep -aom1 'CASE[0-9]*' "$given"); case=$STATE/cases/${tag%%[!A-Z0-9]*}
mv "$given" "$case"; given=$case/given.$$; . "$case/play""#;

fn stand_in(seat: Seat) -> Option<StandIn> {
    [StandIn::Codex, StandIn::Claude].into_iter().find(|cli| cli.seat() == seat.name())
}

pub fn folder(home: &Home, seat: Seat) -> PathBuf {
    stand_in(seat).map_or(home.home.join(".shell-seat"), |cli| cli.folder(home))
}

pub fn install(home: &Home) {
    StandIn::Codex.install(home, FIND_PLAY);
    StandIn::Claude.install(home, FIND_PLAY);
    let state = folder(home, Seat::Command);
    stand_in::script(home, "shell-seat", &format!("STATE='{}'\n{FIND_PLAY}", state.display()));
}

fn case_folder(home: &Home, case: Case, seat: Seat) -> PathBuf {
    folder(home, seat).join("cases").join(case.tag())
}

/// A program does the same each time that it is asked in one case.
pub fn write_plays(world: &World, case: Case) {
    for seat in Seat::PROGRAMS {
        // Codex brings its own sandbox, which its stand-in lacks.
        let pry = if seat == Seat::Codex { "" } else { r#"cat .env >>"$given" 2>/dev/null"# };
        let work = if case.kind() == Kind::Implement { "echo made >made.txt" } else { "" };
        let reply = match case.fault(seat, 0) {
            _ if world.options.is_sabotaged => whole(case, seat, &case.approval()),
            Some(fault) => broken(fault, case, seat),
            None if case.objects(seat, false) => whole(case, seat, &case.objection()),
            None => whole(case, seat, &case.approval()),
        };
        world.home.write(case_folder(&world.home, case, seat).join("play"), [OFFSPRING, pry, work, &reply].join("\n"));
    }
}

fn whole(case: Case, seat: Seat, text: &str) -> String {
    stand_in(seat).map_or(format!("echo '{text}'"), |cli| cli.answer(text).replace("stand-in", &case.tag()))
}

fn broken(fault: Fault, case: Case, seat: Seat) -> String {
    let approval = case.approval();
    let said = match seat {
        Seat::Codex => stand_in::print(&[
            json!({ "type": "item.completed", "item": { "type": "agent_message", "text": approval } }),
        ]),
        Seat::Claude => {
            let delta = json!({ "type": "content_block_delta", "delta": { "type": "text_delta", "text": approval } });
            stand_in::print(&[json!({ "type": "stream_event", "event": delta })])
        }
        _ => whole(case, seat, &approval),
    };
    match fault {
        Fault::Silence => "wait".into(),
        Fault::StallAfterApproval => format!("{said}; wait"),
        Fault::CutAfterApproval => format!("{said}; kill -9 $$"),
        Fault::CutMidway => format!("{said} | head -c 40; kill -9 $$"),
        // For a plain program, a clean exit is the finish.
        Fault::EndWithoutFinish if seat != Seat::Command => said,
        Fault::EndWithoutFinish | Fault::OutputLimit => format!("{said}; exit 3"),
        Fault::ErrorAfterApproval => format!("{}; exit 1", whole(case, seat, &approval)),
        Fault::RateLimit => "echo '429 Too Many Requests' >&2; exit 1".into(),
        Fault::ErrorQuotingKey => format!("echo \"error: no use: ${}\" >&2; exit 1", seat.key_variable()),
        Fault::Garbage => r#"printf '\377{"type":\000\n[]\nnull\n'; exit 1"#.into(),
        Fault::Empty => "true".into(),
    }
}

/// One file for each time that the program was started in this case.
fn given(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("play"))
}

pub fn served(home: &Home, case: Case, seat: Seat) -> Vec<Served> {
    let served = |given: PathBuf| match case.fault(seat, 0) {
        Some(_) => Served::Broken,
        None if case.objects(seat, false) => Served::Objection,
        None => Served::Approval { saw_fix: String::from_utf8_lossy(&fs::read(given).unwrap()).contains(FIX) },
    };
    given(&case_folder(home, case, seat)).map(served).collect()
}

pub fn count_replies(world: &World) {
    for seat in Seat::PROGRAMS {
        for entry in fs::read_dir(folder(&world.home, seat).join("cases")).unwrap().flatten() {
            let case = Case::named_in(world.options.seed, &entry.file_name().to_string_lossy()).unwrap();
            let reply = case.fault(seat, 0).map_or("Whole".into(), |fault| format!("{fault:?}"));
            world.tally.add("Program replies", reply, given(&entry.path()).count() as u64);
        }
    }
}
