//! A nodes file: one object for each rack.

use allotter::Resources;

use crate::cluster::{Host, Node};
use crate::input::json::{self, Object};
use crate::input::problem::quoted;
use crate::input::size::{CPU, MAX_CORES, MEMORY};
use crate::input::text::Source;
use crate::input::{Problem, Size};

const KEYS: [&str; 4] = ["node", "labels", MEMORY, CPU];

/// `default` gives each amount that a node leaves out.
pub(in crate::input) fn nodes(source: &Source<'_>, default: &Size) -> Result<Vec<Node>, Problem> {
    let mut nodes = Vec::new();
    for rack in json::objects(source) {
        let rack = rack?;
        let Some(name) = rack.text("rack")?.filter(|_| rack.has("nodes")) else {
            return Err(rack.problem("expected a rack of an SLS nodes file, with rack and nodes"));
        };
        for entry in rack.objects("nodes") {
            let entry = entry?;
            let host = Host { name: String::new(), rack: name.trim_start_matches('/').into() };
            let mut node = Node::new(host, size(&entry, default)?);
            match entry.text("node")? {
                Some(name) => node.host.name = name,
                None => entry.warn("a node has no name; it counts all the same, as it does in SLS"),
            }
            let labels = entry.text("labels")?.unwrap_or_default();
            let mut labels = labels.split(',');
            let first = labels.next().unwrap_or_default();
            let (name, terms) = first.split_once('(').unwrap_or((first, ""));
            node.label = name.trim().into();
            node.is_lent = !node.label.is_empty()
                && terms.replace(' ', "").eq_ignore_ascii_case("exclusive=false)");
            if labels.any(|label| !label.trim().is_empty()) {
                entry.warn("a node has one label, so each that lists several takes its first");
            }
            nodes.push(node);
        }
    }
    Ok(nodes)
}

fn size(entry: &Object<'_>, default: &Size) -> Result<Size, Problem> {
    let mut size = default.clone();
    size.memory_mb = entry.whole(MEMORY, Resources::MAX_AMOUNT)?.unwrap_or(size.memory_mb);
    let cores = entry.whole(CPU, MAX_CORES)?;
    size.milli_vcores = cores.map_or(size.milli_vcores, |cores| cores * 1000);
    for key in entry.keys().filter(|key| !KEYS.iter().any(|it| it.eq_ignore_ascii_case(key))) {
        // It would pass for a custom type, and the node would get the default.
        if ["mem", "vcore", "cpu"].iter().any(|start| key.to_lowercase().starts_with(start)) {
            let cause = format!("{} is not a key of a node; use {MEMORY} and {CPU}", quoted(key));
            return Err(entry.problem(cause));
        }
        if entry.text(key).is_ok_and(|it| it.is_some_and(|it| it.parse::<f64>().is_ok())) {
            size = size.with(key, entry.whole(key, Resources::MAX_AMOUNT)?.unwrap_or(0));
        }
    }
    Ok(size)
}
