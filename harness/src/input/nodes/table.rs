//! A table of nodes, with some that are alike on each row. An openb node list is one.

use std::collections::HashMap;

use allotter::Resources;

use super::{Entry, set_label};
use crate::cluster::{Host, MAX_NODES, Node};
use crate::input::named_columns::{Record, Schema};
use crate::input::number::{thousandths, whole};
use crate::input::size::{MAX_CORES, YARN_GPU};
use crate::input::text::Source;
use crate::input::times::{self, Unit};
use crate::input::{GPU, Problem, Size, memory, openb};
use crate::pack::DEVICE;

const TIMES: [&str; 4] = ["join_at", "drain_at", "down_at", "up_at"];

const SCHEMA: Schema = Schema {
    required: &[],
    optional: &[
        "node",
        "count",
        "size",
        "memory_mb",
        "vcores",
        "cpu_milli",
        "gpus",
        "model",
        "rack",
        "label",
        "state",
        "join_at",
        "drain_at",
        "down_at",
        "up_at",
    ],
    aliases: &[
        ("name", "node"),
        ("sn", "node"),
        ("host", "node"),
        ("hostname", "node"),
        ("memory", "memory_mb"),
        ("memory_mib", "memory_mb"),
        ("memory_gb", "memory_mb"),
        ("memory_gib", "memory_mb"),
        ("cores", "vcores"),
        ("cpus", "vcores"),
        ("gpu", "gpus"),
        ("gpu_model", "model"),
        ("labels", "label"),
        ("fail_at", "down_at"),
        ("return_at", "up_at"),
    ],
};

pub(super) fn read(source: &Source<'_>, default: &Size) -> Result<Vec<Node>, Problem> {
    let table = SCHEMA.open(source)?;
    if ["duration", "num_gpu"].iter().any(|it| table.has(it)) {
        return Err(source.problem("is a trace of jobs, and no list of nodes"));
    }
    let types = default.custom.keys().cloned().chain([GPU, YARN_GPU].map(Into::into)).collect();
    let weighty = ["count", "memory_mb", "vcores", "gpus", "rack", "label", "down_at", "up_at"];
    let weighty: Vec<_> =
        weighty.into_iter().filter(|&it| it != "vcores" || !table.has("cpu_milli")).collect();
    let (custom, memory_unit) =
        (table.custom_columns(&types, &weighty)?, memory::unit_of(&table, "memory_mb"));

    let (mut nodes, mut by_name) = (Vec::<Node>::new(), HashMap::new());
    table.read(|row| {
        let warn = |cause: &str| source.warn(cause, || Some(row.line()));
        let host = Host {
            name: row.text("node").into(),
            rack: row.text("rack").trim_start_matches('/').into(),
        };
        let mut node = Node::new(host, row.with_custom(size(row, default, memory_unit)?, &custom)?);
        node.gpu_model = openb::model_name(row.text("model"));
        set_label(&mut node, row.text("label"));
        let [join, drain, down, up] = TIMES.map(|column| {
            row.optional(column, |it| {
                times::moment(it, Unit::or_seconds(&table, column), row.has_decimal_point)
            })
        });
        let count = row.optional("count", |it| whole(it, MAX_NODES as u64))?.unwrap_or(1);
        let (first, state) = (nodes.len(), Some(row.text("state").into()));
        Entry { node, count, state, times: [join?, drain?, down?, up?] }
            .add_to(&mut nodes, warn)?;

        // A name that comes again with times is a further outage of the same node.
        for mut node in nodes.split_off(first) {
            match *by_name.entry(node.host.name.clone()).or_insert(nodes.len()) {
                at if at == nodes.len() => nodes.push(node),
                at if !node.changes.is_empty() => nodes[at].changes.append(&mut node.changes),
                _ => {
                    warn("a name comes again, and counts as another node");
                    nodes.push(node);
                }
            }
        }
        Ok(())
    })?;
    Ok(nodes)
}

fn size(row: &Record<'_>, default: &Size, memory_unit: Option<u64>) -> Result<Size, String> {
    let mut size = row.optional("size", str::parse)?.unwrap_or_else(|| default.clone());
    let memory =
        row.optional("memory_mb", |it| memory::mebibytes(it, memory_unit, row.has_decimal_point))?;
    let cores = row.optional("vcores", |it| thousandths(it, row.has_decimal_point, MAX_CORES))?;
    let milli = row.optional("cpu_milli", |it| whole(it, Resources::MAX_AMOUNT))?;
    (size.memory_mb, size.milli_vcores) =
        (memory.unwrap_or(size.memory_mb), cores.or(milli).unwrap_or(size.milli_vcores));
    Ok(match row.optional("gpus", |it| whole(it, openb::MAX_DEVICES))? {
        Some(devices) => size.with(YARN_GPU, 0).with(GPU, devices * DEVICE),
        None => size,
    })
}
