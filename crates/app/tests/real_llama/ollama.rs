use deliberation_testkit::json;

use crate::server::Server;
use crate::{EASY, ask, assert_paris, discovered, home, too_long};

#[test]
#[ignore = "needs ollama"]
fn it_is_found_answers_and_never_cuts_a_prompt_silently() {
    let home = home();
    let _server = Server::ollama(&home);
    assert_eq!(discovered(&home), json!([["ollama:tiny:latest", null]]));

    // The model cannot think, so the effort has to be dropped.
    let record = json!({ "provider": "ollama", "model": "tiny", "temperature": 0, "reasoningEffort": "high" });
    home.config_models(json!({ "tiny": record }));
    assert_paris(&ask(&home, EASY));
    home.run(&["doctor"]).success();

    let refused = ask(&home, &too_long());
    assert!(refused["errorKind"] == "too-large" && refused["httpStatus"] == 400, "{refused:#}");

    // Long enough for both guards to run, the second time on a warm cache.
    let fitting = format!("{}\n\n{EASY}", "The weather was considerably pleasanter yesterday. ".repeat(45));
    for _ in 0..2 {
        assert_eq!(ask(&home, &fitting)["status"], "complete");
    }

    std::fs::remove_file(home.config_file()).unwrap();
    assert_eq!(discovered(&home), json!([["ollama:tiny:latest", 2048]]));
}
