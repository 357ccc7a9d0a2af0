//! Edits to hosts' settings, over files in every layout that we could think of.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use deliberation_core::install::document::{Document, Edit, Error, Format, is_same};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn path(keys: &str) -> Vec<String> {
    keys.split('.').map(str::to_owned).collect()
}

fn ours() -> Value {
    json!({ "command": "C:\\Мои программы//#1\\deliberation", "args": ["mcp"], "timeout": 1800 })
}

fn json_edits() -> Vec<Edit> {
    vec![
        Edit::Set(path("servers.deliberation"), ours()),
        Edit::Support(path("version"), json!(1), path("hooks.Stop")),
        Edit::Push(path("hooks.Stop"), json!({ "hooks": [ours()] })),
        Edit::Set(path("servers.old.command"), json!("new")),
        Edit::Remove(path("servers.side")),
    ]
}

fn gap() -> impl Strategy<Value = &'static str> + Clone {
    select(vec!["", " ", "\n", "\n    ", "\n\t", "\n\n  ", " // mine, } \n", "/* mine, ] */", "\n  // mine é\n  "])
}

fn container(brackets: [char; 2], members: Vec<BoxedStrategy<String>>) -> BoxedStrategy<String> {
    let members: Vec<_> = members.into_iter().map(|member| prop::option::of((gap(), member, gap()))).collect();
    let members = members.prop_map(|members| members.into_iter().flatten().collect::<Vec<_>>()).prop_shuffle();
    let written = (members, any::<bool>(), gap()).prop_map(move |(members, trails, end)| {
        let members: Vec<_> =
            members.into_iter().map(|(before, member, after)| [before, &member, after].concat()).collect();
        let comma = if trails && !members.is_empty() { "," } else { "" };
        format!("{}{}{comma}{end}{}", brackets[0], members.join(","), brackets[1])
    });
    written.boxed()
}

