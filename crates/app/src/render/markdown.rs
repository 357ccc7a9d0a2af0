//! Markdown for a terminal.

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{DIM, inert, paint};

const CODE: Style = AnsiColor::Cyan.on_default();

pub fn render(markdown: &str, width: usize) -> String {
    let mut page = Layout { width, ..Layout::default() };
    Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH).for_each(|event| page.take(event));
    page.flush();
    page.done
}

#[derive(Default)]
struct Layout {
    width: usize,
    done: String,
    /// The paragraph being gathered.
    pending: String,
    styles: Vec<Style>,
    /// What each enclosing item or quotation puts before a line.
    indents: Vec<String>,
    /// Stands in for the last indent on an item's first line.
    bullet: Option<String>,
    /// The next number of each enclosing list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    in_code: bool,
}

impl Layout {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text, self.style()),
            Event::Code(text) => self.write(&text, CODE),
            // Kept as breaks, since models end lines on purpose: tables, verdicts, lists without bullets.
            Event::SoftBreak | Event::HardBreak => self.flush(),
            Event::Rule => {
                self.write("───", DIM);
                self.end_block();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.styles.push(self.style().bold()),
            Tag::Emphasis => self.styles.push(self.style().italic()),
            Tag::Strikethrough => self.styles.push(self.style().strikethrough()),
            Tag::CodeBlock(_) => {
                self.flush();
                self.styles.push(CODE);
                self.in_code = true;
            }
            Tag::BlockQuote(_) => {
                self.flush();
                self.indents.push("> ".into());
            }
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.indents.push(" ".repeat(bullet.chars().count()));
                self.bullet = Some(bullet);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.into_string()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Heading(_) | TagEnd::CodeBlock => {
                self.styles.pop();
                self.end_block();
                self.in_code = false;
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.flush();
                self.indents.pop();
                self.bullet = None;
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.end_block();
                }
            }
            // The target is spelt out, so that a link cannot hide where it leads.
            TagEnd::Link | TagEnd::Image => {
                let target = self.links.pop().unwrap_or_default();
                if !self.pending.ends_with(&target) {
                    self.write(&format!(" ({target})"), DIM);
                }
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    /// Each word is styled alone, so that no style runs across a line break into the margin.
    fn write(&mut self, text: &str, style: Style) {
        for piece in inert(text).replace('\t', "    ").split_inclusive([' ', '\n']) {
            let word = piece.trim_end_matches([' ', '\n']);
            if !word.is_empty() {
                self.pending.push_str(&paint(style, word));
            }
            self.pending.push_str(&piece[word.len()..]);
        }
    }

    fn flush(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        // Nesting deeper than the page is wide would leave no room for the text.
        let shown = &self.indents[self.indents.len().saturating_sub(6)..];
        let indent = shown.concat() + if self.in_code { "  " } else { "" };
        let mut first = match (self.bullet.take(), shown.split_last()) {
            (Some(bullet), Some((_, outer))) => outer.concat() + &bullet,
            _ => indent.clone(),
        };
        for line in std::mem::take(&mut self.pending).lines() {
            let options = textwrap::Options::new(self.width).initial_indent(&first).subsequent_indent(&indent);
            let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
            self.done.push_str(&textwrap::fill(line, options));
            self.done.push('\n');
            first.clone_from(&indent);
        }
    }

    fn end_block(&mut self) {
        self.flush();
        if !self.done.is_empty() && !self.done.ends_with("\n\n") {
            self.done.push('\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lays_out_lists_code_and_links() {
        let markdown = "# Title\n\n1. **one** two three four five\n   - inner\n2. [docs](http://x.test)\n\n```\nfn a() {\n\tb\n}\n```";
        let plain = anstream::adapter::strip_str(&render(markdown, 24)).to_string();
        let expected = "Title\n\n1. one two three four\n   five\n   • inner\n2. docs (http://x.test)\n\n  fn a() {\n      b\n  }\n\n";
        assert_eq!(plain, expected);
    }

    #[test]
    fn an_escape_written_as_an_entity_stays_inert() {
        assert_eq!(render("&#27;[2J \u{1b}]0;title\u{7}", 80).trim_end(), "\u{fffd}[2J \u{fffd}]0;title\u{fffd}");
    }
}
