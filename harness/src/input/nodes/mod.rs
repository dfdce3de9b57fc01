//! A file of nodes, of whichever format.

mod reply;
mod sls;
mod table;

use std::path::Path;

use super::problem::quoted;
use super::text::Source;
use super::{Problem, Renamings, Size, json};
use crate::cluster::{Change, Cluster, MAX_NODES, Node};

const LOST_STATES: [&str; 5] = ["LOST", "UNHEALTHY", "SHUTDOWN", "DECOMMISSIONED", "REBOOTED"];

/// Reads a table, an SLS nodes file or the ResourceManager's nodes. `default` gives the amounts that it leaves out.
pub fn read_nodes(path: &Path, default: &Size, renamings: &Renamings) -> Result<Cluster, Problem> {
    let (mut source, mut nodes) = (Source::read(path)?, Vec::new());
    source.renamings = renamings.clone();
    if json::is_json(&source) {
        for object in json::objects(&source) {
            let object = object?;
            match object.has("rack") && !object.has("nodeHostName") {
                true => sls::read_rack(&object, default, &mut nodes)?,
                false => object
                    .for_each_in(&["nodes", "node"], &mut |it| reply::read_node(it, &mut nodes))?,
            }
        }
    } else {
        nodes = table::read(&source, default)?;
    }
    match nodes.is_empty() {
        true => Err(source.problem("has no nodes")),
        false => Ok(Cluster { nodes, file: Some(path.into()), warnings: source.warnings() }),
    }
}

/// What a row or an object says of some nodes that are alike.
struct Entry {
    node: Node,
    count: u64,
    /// As the ResourceManager names it.
    state: Option<String>,
    /// When they join, drain, go down and come up.
    times: [Option<u64>; 4],
}

impl Entry {
    fn add_to(mut self, nodes: &mut Vec<Node>, warn: impl Fn(&str)) -> Result<(), String> {
        let [join, drain, down, up] = self.times;
        let state = self.state.unwrap_or_default().to_uppercase();
        let at_first = match &*state {
            "" | "RUNNING" | "NEW" => join.map(|_| Change::Down),
            "DECOMMISSIONING" => Some(Change::Drain),
            _ if LOST_STATES.contains(&&*state) => Some(Change::Down),
            _ => {
                return Err(format!(
                    "{} is no state of a node, such as RUNNING or LOST",
                    quoted(&state)
                ));
            }
        };
        let left = [at_first.map(|_| 0), drain, down].into_iter().flatten().min();
        if up.is_some_and(|up| left.is_none_or(|left| up <= left)) {
            return Err("the node comes up, and has not gone down or drained before that".into());
        }
        if LOST_STATES.contains(&&*state) {
            if join.or(up).is_none() {
                warn(&format!("a node that is {state} is left out"));
                return Ok(());
            }
            warn(&format!("a node that is {state} is down until the time at which it comes up"));
        }
        let later =
            [(join, Change::Up), (drain, Change::Drain), (down, Change::Down), (up, Change::Up)];
        let later = later.into_iter().filter_map(|(at, change)| Some((at?, change)));
        self.node.changes = at_first.map(|it| (0, it)).into_iter().chain(later).collect();
        self.node.changes.sort_by_key(|it| it.0);

        if nodes.len() as u64 + self.count > MAX_NODES as u64 {
            return Err(format!("passes the limit of {MAX_NODES} nodes"));
        }
        for number in 1..=self.count {
            let mut node = self.node.clone();
            match &*node.host.name {
                "" => node.host.name = Node::numbered(nodes.len(), Size::SLOT).host.name,
                name if self.count > 1 => node.host.name = format!("{name}-{number}"),
                _ => {}
            }
            if node.host.rack.is_empty() {
                node.host.rack = Node::numbered(nodes.len(), Size::SLOT).host.rack;
            }
            nodes.push(node);
        }
        Ok(())
    }
}

/// Reads `gpu` or `gpu(exclusive=false)`.
fn set_label(node: &mut Node, text: &str) {
    let (name, terms) = text.split_once('(').unwrap_or((text, ""));
    node.label = name.trim().into();
    node.is_lent =
        !node.label.is_empty() && terms.replace(' ', "").eq_ignore_ascii_case("exclusive=false)");
}
