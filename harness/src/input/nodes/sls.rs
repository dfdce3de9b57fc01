//! An SLS nodes file: one object for each rack.

use allotter::Resources;

use super::{Entry, set_label};
use crate::cluster::{Host, MAX_NODES, Node};
use crate::input::json::Object;
use crate::input::problem::quoted;
use crate::input::size::{CPU, MAX_CORES, MEMORY, YARN_GPU};
use crate::input::trace::MAX_MILLIS;
use crate::input::{GPU, Problem, Size};
use crate::pack::DEVICE;

const KEYS: [&str; 7] = ["node", "labels", "count", "state", "gpus", MEMORY, CPU];
const TIMES: [&str; 4] = ["join.ms", "drain.ms", "down.ms", "up.ms"];

/// `default` gives each amount that a node leaves out.
pub(super) fn read_rack(
    rack: &Object<'_>,
    default: &Size,
    nodes: &mut Vec<Node>,
) -> Result<(), Problem> {
    let Some(name) = rack.text("rack")?.filter(|_| rack.has("nodes")) else {
        return Err(rack.problem("expected a rack of an SLS nodes file, with rack and nodes"));
    };
    for key in
        rack.keys().filter(|key| !["rack", "nodes"].iter().any(|it| it.eq_ignore_ascii_case(key)))
    {
        rack.warn(&format!("a rack's {} is ignored", quoted(key)));
    }
    for entry in rack.objects("nodes") {
        let entry = entry?;
        let host = Host {
            name: entry.text("node")?.unwrap_or_default(),
            rack: name.trim_start_matches('/').into(),
        };
        if host.name.is_empty() {
            entry.warn("a node has no name; it counts all the same, as it does in SLS");
        }
        let (mut node, labels) =
            (Node::new(host, size(&entry, default)?), entry.text("labels")?.unwrap_or_default());
        let mut labels = labels.split(',');
        set_label(&mut node, labels.next().unwrap_or_default());
        if labels.any(|label| !label.trim().is_empty()) {
            entry.warn("a node has one label, so each that lists several takes its first");
        }
        let [join, drain, down, up] = TIMES.map(|key| entry.whole(key, MAX_MILLIS));
        let count = entry.whole("count", MAX_NODES as u64)?.unwrap_or(1);
        let alike =
            Entry { node, count, state: entry.text("state")?, times: [join?, drain?, down?, up?] };
        alike.add_to(nodes, |it| entry.warn(it)).map_err(|it| entry.problem(it))?;
    }
    Ok(())
}

fn size(entry: &Object<'_>, default: &Size) -> Result<Size, Problem> {
    let mut size = default.clone();
    size.memory_mb = entry.whole(MEMORY, Resources::MAX_AMOUNT)?.unwrap_or(size.memory_mb);
    size.milli_vcores =
        entry.whole(CPU, MAX_CORES)?.map_or(size.milli_vcores, |cores| cores * 1000);
    if let Some(devices) = entry.whole("gpus", MAX_CORES)? {
        size = size.with(YARN_GPU, 0).with(GPU, devices * DEVICE);
    }
    for key in
        entry.keys().filter(|key| !KEYS.iter().chain(&TIMES).any(|it| it.eq_ignore_ascii_case(key)))
    {
        // It would pass for a custom type, and the node would get the default.
        if ["mem", "vcore", "cpu"].iter().any(|start| key.to_lowercase().starts_with(start)) {
            return Err(entry.problem(format!(
                "{} is not a key of a node; use {MEMORY} and {CPU}",
                quoted(key)
            )));
        }
        if !entry.text(key).is_ok_and(|it| it.is_some_and(|it| it.parse::<f64>().is_ok())) {
            entry.warn(&format!("a node's {} is ignored", quoted(key)));
            continue;
        }
        if ![GPU, YARN_GPU].contains(&key) && !default.custom.contains_key(key) {
            entry.warn(&format!(
                "a node's {} is read as an amount of a resource type of that name",
                quoted(key)
            ));
        }
        size = size.with(key, entry.whole(key, Resources::MAX_AMOUNT)?.unwrap_or(0));
    }
    Ok(size)
}
