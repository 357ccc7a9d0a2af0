//! The machine of someone who follows the manual: the files that its examples name, and scripted seats.

use deliberation_testkit::stand_in::StandIn;
use deliberation_testkit::{Output, Reply, Request, run};

use crate::support::*;

/// Every seat says this in an answer.
pub const ANSWER: &str = "It holds.";
/// One seat objects to a plan that does this with no word on rolling back.
const RISK: &str = "Drop the old table";

pub struct Reader {
    pub home: Home,
    pub api: ModelApi,
}

impl Reader {
    pub fn new() -> Self {
        Self::with_reviews(json!({ "findings": [] }).to_string())
    }

    pub fn with_reviews(review: String) -> Self {
        let api = ModelApi::start(move |request| Reply::text(reply(request, &review)));
        let model = |id: &str, name: &str| {
            json!({
                "id": id, "name": name, "context_length": 400_000, "supported_parameters": ["tools"],
                "pricing": { "prompt": "0.000001", "completion": "0.00001" },
                "architecture": { "input_modalities": ["text", "image"] },
            })
        };
        let catalogue = [model("openai/gpt-5.5", "GPT"), model("qwen/qwen3-coder", "Qwen3 Coder")];
        api.route("/models", Reply::json(200, json!({ "data": catalogue })));
        api.route("/files", Reply::json(200, json!({ "data": [] })));

        let keys = empty_home().env("OPENROUTER_API_KEY", "dummy").env("XAI_API_KEY", "dummy");
        // With the proxy, an example that names a vendor's own address still reaches only the script.
        let home = keys.env("XAI_API_BASE", api.base()).env("HTTPS_PROXY", api.url()).with_git();
        let record = |model: &str| json!({ "provider": "openrouter", "model": model, "consensus": true });
        home.config(json!({
            "providers": { "gemini": { "enabled": false }, "openrouter": { "apiBase": api.base() } },
            "models": { "deepseek": record("deepseek/deepseek-v4-pro"), "kimi": record("moonshotai/kimi-k2") },
            "council": { "reviewers": { "review": ["deepseek"], "accept": ["deepseek"], "deep": ["deepseek", "kimi"] } },
        }));
        let writes = r#"case "$*" in *'"write"'*) echo "// $$" >>src/pay.rs ;; esac"#;
        let answer = StandIn::Codex.answer(&format!("{ANSWER}\nVERDICT: APPROVE"));
        StandIn::Codex.install(&home, &format!("cat >/dev/null\n{writes}\n{answer}"));
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_deliberation"), home.bin.join("deliberation")).unwrap();
        fill_project(&home);
        Self { home, api }
    }

    pub fn shell(&self, line: &str, typed: &str) -> Output {
        run(self.home.program("bash").args(["-eo", "pipefail", "-c", line]), typed)
    }
}

fn reply(request: &Request, review: &str) -> String {
    let asked = request.user_turns().concat();
    if request.system_text().contains("P0:") {
        review.to_owned()
    } else if asked.contains(r#"{"ranking""#) {
        json!({ "ranking": [{ "point": 1, "stance": "agree", "reason": ANSWER }] }).to_string()
    } else if request.model().contains("kimi") && asked.contains(RISK) && !asked.to_lowercase().contains("roll back") {
        "- [ops] There is no way back.\nVERDICT: REQUEST_CHANGES".to_owned()
    } else {
        format!("{ANSWER}\nVERDICT: APPROVE")
    }
}

/// Three commits past `main` and `origin/main`, with staged and unstaged work on top.
fn fill_project(home: &Home) {
    let image = b"\x89PNG\r\n\x1a\n\0";
    for file in ["plan.md", "spec.md", "brief.md", "src/queue/mod.rs", "src/pay.rs"] {
        home.write(file, "Add a rollback.\n");
    }
    for file in ["shot.png", "mock.png"] {
        home.write(file, image);
    }
    let commit = || {
        home.git(&["add", "."]);
        home.git(&["commit", "--message=Work"]);
    };
    commit();
    home.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    home.git(&["switch", "--create", "work"]);
    for step in 1..=3 {
        home.write("src/queue/mod.rs", format!("const STEP: u8 = {step};\n"));
        commit();
    }
    home.write("logo.png", image);
    home.write("src/pay.rs", "let mean = total / n;\n");
    home.git(&["add", "."]);
    home.write("src/queue/mod.rs", "const STEP: u8 = 4;\n");
}
