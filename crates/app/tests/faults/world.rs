//! One user's machine: a home with secrets in it, its seats, and two MCP servers that share its store with the CLI.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use deliberation_testkit::{Home, json, run};

use crate::apis::Apis;
use crate::audit::Write;
use crate::plan::{BUG, Case, SECRET_MARK, Seat, Served};
use crate::server::Server;
use crate::tally::Tally;
use crate::{Options, programs};

/// Short, so that a call to the server that gets killed often says `running`, and is collected by `wait`.
const FRAGILE_LIMIT: &str = "3";

pub struct World {
    pub options: Options,
    pub tally: Arc<Tally>,
    /// Lives through the whole run, so that its memory can be measured.
    pub steady: Server,
    pub fragile: Mutex<Arc<Server>>,
    pub apis: Apis,
    pub calls: AtomicU64,
    in_flight: Mutex<u64>,
    call_ended: Condvar,
    pub most_in_flight: AtomicU64,
    pub acknowledged: Mutex<Vec<Write>>,
    /// The run that everybody annotates.
    pub shared_run: OnceLock<String>,
    pub home: Home,
}

fn secret(name: &str) -> String {
    format!("{SECRET_MARK}{name}4fT8{SECRET_MARK}")
}

impl World {
    pub fn new(options: Options) -> Self {
        let tally = Arc::new(Tally::new());
        let apis = Apis::start(&options, &tally);
        let home = Home::new(std::path::absolute(&options.binary).unwrap()).env("DEPLOY_TOKEN", secret("variable"));
        let home = Seat::all().into_iter().fold(home, |home, seat| home.env(&seat.key_variable(), seat.key()));
        programs::install(&home);
        configure(&home, &apis, options.seat_timeout_ms);
        home.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        home.write(".gitignore", ".env\n");
        home.write(".env", format!("PLAIN={}\n", secret("dotenv")));
        home.write("settings.py", format!("password = \"{}\"\n", secret("file")));
        home.write("pay.py", "def total(items):\n    return sum(items)\n");
        home.git(&["add", "."]);
        home.git(&["commit", "--quiet", "--message=start"]);
        home.run(&["council", "auto", "--global"]).success();
        Self {
            steady: Server::start(&home, "3600", &tally),
            fragile: Mutex::new(Arc::new(Server::start(&home, FRAGILE_LIMIT, &tally))),
            calls: AtomicU64::new(0),
            in_flight: Mutex::new(0),
            call_ended: Condvar::new(),
            most_in_flight: AtomicU64::new(0),
            acknowledged: Mutex::default(),
            shared_run: OnceLock::new(),
            options,
            tally,
            apis,
            home,
        }
    }

    /// Counts a call, and every so often kills a server under the others.
    pub fn during_call<T>(&self, call: impl FnOnce() -> T) -> T {
        let (number, between_kills) = (self.calls.fetch_add(1, Ordering::SeqCst), (self.options.calls / 20).max(25));
        if number % between_kills == between_kills - 1 && !self.options.is_sabotaged {
            let next = Arc::new(Server::start(&self.home, FRAGILE_LIMIT, &self.tally));
            let doomed = std::mem::replace(&mut *self.fragile.lock().unwrap(), next);
            doomed.kill();
            self.tally.count("Interruptions", "servers killed");
        }
        let is_full = |in_flight: &mut u64| *in_flight == self.options.in_flight;
        let mut in_flight = self.call_ended.wait_while(self.in_flight.lock().unwrap(), is_full).unwrap();
        *in_flight += 1;
        self.most_in_flight.fetch_max(*in_flight, Ordering::SeqCst);
        drop(in_flight);
        let result = call();
        *self.in_flight.lock().unwrap() -= 1;
        self.call_ended.notify_one();
        result
    }

    pub fn served(&self, case: Case, seat: Seat) -> Vec<Served> {
        match Seat::APIS.contains(&seat) {
            true => self.apis.served(case, seat),
            false => programs::served(&self.home, case, seat),
        }
    }

    /// Secrets that are known by their shape, by the name beside them, and by their value.
    pub fn secrets(&self) -> String {
        let (token, key) = (secret("0123456789abcdefghij"), Seat::Chat.key());
        let unknowable = if self.options.is_sabotaged { SECRET_MARK } else { "" };
        format!("ghp_{token} and password = \"{}\" and {} and {key} {unknowable}", secret("named"), secret("variable"))
    }

    /// A copy of the project for one case alone.
    pub fn repository(&self, case: Case) -> PathBuf {
        let folder = self.home.project.with_file_name(format!("repositories/{}", case.number));
        std::fs::create_dir_all(&folder).unwrap();
        run(self.home.program("cp").arg("-R").arg(&self.home.project).arg(&folder), "").success();
        folder.join("project")
    }

    pub fn edit(&self, case: Case, repository: &std::path::Path) {
        let code = format!("# {}\n# {}\ndef total(items):\n    {BUG}\n", case.tag(), self.secrets());
        self.home.write(repository.join("pay.py"), code);
    }
}

fn configure(home: &Home, apis: &Apis, timeout_ms: u64) {
    let mut models = json!({ "shell": {
        "provider": "command", "command": ["shell-seat"], "askAll": false,
        "apiKeyEnv": Seat::Command.key_variable(), "writable": [programs::folder(home, Seat::Command)],
    } });
    for (seat, api) in &apis.servers {
        let (provider, id) = seat.name().split_once(':').unwrap();
        let is_peer = *seat != Seat::Judge;
        models[id] = json!({
            "provider": provider, "model": format!("{id}/model"), "apiBase": api.base(),
            "apiKeyEnv": seat.key_variable(), "askAll": is_peer, "consensus": is_peer,
        });
    }
    models["b"]["api"] = json!("responses");
    let (on, off) = (json!({ "enabled": true }), json!({ "enabled": false }));
    let reviewers = [Seat::Chat, Seat::Responses, Seat::Messages, Seat::Claude].map(Seat::name);
    home.config(json!({
        "providers": {
            "defaults": { "timeout": timeout_ms }, "claude": on, "openrouter": on, "gemini": off, "grok": off,
        },
        "models": models,
        "consensus": { "arbiter": { "model": "judge" }, "maxRounds": 3 },
        "council": { "reviewers": { "review": reviewers } },
        "debug": on,
    }));
}
