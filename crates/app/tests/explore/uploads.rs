//! Grok's files.

use std::sync::{Arc, Mutex};

use super::*;

type Stored = Arc<Mutex<Vec<Value>>>;

/// xAI, with pages of two files. It refuses a question about a file that it does not have.
fn xai() -> (ModelApi, Stored, Home) {
    let stored = Stored::default();
    let files = Arc::clone(&stored);
    let api = ModelApi::start(move |request| {
        let is_missing = |id: &&Value| id.is_string() && files.lock().unwrap().iter().all(|file| file["id"] != **id);
        match parts(request).iter().map(|part| &part["file_id"]).find(is_missing) {
            Some(id) => Reply::error(404, "not_found", &format!("File {id} not found")),
            None => Reply::text("Read."),
        }
    });
    let (files, serial) = (Arc::clone(&stored), std::cell::Cell::new(0));
    api.route_with(move |request| {
        let mut files = files.lock().unwrap();
        let reply = match request.method.as_str() {
            "POST" => {
                let form = String::from_utf8_lossy(&request.raw_body);
                serial.set(serial.get() + 1);
                let name = form.split_once("filename=\"")?.1.split('"').next();
                files.push(json!({ "id": format!("file-{}", serial.get()), "filename": name, "created_at": 1000, "form": form }));
                files.last()?.clone()
            }
            "DELETE" => {
                files.retain(|file| !request.path.ends_with(file["id"].as_str().unwrap()));
                json!({ "deleted": true })
            }
            _ => {
                let from = request.query.split_once("pagination_token=").map_or(0, |(_, at)| at.parse().unwrap());
                let page: Value = files.iter().skip(from).take(2).cloned().collect();
                json!({ "data": page, "pagination_token": (from + 2).to_string() })
            }
        };
        Some(Reply::json(200, reply))
    });
    let home = empty_home().env("XAI_API_KEY", "dummy").env("XAI_API_BASE", api.base());
    let off = json!({ "enabled": false });
    home.config(json!({ "providers": { "codex": off, "gemini": off } }));
    (api, stored, home)
}

fn parts(request: &Request) -> Vec<Value> {
    request.body["input"][0]["content"].as_array().cloned().unwrap_or_default()
}

fn ask_all(home: &Home, files: Value) -> Value {
    home.mcp().call("ask-all", json!({ "prompt": "Is it sound?", "files": files })).json
}

fn upload(path: &str) -> Value {
    json!({ "path": path, "mode": "upload" })
}

#[test]
fn f27_uploads_are_masked_expire_and_are_reused_by_content() {
    let (api, stored, home) = xai();
    home.write("a/index.js", "token = 'ghp_Zq7Kx2Vn9Lm4Rt8Wb3Hd6Fs1Jp5Cy0Aa1Bb2'");
    home.write("b/index.js", "second");
    home.write("copy.js", "second");
    let files = json!([upload("a/index.js"), upload("b/index.js"), upload("copy.js")]);
    assert_eq!(ask_all(&home, files.clone())["results"][0]["uploadedFileIds"].as_array().unwrap().len(), 2);
    assert_eq!(ask_all(&home, files)["results"][0]["uploadedFileIds"], Value::Null);
    let sent = api.requests()[1].all_text();
    assert_has(&sent, &["a/index.js", "b/index.js", "copy.js", "file-1", "file-2"]);
    assert_lacks(&sent, &["second"]);
    let forms = column(&json!(*stored.lock().unwrap()), "form");
    assert_eq!(forms.len(), 2);
    assert_lacks(json!(forms), &["ghp_"]);
    assert_has(forms[0].as_str().unwrap().split("name=\"file\"").next().unwrap(), &["expires_after", "604800"]);

    stored.lock().unwrap().clear();
    let result = &ask_all(&home, json!([upload("copy.js")]))["results"][0];
    assert_eq!((&result["text"], &result["uploadedFileIds"]), (&json!("Read."), &json!(["file-3"])));
}

#[test]
fn only_grok_gets_uploads_and_only_of_what_is_large_or_not_text() {
    let (api, stored, home) = xai();
    configure(&home, "models", json!({ "other": api.model("local", "other") }));
    home.write("small.txt", "SMALL");
    home.write("large.txt", "LARGE ".repeat(50_000));
    ask_all(&home, json!(["small.txt", "large.txt"]));
    for request in api.requests() {
        let sent = request.all_text();
        assert_eq!((sent.contains("SMALL"), sent.contains("LARGE")), (true, request.model() == "other"));
    }
    ask_all(&home, json!([{ "path": "large.txt", "mode": "inline" }]));
    assert!(api.requests()[2..].iter().all(|request| request.all_text().contains("LARGE")));

    home.write("spec.pdf", "%PDF-1.7");
    let results = ask_all(
        &home,
        json!(["spec.pdf", { "file_id": "file-1" }, { "file_url": "https://example.com/a.pdf" }]),
    )["results"]
        .take();
    assert_eq!(column(&results, "errorKind"), [Value::Null, json!("config")]);
    let sent = parts(&api.requests()[4]);
    assert_eq!(column(&json!(sent[1..3]), "file_id"), ["file-2", "file-1"]);
    assert_eq!(sent[3], json!({ "type": "input_file", "file_url": "https://example.com/a.pdf" }));
    assert_eq!(stored.lock().unwrap().len(), 2);
}

