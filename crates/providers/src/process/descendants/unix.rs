use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self as system, Pid, Signal, WaitOptions};

use super::{KILLED, SWEEP_LIMIT};

/// Without a subreaper, orphans are known by this variable, which they inherit.
const MARK: &str = "DELIBERATION_SUPERVISOR";

pub struct Descendants;

impl Descendants {
    /// Leaves our parent's session, so that a signal to its whole group spares the one who cleans up.
    pub fn adopt() -> io::Result<Self> {
        system::setsid()?;
        #[cfg(target_os = "linux")]
        system::set_child_subreaper(Some(system::getpid()))?;
        Ok(Self)
    }

    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        if !cfg!(target_os = "linux") {
            command.env(MARK, std::process::id().to_string());
        }
        command.process_group(0).spawn()
    }

    /// Also reaps the orphans that end meanwhile.
    pub fn wait_for(child: Child) -> u8 {
        loop {
            match system::wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == Pid::from_child(&child) => {
                    let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                    return code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED);
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return KILLED,
            }
        }
    }

    /// The program alone gets the signal: launchers pass it on, and their commands have groups of their own.
    pub fn ask_to_stop(&self, program: u32) -> bool {
        to_pid(program).is_some_and(|program| system::kill_process(program, Signal::TERM).is_ok())
    }

    pub fn kill_all(self, program: u32) {
        if let Some(group) = to_pid(program) {
            let _ = system::kill_process_group(group, Signal::KILL);
        }
        let start = Instant::now();
        while start.elapsed() < SWEEP_LIMIT {
            let survivors = if cfg!(target_os = "linux") { children() } else { marked() };
            let Some(survivors) = survivors else { return };
            for survivor in survivors {
                let _ = system::kill_process_group(survivor, Signal::KILL);
                let _ = system::kill_process(survivor, Signal::KILL);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn to_pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

/// `None` once nothing is left. Killing these makes their own children ours, for the next round.
fn children() -> Option<Vec<Pid>> {
    while system::wait(WaitOptions::NOHANG).ok()?.is_some() {}
    let us = std::process::id().to_string();
    let ours = std::fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| {
        let pid = to_pid(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The line is `pid (name) state parent ...`, and the name may hold anything.
        let parent = stat.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ').nth(2)?;
        (parent == us.as_bytes()).then_some(pid)
    });
    Some(ours.collect())
}

/// `None` once no process carries our mark.
fn marked() -> Option<Vec<Pid>> {
    let show_variables = if cfg!(target_os = "macos") { "-E" } else { "-e" };
    let listing = Command::new("/bin/ps").args(["-Aww", show_variables, "-o", "pid=,command="]).output().ok()?;
    let mark = format!("{MARK}={}", std::process::id());
    let survivors: Vec<Pid> = String::from_utf8_lossy(&listing.stdout)
        .lines()
        .filter(|line| line.split(' ').any(|word| word == mark))
        .filter_map(|line| to_pid(line.split_whitespace().next()?.parse().ok()?))
        .collect();
    (!survivors.is_empty()).then_some(survivors)
}
