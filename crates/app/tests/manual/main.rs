//! Holds the README and `docs/` to the real binary. CONTRIBUTING.md says what each kind of example must be like.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod data;
mod pages;
mod reader;
mod shell;
#[path = "../support/mod.rs"]
mod support;

use std::panic::{AssertUnwindSafe, catch_unwind};

use pages::{Block, Page};

#[test]
fn every_example_works_or_says_why_it_is_not_run() {
    let pages = Page::manual();
    let blocks = pages.iter().flat_map(|page| page.blocks.iter().map(move |block| (page, block)));
    let to_run: Vec<_> = blocks.filter(|(_, block)| !block.is_excused).collect();
    assert!(to_run.len() >= 20, "only {} examples were found", to_run.len());
    // Each failure prints its own cause, so one run shows them all.
    let failed = to_run.iter().filter(|(_, block)| catch_unwind(AssertUnwindSafe(|| check(block))).is_err());
    let failed: Vec<_> = failed.map(|(page, block)| format!("{}:{}", page.name, block.line)).collect();
    assert!(failed.is_empty(), "these examples fail: {failed:#?}");
}

fn check(block: &Block) {
    match block.language.as_str() {
        "sh" => shell::check(&block.text),
        "json" | "jsonc" => data::check(&block.text),
        "markdown" => data::check_expert(&block.text),
        "text" if block.text.starts_with("Council: ") => data::check_council_line(&block.text),
        _ => unknown(&block.text),
    }
}

fn unknown(example: &str) -> ! {
    panic!("No check knows this example. Add one, or put `<!-- not run: REASON -->` above it:\n{example}")
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let pages = Page::manual().into_iter().chain(Page::all_in("").filter(|page| page.name != "README.md"));
    let broken = |page: Page| {
        let links = page.links.iter().filter(|link| !page.reaches(link));
        links.map(|link| format!("{}: {link}", page.name)).collect::<Vec<_>>()
    };
    assert_eq!(pages.flat_map(broken).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_readme_lists_every_page() {
    let pages = Page::manual();
    let is_listed = |name: &&String| pages[0].links.iter().any(|link| link.split('#').next() == Some(name));
    let unlisted: Vec<_> = pages[1..].iter().map(|page| &page.name).filter(|name| !is_listed(name)).collect();
    assert!(unlisted.is_empty(), "{unlisted:?}");
}
