//! Where the capacity scheduler's properties are, as `key=value` lines and in JSON.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{QueueFile, Syntax, range_in};

pub(super) const PREFIX: &str = "yarn.scheduler.capacity.";

/// Tells whether the text has such lines.
pub(super) fn read_lines(text: &str, file: &mut QueueFile) -> bool {
    for (key, value) in
        text.lines().filter_map(|it| it.trim_start().strip_prefix(PREFIX)?.split_once('='))
    {
        file.values.insert(key.trim().into(), range_in(text, value.trim()));
        let end = range_in(text, value).end;
        file.openings.insert(String::new(), end..end);
        file.syntax = Syntax::Lines;
    }
    file.syntax == Syntax::Lines
}

pub(super) fn read_json(text: &str, file: &mut QueueFile) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Reply<'a> {
        #[serde(borrow, alias = "properties")]
        property: Vec<&'a RawValue>,
    }
    #[derive(Deserialize)]
    struct Entry<'a> {
        #[serde(alias = "key")]
        name: String,
        #[serde(borrow)]
        value: Option<&'a RawValue>,
    }
    file.syntax = Syntax::Json;
    for raw in serde_json::from_str::<Reply<'_>>(text)?.property {
        let (entry, end) =
            (serde_json::from_str::<Entry<'_>>(raw.get())?, range_in(text, raw.get()).end);
        file.openings.insert(String::new(), end..end);
        if let Some((name, value)) = entry.name.strip_prefix(PREFIX).zip(entry.value) {
            file.values.insert(name.into(), range_in(text, value.get().trim_matches('"')));
        }
    }
    Ok(())
}

pub(super) fn new_property(syntax: Syntax, name: &str, value: &str) -> String {
    let name = format!("{PREFIX}{name}");
    match syntax {
        Syntax::Lines => format!("\n{name}={value}"),
        Syntax::Json => format!(",{}", serde_json::json!({"name": name, "value": value})),
        _ => format!(
            "\n  <property><name>{}</name><value>{value}</value></property>",
            name.replace('&', "&amp;").replace('<', "&lt;")
        ),
    }
}