#[test]
fn a_wrong_entry_fails_before_anything_is_sent() {
    let (api, _, home) = xai();
    home.write(".env", "A=b");
    for entry in [
        upload(".env"),
        json!({ "path": "a", "file_id": "b" }),
        json!({ "file_id": "b", "mode": "auto" }),
        json!({ "file_url": "file:///a" }),
    ] {
        assert_has(&ask_all(&home, json!([entry]))["error"], &["Cannot attach"]);
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn pruning_is_a_dry_run_follows_every_page_and_touches_only_our_own() {
    let (_api, stored, home) = xai();
    let file = |id: &str, name: &str, made: u64| json!({ "id": id, "filename": name, "created_at": made });
    let kept = [
        file("x", "mine.txt", 1),
        file("y", "deliberation-notes.txt", 1),
        file("z", "deliberation-0123456789abcdef-new", 99_999_999_999),
    ];
    stored.lock().unwrap().extend(kept.clone());
    home.write("a.txt", "one");
    ask_all(&home, json!([upload("a.txt")]));
    let run = |arguments: &[&str]| home.run(&[&["grok-files", "--json"], arguments].concat()).success().json();
    assert_eq!(column(&run(&["list"])["files"], "id"), ["z", "file-1"]);
    assert_eq!(run(&["gc"])["forgotten"], 0);
    assert_eq!(column(&run(&["prune", "--older-than", "1d"])["files"], "id"), ["file-1"]);
    assert_eq!(run(&["prune", "--older-than", "1d", "--prefix", "mine", "--yes"])["deleted"], 0);
    assert_eq!(stored.lock().unwrap().len(), 4);
    assert_eq!(run(&["prune", "--older-than", "1d", "--yes"])["forgotten"], 1);
    assert_eq!(*stored.lock().unwrap(), kept);
}

#[test]
fn gc_forgets_what_is_gone_and_another_keys_uploads_only_when_forced() {
    let (_api, stored, home) = xai();
    home.write("a.txt", "one");
    ask_all(&home, json!([upload("a.txt")]));
    let home = home.env("XAI_API_KEY", "another");
    assert_eq!(ask_all(&home, json!([upload("a.txt")]))["results"][0]["uploadedFileIds"], json!(["file-2"]));
    stored.lock().unwrap().clear();
    let forgotten =
        |flags: &[&str]| home.run(&[&["grok-files", "gc", "--json"], flags].concat()).json()["forgotten"].take();
    assert_eq!(
        [forgotten(&[]), forgotten(&["--all-keys"]), forgotten(&["--all-keys", "--force-local-prune"])],
        [1, 0, 1]
    );
}

#[test]
fn a_thread_keeps_uploaded_text_and_names_what_it_cannot_send_again() {
    let (api, _, home) = xai();
    home.write("a.js", "THE_CODE");
    let first = ask_all(&home, json!([upload("a.js"), { "file_url": "https://example.com/a.pdf" }]));
    let second = home.run(&["ask", "--continue", first["results"][0]["threadId"].as_str().unwrap(), "And?"]).success();
    assert_has(api.requests()[1].all_text(), &["a.js", "THE_CODE"]);
    assert_has(second.stderr, &["a.pdf is not kept"]);
}

#[test]
fn f24_an_uploaded_folder_leaves_its_secret_ignored_and_binary_files_behind() {
    let (api, stored, home) = xai();
    let home = home.with_git();
    for name in [".env.production", "id_rsa", ".aws/credentials", ".npmrc", "prod.tfvars", "notes.private"] {
        home.write(name, "WITHHELD");
    }
    home.write("blob.bin", "\0WITHHELD");
    home.write(".gitignore", "*.private\n");
    home.write("main.py", "print('sent')");
    ask_all(&home, json!([{ "dir": ".", "mode": "upload" }]));
    let sent = json!(*stored.lock().unwrap()).to_string();
    assert_has(&sent, &["print('sent')"]);
    assert_lacks(sent + &api.only_request().all_text(), &["WITHHELD"]);
}
