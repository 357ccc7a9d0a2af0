//! A seat's search against ripgrep's, on a large repository.

use std::cell::LazyCell;
use std::rc::Rc;

use deliberation_testkit::{ModelApi, Reply, json, real_program, run};

use crate::subject::{ANSWER, Subject, milliseconds, source_code};
use crate::table::{Row, Table, Target};

const FILES: usize = 50_000;
const PATTERN: &str = r"fn rare_\w+\(";
const MATCHES: usize = 20;

/// Ours is timed at the API, from the request that is answered with the call to the request that holds its result.
pub fn table(ours: &Subject, samples: usize) -> Table<'_> {
    let files = if samples == 1 { FILES / 100 } else { FILES };
    let home = Rc::new(LazyCell::new(move || {
        let (home, code) = (ours.home().with_git(), source_code(2000));
        for n in 0..files {
            let rare = if n % (files / MATCHES) == 0 { format!("fn rare_{n}() {{}}\n") } else { String::new() };
            home.write(format!("src/area{}/part{}/file{n}.rs", n / 1000, n / 25), code.clone() + &rare);
        }
        home
    }));
    let first = {
        let home = Rc::clone(&home);
        Box::new(move || {
            let output = run(home.program(real_program("rg")).args(["--line-number", PATTERN, "."]), "").success();
            assert_eq!(output.stdout.lines().count(), MATCHES);
            milliseconds(output.elapsed)
        })
    };
    let second = Box::new(move || {
        let api = ModelApi::sequence([Reply::tool("search", json!({ "pattern": PATTERN })), Reply::text(ANSWER)]);
        home.config_models(json!({ "seat": api.model("openrouter", "maker/model") }));
        home.run(&["ask", "--explore", "Where?"]).success();
        let requests = api.requests();
        assert_eq!(requests[1].tool_results()[0].lines().count(), MATCHES);
        milliseconds(requests[1].received - requests[0].received)
    });
    let name = format!("Search of {files} files");
    let rows = vec![Row { name, unit: "ms", first, second: Some(second), target: Target::AtMost(1.5) }];
    Table { title: "Repository tools", sides: ["ripgrep", "Ours"], rows }
}
