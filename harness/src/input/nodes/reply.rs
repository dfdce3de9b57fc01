//! A saved reply of the ResourceManager's `/ws/v1/cluster/nodes`.

use allotter::Resources;

use super::Entry;
use crate::cluster::{Host, Node};
use crate::input::json::Object;
use crate::input::size::{CPU, MAX_CORES, MEMORY};
use crate::input::{Problem, Size};

pub(super) fn read_node(entry: &Object<'_>, nodes: &mut Vec<Node>) -> Result<(), Problem> {
    let unknown = || {
        entry.problem("expected the ResourceManager's nodes, or a rack of an SLS nodes file, with rack and nodes")
    };
    let name = entry.text("nodeHostName")?.ok_or_else(unknown)?;
    let rack = entry.text("rack")?.unwrap_or_default().trim_start_matches('/').into();
    let label = entry.texts("nodeLabels")?.into_iter().next().unwrap_or_default();
    let node = Node { label, ..Node::new(Host { name, rack }, size(entry)?) };
    let one = Entry { node, count: 1, state: entry.text("state")?, times: [None; 4] };
    one.add_to(nodes, |it| entry.warn(it)).map_err(|it| entry.problem(it))
}

fn size(entry: &Object<'_>) -> Result<Size, Problem> {
    let Some(total) = entry.objects("totalResource").next().transpose()? else {
        // Before Hadoop 3.3. What is available is negative on a node that is overcommitted.
        let sum = |keys: [&str; 2]| {
            let [free, used] =
                keys.map(|it| entry.integer(it).map(|it| i64::from(it.unwrap_or(0))));
            Ok::<_, Problem>((free? + used?).max(0) as u64)
        };
        return Ok(Size::new(
            sum(["availMemoryMB", "usedMemoryMB"])?,
            sum(["availableVirtualCores", "usedVirtualCores"])?,
        ));
    };
    let mut size = Size::new(
        total.whole("memory", Resources::MAX_AMOUNT)?.unwrap_or(0),
        total.whole("vCores", MAX_CORES)?.unwrap_or(0),
    );
    for all in total.objects("resourceInformations") {
        for one in all?.objects("resourceInformation") {
            let one = one?;
            if let Some(name) = one.text("name")?.filter(|it| it != MEMORY && it != CPU) {
                size = size.with(&name, one.whole("value", Resources::MAX_AMOUNT)?.unwrap_or(0));
            }
        }
    }
    Ok(size)
}
