//! Hadoop's properties as other tools show them: Ambari's `key=value` lines, and the JSON of
//! `/ws/v1/cluster/scheduler-conf` and of `/conf`.

use serde::Deserialize;

use super::{Properties, Source};
use crate::files::Result;
use crate::files::messages::quoted;

#[derive(Deserialize)]
struct Reply {
    #[serde(alias = "properties")]
    property: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "key")]
    name: String,
    #[serde(default)]
    value: String,
}

/// Adds the file's properties, and tells whether it is such a file.
pub(crate) fn read_export(source: &Source, properties: &mut Properties) -> Result<bool> {
    if source.text.trim_start().starts_with('{') {
        let reply: Reply = serde_json::from_str(&source.text).map_err(|error| {
            source
                .place
                .at(error.line() as u64)
                .error(format!("is JSON, and no reply of scheduler-conf: {error}"))
        })?;
        reply
            .property
            .iter()
            .for_each(|it| properties.insert(&it.name, &it.value, false, &source.place));
        return Ok(true);
    }
    if !source.text.lines().any(|line| line.trim_start().starts_with("yarn.") && line.contains('='))
    {
        return Ok(false);
    }
    for (number, line) in (1..).zip(source.text.lines()) {
        let place = source.place.at(number);
        match line.split_once('=') {
            _ if line.trim().is_empty() || line.trim_start().starts_with('#') => {}
            // A space at the start or the end of an ACL counts, unless the key has one too.
            Some((key, value)) => {
                let value = value.strip_prefix(' ').filter(|_| key.ends_with(' ')).unwrap_or(value);
                properties.insert(key.trim(), value, false, &place);
            }
            None => return Err(place.error(format!("{} is not key=value", quoted(line)))),
        }
    }
    Ok(true)
}
