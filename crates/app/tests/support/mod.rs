//! Helpers shared by the test programs that drive the real binary.
#![allow(dead_code, reason = "each test program uses its own part")]

use deliberation_testkit::Reply;
pub use deliberation_testkit::{Home, ModelApi, Value, json};

pub fn empty_home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_deliberation"))
}

/// A home whose panel has one seat for each id, `openrouter:<id>`, with the model `<id>/model`.
pub fn home_with(api: &ModelApi, ids: &[&str]) -> Home {
    let home = empty_home();
    home.config_models(ids.iter().map(|id| (*id, api.model("openrouter", &format!("{id}/model")))).collect());
    home
}

/// Changes one top-level section of the config.
pub fn configure(home: &Home, section: &str, value: Value) {
    let mut config: Value = serde_json::from_slice(&std::fs::read(home.config_file()).unwrap()).unwrap();
    config[section] = value;
    home.config(config);
}

pub fn prompt(text: &str) -> Value {
    json!({ "prompt": text })
}

pub fn findings(list: impl Into<Value>) -> Reply {
    Reply::text(json!({ "findings": list.into() }).to_string())
}

pub fn column(rows: &Value, key: &str) -> Vec<Value> {
    rows.as_array().unwrap_or_else(|| panic!("not a list: {rows}")).iter().map(|row| row[key].clone()).collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}

/// Everything in the state folder, journal included.
pub fn stored_bytes(home: &Home) -> String {
    let files = std::fs::read_dir(home.store_file().parent().unwrap()).unwrap();
    let bytes = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect::<Vec<u8>>();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The same text as editors and shells on different systems save it.
pub fn as_users_save_it(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    [text.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}
