//! The examples, links and headings of the project's Markdown pages.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    /// From the top of the repository.
    pub name: String,
    pub blocks: Vec<Block>,
    pub links: Vec<String>,
    anchors: Vec<String>,
}

pub struct Block {
    pub line: usize,
    pub language: String,
    pub text: String,
    /// The line above it gives a reason not to run it.
    pub is_excused: bool,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Page {
    pub fn manual() -> Vec<Self> {
        [Self::read(Path::new("README.md"))].into_iter().chain(Self::all_in("docs")).collect()
    }

    pub fn all_in(folder: &str) -> impl Iterator<Item = Self> {
        let files = fs::read_dir(repository().join(folder)).unwrap();
        let paths = files.map(move |file| Path::new(folder).join(file.unwrap().file_name()));
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(|path| Self::read(&path))
    }

    fn read(path: &Path) -> Self {
        let source = fs::read_to_string(repository().join(path)).unwrap();
        let mut page = Self { name: path.display().to_string(), ..Self::default() };
        let mut text = String::new();
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let above = &source[..range.start];
                    let reason = above.trim_end().lines().last().and_then(|line| line.strip_prefix("<!-- not run: "));
                    page.blocks.push(Block {
                        line: above.lines().count() + 1,
                        language: if let CodeBlockKind::Fenced(name) = kind { name.to_string() } else { String::new() },
                        text: String::new(),
                        is_excused: reason.is_some_and(|reason| reason.contains(char::is_alphabetic)),
                    });
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.last_mut().unwrap().text = text.clone(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                _ => {}
            }
        }
        page
    }

    /// Links to the web are taken on trust.
    pub fn reaches(&self, link: &str) -> bool {
        let (file, heading) = link.split_once('#').unwrap_or((link, ""));
        let own = Path::new(&self.name);
        let path = if file.is_empty() { own.to_owned() } else { own.parent().unwrap().join(file) };
        let has_heading = || heading.is_empty() || Self::read(&path).anchors.iter().any(|anchor| anchor == heading);
        link.contains("://") || repository().join(&path).exists() && has_heading()
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}
