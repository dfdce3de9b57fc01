//! Where YARN's XML files have their settings.

use std::ops::Range;

use roxmltree::{Document, Node, ParsingOptions};

use super::properties::PREFIX;
use super::{QueueFile, Syntax, range_in};
use crate::queue_path::full_path;

pub(super) fn read(text: &str, file: &mut QueueFile) -> anyhow::Result<()> {
    let start = text.len() - text.trim_start().len();
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text[start..], options)?;
    let (top, mut reader) = (document.root_element(), Reader { text, start, file });
    if top.has_tag_name("allocations") {
        reader.settings_in(top, "");
    } else {
        reader.properties_in(top);
    }
    Ok(())
}

struct Reader<'a> {
    text: &'a str,
    /// Of the document, after any white space.
    start: usize,
    file: &'a mut QueueFile,
}

impl<'a> Reader<'a> {
    fn source(&self, node: Node<'_, '_>) -> &'a str {
        &self.text[self.start..][node.range()]
    }

    fn add_value(&mut self, name: String, element: Node<'_, '_>) {
        let mut texts = element.children().filter(Node::is_text).map(|it| self.source(it).trim());
        if let Some(value) = texts.find(|it| !it.is_empty()) {
            self.file.values.insert(name, range_in(self.text, value));
        }
    }

    /// After the last thing in the element, or else in place of its `/>`.
    fn add_opening(&mut self, name: &str, element: Node<'_, '_>) {
        let source = self.source(element);
        let opening = match source.strip_suffix("/>") {
            Some(start) => &source[start.len()..],
            None => {
                let inside = source[..source.rfind("</").unwrap_or(0)].trim_end();
                &source[inside.len()..inside.len()]
            }
        };
        self.file.openings.insert(name.into(), range_in(self.text, opening));
    }

    /// `owner` is a queue's path, `user.` and a name, or empty at the top.
    fn settings_in(&mut self, parent: Node<'_, '_>, owner: &str) {
        let under = |name: &str| super::name_of(owner, name);
        for element in parent.children().filter(Node::is_element) {
            let name = element.attribute("name").unwrap_or_default().trim();
            match element.tag_name().name() {
                "queue" | "pool" => {
                    let path = full_path(&under(name));
                    self.add_opening(&path, element);
                    self.settings_in(element, &path);
                }
                "user" => self.settings_in(element, &format!("user.{name}")),
                key => self.add_value(under(key), element),
            }
        }
    }

    fn properties_in(&mut self, top: Node<'_, '_>) {
        self.file.syntax = Syntax::Configuration;
        self.add_opening("", top);
        for property in top.descendants().filter(|it| it.has_tag_name("property")) {
            let child = |tag| property.children().find(|it| it.has_tag_name(tag));
            let name = child("name").and_then(|it| it.text()?.trim().strip_prefix(PREFIX));
            if let Some((name, value)) = name.zip(child("value")) {
                self.add_value(name.into(), value);
            }
        }
    }
}

/// It is indented as the line before it is.
pub(super) fn new_element(text: &str, opening: &Range<usize>, key: &str, value: &str) -> String {
    let (element, line) = (
        format!("<{key}>{value}</{key}>"),
        text[..opening.start].rsplit('\n').next().unwrap_or_default(),
    );
    if !opening.is_empty() {
        let tag =
            line.rsplit('<').next().filter(|it| it.starts_with("pool")).map_or("queue", |_| "pool");
        return format!(">{element}</{tag}>");
    }
    match text[opening.end..].starts_with('\n') {
        true => format!("\n{}{element}", &line[..line.len() - line.trim_start().len()]),
        false => element,
    }
}
