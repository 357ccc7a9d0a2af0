//! Starts and stops the real servers.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use deliberation_testkit::{Home, real_program, require_isolation, run, wait_until};

/// The usual ports are fixed, so tests take turns.
pub fn take_ports() -> MutexGuard<'static, ()> {
    static PORTS: Mutex<()> = Mutex::new(());
    require_isolation();
    PORTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The tiny model, with a context of 2,048 tokens.
pub struct Server {
    child: Child,
    _ports: MutexGuard<'static, ()>,
}

impl Server {
    pub fn llama(home: &Home) -> Self {
        Self::llama_with(home, &[])
    }

    pub fn llama_with(home: &Home, more_flags: &[&str]) -> Self {
        let mut command = home.program(real_program("llama-server"));
        let flags = "--host 127.0.0.1 --port 8080 --ctx-size 2048 --parallel 1 --threads 1 --temp 0 --jinja --model";
        Self::start(command.args(flags.split(' ')).arg(model()).args(more_flags), 8080, "/health")
    }

    pub fn ollama(home: &Home) -> Self {
        let ollama = || home.program(real_program("ollama"));
        let server = Self::start(ollama().arg("serve").env("OLLAMA_CONTEXT_LENGTH", "2048"), 11434, "/");
        let model = model();
        home.write("Modelfile", format!("FROM \"{}\"\nPARAMETER num_thread 1\n", model.display()));
        run(ollama().args(["create", "tiny"]), "").success();
        server
    }

    fn start(command: &mut Command, port: u16, health: &str) -> Self {
        let _ports = take_ports();
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { child, _ports };
        wait_until("the server is ready", || {
            assert_eq!(server.child.try_wait().unwrap(), None, "{command:?} exited");
            let mut status = [0; 12];
            let asked = TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
                stream.write_all(format!("GET {health} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").as_bytes())?;
                stream.read_exact(&mut status)
            });
            asked.is_ok() && status.ends_with(b"200")
        });
        server
    }
}

impl Drop for Server {
    /// SIGTERM, so that Ollama ends the process that runs its model.
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = Command::new("kill").arg(self.child.id().to_string()).status();
            let _ = self.child.wait();
        }
    }
}

fn model() -> PathBuf {
    let model = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/tiny.gguf");
    model.canonicalize().expect("`scripts/install-tools llama` makes the tiny model")
}
