//! An XML file as a tree whose elements know their lines.

use xml::common::Position;
use xml::reader::{ParserConfig, XmlEvent};

use super::{Source, Value};
use crate::files::WarningKind::{Ignored, YarnRefuses};
use crate::files::messages::{quoted, suggestion};
use crate::files::{Notes, Place, Result};

const MAX_DEPTH: usize = 128;
const MAX_ELEMENTS: usize = 2_000_000;

pub(crate) struct Element {
    /// Without its prefix.
    pub(crate) name: String,
    pub(crate) place: Place,
    pub(crate) children: Vec<Element>,
    /// All of its own text, without comments.
    pub(crate) text: String,
    attributes: Vec<(String, String)>,
}

impl Element {
    pub(crate) fn parse(source: &Source, notes: &Notes) -> Result<Self> {
        let text = source.text.trim_start();
        let start = source.place_at(source.text.len() - text.len());
        if text.len() < source.text.len() && text.starts_with("<?xml ") {
            notes.warn(&start, YarnRefuses, "nothing may come before the XML declaration");
        }
        let place_of = |row: u64| start.at(start.line.unwrap_or(1) + row);
        let mut reader = ParserConfig::new()
            .override_encoding(Some(xml::Encoding::Utf8))
            .ignore_invalid_encoding_declarations(true)
            .allow_multiple_root_elements(false)
            .whitespace_to_characters(true)
            .cdata_to_characters(true)
            .create_reader(text.as_bytes());

        let (mut open, mut root, mut doctype, mut count) =
            (Vec::<Self>::new(), None::<Self>, None, 0);
        loop {
            let event = reader.next().map_err(|error| {
                let at = error.position();
                let in_declaration = count == 0 && at.row == 0 && text.starts_with("<?xml ");
                let part = if in_declaration { "the XML declaration" } else { "the XML" };
                let cause = error.to_string();
                let cause = cause.strip_prefix(&format!("{at} ")).unwrap_or(&cause);
                place_of(at.row).error(format!("{part} is not well-formed: {cause}"))
            })?;
            let place = place_of(reader.position().row);
            match event {
                XmlEvent::Doctype { syntax } if syntax.contains("<!ENTITY") => {
                    return Err(place.error("the DOCTYPE declares entities, which are not read"));
                }
                XmlEvent::Doctype { .. } => doctype = Some(place),
                XmlEvent::StartElement { name, attributes, .. } => {
                    count += 1;
                    if open.len() == MAX_DEPTH || count > MAX_ELEMENTS {
                        return Err(place.error(format!(
                            "a file can have at most {MAX_ELEMENTS} elements, {MAX_DEPTH} deep"
                        )));
                    }
                    let attributes =
                        attributes.into_iter().map(|it| (it.name.local_name, it.value));
                    let (name, attributes) = (name.local_name, attributes.collect());
                    open.push(Self { name, place, children: vec![], text: "".into(), attributes });
                }
                XmlEvent::Characters(text) => {
                    open.last_mut().into_iter().for_each(|it| it.text += &text);
                }
                XmlEvent::EndElement { .. } => {
                    let Some(element) = open.pop() else { continue };
                    if source.is_lossy && element.has_lost_text() {
                        let cause = "is not UTF-8; save the file as UTF-8";
                        return Err(element.place.error(format!("<{}> {cause}", element.name)));
                    }
                    match open.last_mut() {
                        Some(parent) => parent.children.push(element),
                        None => root = Some(element),
                    }
                }
                XmlEvent::EndDocument => break,
                _ => {}
            }
        }
        let root = root.ok_or_else(|| start.error("the XML has no element"))?;
        if let Some(place) = doctype.filter(|_| root.name == "allocations") {
            notes.warn(&place, YarnRefuses, "an allocation file may have no DOCTYPE");
        }
        Ok(root)
    }

    fn has_lost_text(&self) -> bool {
        let mut texts = self.attributes.iter().map(|(_, value)| value).chain([&self.text]);
        self.name != "description" && texts.any(|it| it.contains(char::REPLACEMENT_CHARACTER))
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn value<'a>(&self, notes: &'a Notes) -> Value<'a> {
        for child in &self.children {
            notes.warn(&child.place, Ignored, format!("<{}> inside <{}>", child.name, self.name));
        }
        Value::new(&self.name, &self.text, &self.place, notes)
    }

    /// For an element that holds other elements: warns of text, and of other attributes.
    pub(crate) fn expect_only(&self, attributes: &[&str], notes: &Notes) {
        for (name, _) in self.attributes.iter().filter(|(it, _)| !attributes.contains(&&**it)) {
            let hint = suggestion(name, attributes.iter().copied());
            notes.warn(
                &self.place,
                Ignored,
                format!("<{}> has no attribute {name}{hint}", self.name),
            );
        }
        if !self.text.trim().is_empty() {
            let message = format!("the text {} in <{}>", quoted(self.text.trim()), self.name);
            notes.warn(&self.place, Ignored, message);
        }
    }

    pub(crate) fn warn_unknown(&self, parent: &str, known: &[&str], notes: &Notes) {
        let hint = suggestion(&self.name, known.iter().copied());
        notes.warn(
            &self.place,
            Ignored,
            format!("<{parent}> has no element <{}>{hint}", self.name),
        );
    }
}
