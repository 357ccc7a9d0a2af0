//! The tool loop on real servers.

use deliberation_testkit::{Home, Value, json};

use crate::server::Server;
use crate::{EASY, home};

/// The tiny model was never taught to call tools. This template has the Hermes form, which llama.cpp parses, and an
/// example for the model to copy.
const TEMPLATE: &str = r#"{%- if tools %}<|im_start|>system
Tools: <tools>{% for tool in tools %}{{ tool.function.name }} {% endfor %}</tools><|im_end|>
{% endif %}{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{%- if add_generation_prompt %}{% if messages[-1].role == 'tool' %}<|im_start|>user
{{ messages[-1].content.split('\n')[0] }} What is the name of the city?<|im_end|>
{% elif tools %}{% for _ in range(3) %}<|im_start|>assistant
<tool_call>
{"name": "read_file", "arguments": {"path": "city.txt"}}
</tool_call><|im_end|>
<|im_start|>user
{{ messages[-1].content }}<|im_end|>
{% endfor %}{% endif %}<|im_start|>assistant
{% endif %}"#;

fn explore(home: &Home, record: Value, arguments: &[&str]) -> Value {
    home.config(json!({ "models": { "tiny": record }, "explore": { "maxSteps": 1 } }));
    home.run(&[&["ask", "--json", "--explore", "-m", "tiny"], arguments].concat()).json()["results"][0].take()
}

#[test]
#[ignore = "needs llama-server"]
fn in_each_format_the_model_reads_a_file_and_answers_from_it() {
    let home = home();
    home.write("city.txt", "The city is Lisbon.\n");
    let template = home.write("../template.jinja", TEMPLATE);
    let _server = Server::llama_with(&home, &["--chat-template-file", template.to_str().unwrap()]);
    for api in ["chat", "responses", "messages"] {
        let record = json!({ "provider": "local", "model": "tiny", "apiBase": "http://127.0.0.1:8080/v1", "api": api, "maxOutputTokens": 100 });
        let result = explore(&home, record, &["Read city.txt."]);
        assert_eq!(result["opened"], json!(["city.txt"]), "{api}: {result:#}");
        assert!(result["text"].as_str().unwrap().contains("Lisbon"), "{api}: {result:#}");
    }
}

#[test]
#[ignore = "needs ollama"]
fn a_model_with_neither_tools_nor_sight_still_answers() {
    let home = home();
    home.write("shot.png", b"\x89PNG\r\n\x1a\n\0");
    let _server = Server::ollama(&home);
    let record = json!({ "provider": "ollama", "model": "tiny", "temperature": 0, "maxOutputTokens": 20 });
    let result = explore(&home, record, &["-f", "shot.png", "--instructions", "Answer in one word.", EASY]);
    assert_eq!(
        result["notes"],
        json!(["no tool support: got the packet alone", "cannot see images: got the text alone"]),
        "{result:#}"
    );
    assert!(result["status"] != "failed" && result["text"].is_string(), "{result:#}");
}
