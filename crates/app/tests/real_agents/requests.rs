//! Images, web search and reply schemas reach the model through each CLI.

use deliberation_testkit::{ModelApi, Reply, Request, Value, json};

use crate::cli::Cli;
use crate::for_each_cli;

/// One pixel.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB\x60\x82";
/// How every PNG begins in base64.
const ENCODED: &str = "iVBORw0KGgo";
const PAGE: &str = "https://example.org/a_(b)";

fn an_image_is_seen_once_in_a_thread(cli: Cli) {
    let api = ModelApi::answering("A dot.");
    let home = cli.point_at(cli.home(), &api, "");
    home.write("my shot, 1.png", PNG);
    let first = cli.ask(&home, "What is it?", &["-f", "my shot, 1.png"]);
    let second =
        cli.ask(&home, "Sure?", &["--continue", first["threadId"].as_str().unwrap_or_else(|| panic!("{first}"))]);
    assert_eq!((&first["notes"], &second["text"]), (&Value::Null, &json!("A dot.")));
    let seen: Vec<_> = api.requests().iter().map(|request| request.all_text().matches(ENCODED).count()).collect();
    assert_eq!(seen, [1, 1]);
}
for_each_cli!(an_image_is_seen_once_in_a_thread: codex Codex, claude Claude, opencode OpenCode);

fn an_image_can_be_opened_where_the_prompt_says(cli: Cli) {
    let api = ModelApi::start(move |request| match request.all_text() {
        text if text.contains(ENCODED) => Reply::text("A dot."),
        text => {
            let named = text.lines().find_map(|line| Some(line.split_once("before you answer: ")?.1));
            named
                .filter(|_| !request.body.to_string().contains("functionResponse"))
                .map_or(Reply::text("Nothing."), |path| cli.read(path.as_ref()))
        }
    });
    let home = cli.point_at(cli.home(), &api, "");
    home.write("shot.png", PNG);
    assert_eq!(cli.ask(&home, "What is it?", &["-f", "shot.png"])["text"], "A dot.");
}
for_each_cli!(an_image_can_be_opened_where_the_prompt_says: gemini Gemini);

fn offers_search(request: &Request) -> bool {
    let tools = request.body["tools"].to_string();
    ["\"web_search\"", "\"WebSearch\"", "\"google_web_search\"", "\"websearch\""]
        .iter()
        .any(|name| tools.contains(name))
}

/// The model's side of one search that finds `PAGE`.
fn search(cli: Cli) -> Vec<Reply> {
    let cited = format!("See [this]({PAGE}).");
    match cli {
        Cli::Codex => {
            let done = |item| json!({ "type": "response.output_item.done", "item": item });
            let action = json!({ "type": "search", "query": "rust" });
            vec![Reply::frames([
                json!({ "type": "response.created", "response": { "id": "one" } }),
                done(json!({ "type": "web_search_call", "id": "ws", "status": "completed", "action": action })),
                done(
                    json!({ "type": "message", "id": "m", "role": "assistant", "content": [{ "type": "output_text", "text": cited }] }),
                ),
                json!({ "type": "response.completed", "response": { "id": "one" } }),
            ])]
        }
        Cli::Claude => {
            let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
            let message =
                json!({ "id": "one", "role": "assistant", "model": cli.model(), "content": [], "usage": usage });
            let page = json!({ "type": "web_search_result", "url": PAGE, "title": "A page" });
            let found = json!({ "type": "web_search_tool_result", "tool_use_id": "ws", "content": [page] });
            let results = Reply::frames([
                json!({ "type": "message_start", "message": message }),
                json!({ "type": "content_block_start", "index": 0, "content_block": found }),
                json!({ "type": "content_block_stop", "index": 0 }),
                json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }),
                json!({ "type": "message_stop" }),
            ]);
            vec![Reply::tool("WebSearch", json!({ "query": "rust" })), results, Reply::text("Found.")]
        }
        _ => vec![
            Reply::tool("google_web_search", json!({ "query": "rust" })),
            Reply::text("Found."),
            Reply::text(cited),
        ],
    }
}

fn only_the_researcher_searches_and_its_sources_are_kept(cli: Cli) {
    let api = ModelApi::sequence([Reply::text("Yes.")].into_iter().chain(search(cli)));
    let home = cli.point_at(cli.home(), &api, "");
    cli.ask(&home, "Is it?", &[]);
    let found = cli.ask(&home, "What is new?", &["-e", "researcher"]);
    assert_eq!(api.requests()[..2].iter().map(|request| offers_search(request)).collect::<Vec<_>>(), [false, true]);
    assert_eq!(found["sources"][0]["url"], PAGE, "{found}");
}
for_each_cli!(only_the_researcher_searches_and_its_sources_are_kept: codex Codex, claude Claude, gemini Gemini);

fn a_reply_schema_is_sent_and_its_answer_read(cli: Cli) {
    let critique = json!({ "ranking": [{ "point": 1, "reason": "THE_REASON", "stance": "dispute" }] });
    let structured = match cli {
        Cli::Claude => Reply::tool("StructuredOutput", critique),
        _ => Reply::text(critique.to_string()),
    };
    let api = ModelApi::sequence([Reply::text("Mine."), structured, Reply::text("Done.")]);
    let other = ModelApi::answering("Theirs.");
    let home = cli.point_at(cli.home(), &api, "");
    home.config(json!({ "providers": { cli.name(): {} }, "models": { "other": other.model("ollama", "acme/one") } }));
    let asked = home.run(&["ask", "--json", "--debate", "-m", "other", "-m", cli.name(), "Is it?"]).json();
    let body = &api.requests()[1].body;
    assert!([&body["tools"], &body["text"]].iter().any(|part| part.to_string().contains("\"stance\"")));
    assert!(asked["debate"].to_string().contains("THE_REASON"), "{asked}");
}
for_each_cli!(a_reply_schema_is_sent_and_its_answer_read: codex Codex, claude Claude);
