//! Nothing outlives its run.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use deliberation_testkit::stand_in::StandIn::{self, Agy, Codex};
use deliberation_testkit::stand_in::{assert_nothing_is_left, processes};
use deliberation_testkit::{Handshake, Home, McpClient, json, wait_until};

use crate::{ask, home};

/// Three that ignore SIGTERM and hold stdout: a child, an orphan, and the child of one in a session of its own.
const OFFSPRING: &str = "trap '' TERM; sleep 601 & (sleep 602 &); (setsid sh -c 'sleep 603 & wait' &)";

fn stubborn(cli: StandIn) -> Home {
    let home = home();
    cli.install(&home, &format!("{OFFSPRING}; wait"));
    home
}

fn start_call(home: &Home, server: &mut McpClient, cli: StandIn) -> u64 {
    let id = server.start_call("ask-one", json!({ "provider": cli.seat(), "prompt": "Is it?" }));
    wait_until("the offspring run", || processes(home).iter().filter(|line| line.starts_with("sleep 60")).count() == 3);
    id
}

#[test]
fn f40_offspring_that_hold_stdout_neither_delay_the_answer_nor_survive_it() {
    for cli in StandIn::ALL {
        let home = home();
        cli.install(&home, &format!("{OFFSPRING}; {}", cli.answer("Yes.")));
        assert_eq!(ask(&home, cli.seat())["text"], "Yes.");
        assert_nothing_is_left(&home);
    }
}

#[test]
fn a_cli_that_lingers_after_its_answer_is_ended_and_the_answer_kept() {
    let home = home();
    Codex.install(&home, &format!("{}; sleep 600", Codex.answer("Yes.")));
    assert_eq!(ask(&home, "codex")["status"], "complete");
    assert_nothing_is_left(&home);
}

#[test]
fn f39_f40_the_timeout_holds() {
    for cli in [Codex, Agy] {
        let home = stubborn(cli);
        home.config(json!({ "providers": { "defaults": { "timeout": 1000 } } }));
        let start = Instant::now();
        assert_eq!(ask(&home, cli.seat())["errorKind"], "timeout");
        assert!(start.elapsed() < Duration::from_secs(20));
        assert_nothing_is_left(&home);
    }
}

#[test]
fn u11_a_cancelled_call_and_a_closed_host_leave_nothing() {
    let home = stubborn(Agy);
    let mut server = home.mcp();
    let id = start_call(&home, &mut server, Agy);
    server.cancel(id);
    assert_nothing_is_left(&home);
    start_call(&home, &mut server, Agy);
    server.close_stdin();
    assert_nothing_is_left(&home);
}

#[test]
fn f39_u11_no_signal_to_us_or_to_our_group_leaves_anything() {
    for (signal, target) in [("TERM", ""), ("INT", "-"), ("KILL", ""), ("KILL", "-")] {
        let home = stubborn(Codex);
        let mut server = McpClient::spawn(home.command(&["mcp"]).process_group(0));
        server.handshake(Handshake::Initialize, "test");
        start_call(&home, &mut server, Codex);
        let kill = format!("kill -{signal} {target}{}", server.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_nothing_is_left(&home);
    }
}

#[test]
fn a_supervisor_that_never_gets_its_orders_removes_the_scratch_folder() {
    let home = home();
    let scratch = home.write(home.tmp.join("scratch/settings.json"), "{}").with_file_name("");
    home.run(&["__supervise", scratch.to_str().unwrap()]);
    assert_nothing_is_left(&home);
}

#[test]
fn calls_still_work_after_our_binary_is_replaced() {
    let home = home();
    Codex.answering(&home, "Yes.");
    let binary = home.bin.join("deliberation");
    // Copied by another process, since a file that this one has open for writing may not start.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_deliberation")).arg(&binary).status().unwrap().success());
    let mut server = McpClient::spawn(home.program(&binary).arg("mcp"));
    server.handshake(Handshake::Initialize, "test");
    fs::remove_file(&binary).unwrap();
    fs::write(&binary, "not a program").unwrap();
    assert_eq!(server.call("ask-gpt", json!({ "prompt": "Is it?" })).json["result"]["text"], "Yes.");
}