fn object(members: Vec<(&'static str, BoxedStrategy<String>)>) -> BoxedStrategy<String> {
    let member = |(key, value): (&'static str, BoxedStrategy<String>)| {
        (gap(), value).prop_map(move |(gap, value)| format!("\"{key}\":{gap}{value}")).boxed()
    };
    container(['{', '}'], members.into_iter().map(member).collect())
}

fn json_file() -> impl Strategy<Value = String> {
    let scalar = || select(vec!["1.50", "\"a, } // b\"", "\"\\u00e9漢\"", "false"]).prop_map(str::to_owned).boxed();
    let server = || object(vec![("command", scalar()), ("env", scalar())]);
    let servers = object(vec![("old", server()), ("side", server()), ("other", server())]);
    let hooks = object(vec![("Stop", container(['[', ']'], vec![server(), server()])), ("Start", scalar())]);
    let root = object(vec![("theme", scalar()), ("servers", servers), ("hooks", hooks)]);
    (gap(), prop::option::weighted(0.95, root), gap())
        .prop_map(|(before, root, after)| [before, &root.unwrap_or_default(), after].concat())
}

fn toml_file() -> impl Strategy<Value = String> {
    let tables = vec![
        "[servers.other]\ncommand = 'x' # mine",
        "[ servers . old ] # mine\n  command='npx'\n[servers.old.env]\nKEY = \"v\"",
        "[tui]\nb.x = 1\na = 2\nb.y = 1979-05-27",
        "[[list]]\ntext = '''\n[servers.deliberation]\n'''",
        "# mine",
    ];
    let head = select(vec!["", "model = \"é\"\n", "# mine\n\n"]);
    let tables = prop::sample::subsequence(tables, 0..=5).prop_shuffle();
    (head, tables, select(vec!["\n", "\n\n\n"]), select(vec!["", "\n", "  \n\n"]))
        .prop_map(|(head, tables, gap, end)| [head, &tables.join(gap), end].concat())
}

fn check_round_trip(format: Format, text: String, edits: &[Edit], is_crlf: bool) {
    let ending = if is_crlf { "\r\n" } else { "\n" };
    let text = text.replace('\n', ending);
    let original = Document::parse(format, text.clone()).unwrap();
    let mut document = original.clone();
    let steps = document.apply(edits).unwrap();
    assert_eq!(document.value()["servers"]["deliberation"], ours());
    if text.contains("\r\n") {
        assert!(!document.text().replace("\r\n", "").contains('\n'), "{}", document.text());
    }
    let set_up = document.text().to_owned();
    document.undo(&steps).unwrap();
    assert_eq!(document.text(), text);

    // With a line of the user's on top, no step can use its exact reverse.
    let line = format!("{} later{ending}", if format == Format::Json { "//" } else { "#" });
    let mut edited = Document::parse(format, format!("{line}{set_up}")).unwrap();
    edited.undo(&steps).unwrap();
    let mut value = edited.value().clone();
    if !original.value()["hooks"]["Stop"].is_null() {
        assert_eq!(value.as_object_mut().unwrap().remove("version"), Some(json!(1)));
    }
    assert!(is_same(&value, original.value()), "{}", edited.text());
    assert!(edited.text().starts_with(line.trim_end()), "{}", edited.text());
    // Only a comment between a removed entry's key and its value has nowhere to go back to.
    let lost = text.matches("mine").count() - edited.text().matches("mine").count();
    assert!(lost <= usize::from(text.contains("\"side\"")), "{}", edited.text());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn json_comes_back_byte_for_byte(text in json_file(), is_crlf: bool) {
        check_round_trip(Format::Json, text, &json_edits(), is_crlf);
    }

    #[test]
    fn toml_comes_back_byte_for_byte(text in toml_file(), is_crlf: bool) {
        let mut edits = vec![Edit::Set(path("servers.deliberation"), ours())];
        if text.contains("npx") {
            edits.push(Edit::Set(path("servers.old.command"), json!("new")));
            edits.push(Edit::Set(path("servers.old.args"), json!(["mcp"])));
        }
        check_round_trip(Format::Toml, text, &edits, is_crlf);
    }
}

/// Sets up, lets the user change `from` to `to`, and takes the setup back.
fn after_an_edit(format: Format, text: &str, (from, to): (&str, &str)) -> Result<String, Error> {
    let mut document = Document::parse(format, text.into())?;
    let steps = document.apply(&json_edits()[..if format == Format::Json { 3 } else { 1 }])?;
    assert!(document.text().contains(from), "{}", document.text());
    let mut document = Document::parse(format, document.text().replacen(from, to, 1))?;
    document.undo(&steps).map(|()| document.text().to_owned())
}

#[test]
fn the_users_later_edits_are_all_that_remains() {
    let json = "{\n\t\"a\": 1, // mine\n\t\"servers\": {}\n}";
    let toml = "a = 1 # mine\r\n\r\n[tui]\r\nb = 2\r\n";
    for (format, text, edit, wanted) in [
        (Format::Json, json, ("1,", "2,"), json.replace('1', "2")),
        (Format::Json, "", ("{\n", "{ \"mine\": 0,\n"), "{ \"mine\": 0\n}\n".into()),
        (Format::Toml, toml, ("1800", "1800.0"), toml.into()),
        (Format::Toml, toml, ("1800", "1800\r\n\r\n[later]"), format!("{toml}\r\n[later]\r\n")),
    ] {
        assert_eq!(after_an_edit(format, text, edit), Ok(wanted));
    }
}

#[test]
fn what_the_user_has_edited_is_not_taken_back() {
    for (format, edit) in [
        (Format::Json, ("1800", "900")),
        (Format::Json, ("1800", "1800 // mine")),
        (Format::Json, ("\"hooks\": [", "\"matcher\": \"x\", \"hooks\": [")),
        (Format::Toml, ("1800", "1800 # mine")),
        (Format::Toml, ("1800", "1800\n[servers.deliberation.env]\nA = 'b'")),
    ] {
        assert!(matches!(after_an_edit(format, "", edit), Err(Error::Edited(_))), "{edit:?}");
    }
}

#[test]
fn a_layout_that_cannot_take_the_edit_is_refused() {
    for (format, text) in [
        (Format::Json, "{ \"servers\": [] }"),
        (Format::Json, "{ \"servers\": null }"),
        (Format::Json, "{ \"hooks\": { \"Stop\": {} } }"),
        (Format::Toml, "servers = { a = { command = 'x' } }"),
    ] {
        let mut document = Document::parse(format, text.into()).unwrap();
        assert!(matches!(document.apply(&json_edits()), Err(Error::Layout(_))), "{text}");
        assert_eq!(document.text(), text);
    }
}
