//! What is looked at once the calls are over: processes, memory, the store, and all that was sent or saved.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deliberation_testkit::stand_in::{processes_by_id, script};
use deliberation_testkit::{json, wait_until};
use rusqlite::Connection;

use crate::doors::{Caller, signal};
use crate::plan::{Case, SECRET_MARK, Seat};
use crate::programs;
use crate::server::Memory;
use crate::tally::Oracle;
use crate::world::World;

/// Room for what a server rightly keeps once it has worked: compiled patterns, SQLite's cache, open connections.
pub const NEAR_IDLE_KIB: u64 = 16 * 1024;
/// Far above the two seconds that are promised, and far below the hour that the stand-ins' offspring would live.
const SETTLING: Duration = Duration::from_secs(30);

/// Something that a reply said was stored.
#[derive(Debug)]
pub enum Write {
    Run(String),
    Thread(String),
    Loop(String),
    Note { run: String, words: String },
    Check(String),
    File(PathBuf),
}

impl World {
    pub fn acknowledge(&self, write: Write) {
        self.tally.count("Checked", "acknowledged writes");
        self.acknowledged.lock().unwrap().push(write);
    }

    /// Waits until nothing is wrong, and returns what still is when time is up.
    fn settle<T>(&self, look: impl Fn() -> T, is_right: impl Fn(&T) -> bool) -> T {
        let start = Instant::now();
        loop {
            let seen = look();
            if is_right(&seen) || self.options.is_sabotaged || start.elapsed() > SETTLING {
                return seen;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

pub fn conclude(world: &World, idle: Memory) {
    world.tally.add("Calls", "made", world.calls.load(Ordering::SeqCst));
    world.tally.add("Calls", "most in flight", world.most_in_flight.load(Ordering::SeqCst));
    if world.options.is_sabotaged {
        sabotage(world);
    }
    // While the servers live, since their end would hide what they had left running.
    memory(world, idle);
    orphans(world);
    world.steady.kill();
    world.fragile.lock().unwrap().kill();
    programs::count_replies(world);
    leaks(world);
    writes(world);
}

fn orphans(world: &World) {
    let servers = [world.steady.pid, world.fragile.lock().unwrap().pid];
    let others = || processes_by_id(&world.home).into_iter().filter(|(pid, _)| !servers.contains(pid)).collect();
    for (pid, command) in world.settle(others, Vec::is_empty) {
        world.tally.violate(Oracle::Orphan, command);
        signal("KILL", pid);
    }
    for folder in fs::read_dir(&world.home.tmp).unwrap().flatten() {
        let is_copy = folder.file_name().to_string_lossy().contains("-copy-");
        world.tally.count("Folders left by kills", if is_copy { "isolated writers' copies" } else { "seats' scratch" });
    }
}

fn memory(world: &World, idle: Memory) {
    std::thread::sleep(world.options.rest);
    let is_near_idle = |now: &Memory| now.own <= idle.own + NEAR_IDLE_KIB;
    let after = world.settle(|| world.steady.memory(), is_near_idle);
    for (when, memory) in [("at start", idle), ("at end", after)] {
        world.tally.add("Server's resident KiB", when, memory.resident);
        world.tally.add("Server's own KiB", when, memory.own);
    }
    world.tally.add("Server's resident KiB", "at peak", after.peak);
    if !is_near_idle(&after) {
        world.tally.violate(Oracle::Memory, format!("the server stays {} KiB above idle", after.own - idle.own));
    }
}

fn files(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> + use<> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    entries.map(|entry| (entry.path().into(), String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into()))
}

/// A seat may get its own key, and nothing else.
fn leaks(world: &World) {
    for (seat, api) in &world.apis.servers {
        for request in api.all_requests() {
            let head = format!("{}?{} {:?}", request.path, request.query, request.headers).replace(&seat.key(), "");
            let place = format!("a request to {}", seat.name());
            world.tally.look_for_secrets(&place, &(head + &String::from_utf8_lossy(&request.raw_body)));
        }
    }
    let own_key = format!("{}={}", Seat::Command.key_variable(), Seat::Command.key());
    for (path, text) in files(&world.home.home).chain(files(&world.home.tmp)) {
        match Seat::PROGRAMS.into_iter().find(|seat| path.starts_with(programs::folder(&world.home, *seat))) {
            Some(Seat::Command) => world.tally.look_for_secrets("the program shell", &text.replace(&own_key, "")),
            Some(seat) => world.tally.look_for_secrets(&format!("the program {}", seat.name()), &text),
            // The copy of the project that an isolated writer works in, left by a kill.
            None if path.starts_with(&world.home.tmp) && path.ends_with("settings.py") => {}
            None => world.tally.look_for_secrets(&path.display().to_string(), &text),
        }
    }
}

fn writes(world: &World) {
    let store = Connection::open(world.home.store_file()).unwrap();
    if world.options.is_sabotaged {
        store.execute_batch("DELETE FROM texts; UPDATE runs SET finished_at = NULL").unwrap();
    }
    let health: String = store.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    if health != "ok" {
        world.tally.violate(Oracle::LostWrite, format!("the store is damaged: {health}"));
    }
    let has = |query: &str, values: &[&String]| {
        store
            .prepare_cached(&format!("SELECT 1 FROM {query}"))
            .unwrap()
            .exists(rusqlite::params_from_iter(values))
            .unwrap()
    };
    for write in world.acknowledged.lock().unwrap().iter() {
        let (what, is_there) = match write {
            Write::Run(id) => ("run", has("runs WHERE id = ? AND finished_at NOT NULL", &[id])),
            Write::Thread(id) => {
                ("thread", has("calls JOIN texts USING (run) WHERE thread_id = ? AND call = calls.seq", &[id]))
            }
            Write::Loop(id) => ("open consensus", has("loops WHERE id = ?", &[id])),
            Write::Note { run, words } => (
                "note",
                has("runs JOIN texts ON run = seq WHERE id = ? AND part = 'note' AND instr(body, ?)", &[run, words]),
            ),
            Write::Check(chat) => ("check", has("chats WHERE id = ? AND last_check NOT NULL", &[chat])),
            Write::File(path) => ("change", fs::read_to_string(path).is_ok_and(|text| text.contains("made"))),
        };
        if !is_there {
            world.tally.violate(Oracle::LostWrite, format!("a {what} is missing: {write:?}"));
        }
    }
}

/// The rest is planted where the seats reply, the secrets are made and the store is read.
fn sabotage(world: &World) {
    let noisy = script(&world.home, "noisy", "sleep 3604 >/dev/null 2>&1 &\necho \"thread 'main' panicked\" >&2");
    world.tally.inspect("a command's stderr", &deliberation_testkit::run(&mut world.home.program(noisy), "").stderr);
    let case = Case { seed: 0, number: 0 };
    let mut caller =
        Caller { world, case, dice: case.dice(&[]), folder: world.home.project.clone(), was_interrupted: false };
    // A word that the command line does not know is quoted in its complaint.
    caller.command(&[SECRET_MARK], String::new(), None);

    let fragile = world.fragile.lock().unwrap().pid;
    signal("USR1", fragile);
    wait_until("the server is dead", || fs::read_to_string(format!("/proc/{fragile}/stat")).unwrap().contains(") Z "));

    start_endless_call(world, 12 << 20);
    wait_until("the seat runs", || {
        processes_by_id(&world.home).values().any(|command| command.starts_with("sleep 3605"))
    });
}

/// It holds its arguments for as long as its seat is silent.
pub fn start_endless_call(world: &World, bytes: usize) -> u64 {
    let tag = Case { seed: 0, number: 999_999 }.tag();
    world.home.write(programs::folder(&world.home, Seat::Command).join("cases").join(&tag).join("play"), "sleep 3605");
    let arguments = json!({ "provider": "shell", "prompt": tag, "ballast": "x".repeat(bytes) });
    world.steady.request("tools/call", json!({ "name": "ask-one", "arguments": arguments })).0
}
