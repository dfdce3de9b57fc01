//! Where Allotter's TOML form has its settings.

use toml::de::{DeTable, DeValue};

use super::{QueueFile, Syntax};
use crate::queue_path::full_path;

pub(super) fn read(text: &str, file: &mut QueueFile) -> anyhow::Result<()> {
    file.syntax = Syntax::Toml;
    let top = DeTable::parse(text)?.into_inner();
    add_values(&top, "", file);
    let queues = top.get("queue").and_then(|it| it.get_ref().as_array());
    for queue in queues.into_iter().flatten().filter_map(|it| it.get_ref().as_table()) {
        let Some((path, end)) =
            queue.get("path").and_then(|it| Some((it.get_ref().as_str()?, it.span().end)))
        else {
            continue;
        };
        let end = text[end..].find('\n').map_or(text.len(), |it| end + it);
        file.openings.insert(full_path(path), end..end);
        add_values(queue, &format!("{}.", full_path(path)), file);
    }
    Ok(())
}

fn add_values(table: &DeTable<'_>, prefix: &str, file: &mut QueueFile) {
    for (key, value) in table {
        let name = format!("{prefix}{}", key.get_ref());
        if let DeValue::Table(inner) = value.get_ref() {
            add_values(inner, &format!("{name}."), file);
        }
        file.values.insert(name, value.span());
    }
}

pub(super) fn new_line(key: &str, value: &str) -> String {
    if value.parse::<f64>().is_ok() {
        format!("\n{key} = {value}")
    } else {
        format!("\n{key} = \"{value}\"")
    }
}
