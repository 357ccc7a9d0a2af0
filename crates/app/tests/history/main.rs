//! History, budgets and `analyze`, through the real binary.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod analyze;
mod budget;
mod import;
mod listing;
mod panel;
mod revisit;
mod safety;
#[path = "../support/mod.rs"]
mod support;

use deliberation_testkit::Reply;
use panel::*;
use support::*;

fn session(id: &Value) -> Value {
    json!({ "sessionId": id })
}

fn sql(home: &Home, statements: &str) {
    let store = rusqlite::Connection::open(home.store_file()).unwrap();
    store.execute_batch(&format!("PRAGMA secure_delete = ON; {statements}")).unwrap();
}

fn ask(home: &Home, arguments: &[&str]) -> Value {
    home.run(&[&["ask", "--json"], arguments].concat()).json()
}

/// The questions of the runs that `history` lists.
fn listed(home: &Home, arguments: &[&str]) -> Vec<Value> {
    column(&home.run(&[&["history", "--json"], arguments].concat()).success().json()["runs"], "question")
}
