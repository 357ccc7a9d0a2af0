//! A throwaway user: a home, a project, and an environment with nothing of ours in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Handshake, McpClient, PATIENCE};

/// The four folders are siblings.
pub struct Home {
    pub home: PathBuf,
    /// The working directory of every command.
    pub project: PathBuf,
    pub tmp: PathBuf,
    /// First on `PATH`, before `/usr/bin` and `/bin`.
    pub bin: PathBuf,
    binary: PathBuf,
    variables: BTreeMap<String, OsString>,
    _root: TempDir,
}

impl Home {
    /// In a test, `binary` is `env!("CARGO_BIN_EXE_deliberation")`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let root = tempfile::Builder::new().prefix("deliberation-").tempdir().expect("a temporary folder");
        let [home, project, tmp, bin] = ["home", "project", "tmp", "bin"].map(|name| {
            let folder = root.path().join(name);
            fs::create_dir(&folder).and_then(|()| folder.canonicalize()).expect("a folder in the temporary one")
        });
        let path = std::env::join_paths([&bin, Path::new("/usr/bin"), Path::new("/bin")]).expect("a valid PATH");
        let variables = [("HOME", home.clone().into()), ("TMPDIR", tmp.clone().into()), ("PATH", path)];
        let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { home, project, tmp, bin, binary: binary.into(), variables, _root: root }
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.to_owned(), value.into());
        self
    }

    /// Makes the project a git repository.
    pub fn with_git(self) -> Self {
        self.git(&["init", "--quiet", "--initial-branch=main"]);
        self
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> Output {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        run(self.program("git").args(identity).args(arguments), "").success()
    }

    /// Writes a file, and its folders. A relative path is inside the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
        written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path
    }

    /// Puts a real program on this home's `PATH`; see [`crate::real_program`].
    #[cfg(unix)]
    #[track_caller]
    pub fn link_real_program(&self, name: &str) {
        std::os::unix::fs::symlink(crate::real_program(name), self.bin.join(name)).expect("a link in bin/");
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join(".config/deliberation/config.json")
    }

    pub fn store_file(&self) -> PathBuf {
        self.home.join(".local/state/deliberation/store.sqlite")
    }

    /// Takes JSON or the file's text.
    pub fn config(&self, config: impl ToString) {
        self.write(self.config_file(), config.to_string());
    }

    /// A config whose panel is exactly these model records.
    pub fn config_models(&self, models: Value) {
        let off = json!({ "enabled": false });
        let count = models.as_object().map_or(1, |models| models.len().max(1));
        self.config(json!({
            "version": 1,
            "providers": { "codex": off, "gemini": off, "grok": off, "openrouter": { "enabled": true } },
            "routing": { "maxFanout": count },
            "models": models,
        }));
    }

    /// Any program, as this user would start it in the project.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.project);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_stdin(arguments, "")
    }

    #[track_caller]
    pub fn run_with_stdin(&self, arguments: &[&str], stdin: impl Into<Vec<u8>>) -> Output {
        run(&mut self.command(arguments), stdin)
    }

    /// The MCP server, after an `initialize` handshake.
    #[track_caller]
    pub fn mcp(&self) -> McpClient {
        let mut client = McpClient::spawn(&mut self.command(&["mcp"]));
        client.handshake(Handshake::Initialize, "testkit");
        client
    }
}

#[derive(Debug)]
pub struct Output {
    /// `None` when a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON ({error}): {self:#?}"))
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }
}

/// Runs a command to its end, or kills it and fails when patience runs out.
#[track_caller]
pub fn run(command: &mut Command, stdin: impl Into<Vec<u8>>) -> Output {
    let stdin = stdin.into();
    let start = Instant::now();
    let mut child = spawn_piped(command);
    let mut pipe = child.stdin.take().expect("stdin is piped");
    thread::spawn(move || pipe.write_all(&stdin));
    let streams = [collect(child.stdout.take()), collect(child.stderr.take())];
    let [Ok(stdout), Ok(stderr)] = streams.map(|text| text.recv_timeout(PATIENCE.saturating_sub(start.elapsed())))
    else {
        stop(&mut child);
        panic!("{command:?} did not finish");
    };
    let code = child.wait().expect("the child is ours to wait for").code();
    Output { code, stdout, stderr, elapsed: start.elapsed() }
}

#[track_caller]
pub(crate) fn spawn_piped(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()))
}

pub(crate) fn stop(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

/// Delivers all that a pipe held, once it closes.
pub(crate) fn collect(pipe: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let mut pipe = pipe.expect("the stream is piped");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _: io::Result<usize> = pipe.read_to_end(&mut bytes);
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}
