//! A table of nodes, with some that are alike on each row. An openb node list is one.

use std::collections::HashMap;
use std::ops::Range;

use allotter::Resources;

use super::{Entry, set_label};
use crate::cluster::{Change, Host, MAX_NODES, Node};
use crate::input::named_columns::{Record, Schema};
use crate::input::number::{thousandths, whole};
use crate::input::problem::quoted;
use crate::input::size::{MAX_CORES, YARN_GPU};
use crate::input::text::Source;
use crate::input::times::{self, Unit};
use crate::input::{GPU, Problem, Size, memory, openb};
use crate::pack::DEVICE;

const TIMES: [&str; 4] = ["join_at", "drain_at", "down_at", "up_at"];

const AMOUNTS: [&str; 6] = ["count", "size", "memory_mb", "vcores", "cpu_milli", "gpus"];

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

    let (mut nodes, mut by_name) = (Vec::<Node>::new(), HashMap::<String, Range<usize>>::new());
    let has_amounts = |row: &Record<'_>| {
        AMOUNTS.iter().any(|it| !row.text(it).is_empty())
            || custom.iter().any(|it| !row.cell(it.0).is_empty())
    };
    table.read(|row| {
        let warn = |cause: &str| source.warn(cause, || Some(row.line()));
        let host = Host {
            name: row.text("node").into(),
            rack: row.text("rack").trim_start_matches('/').into(),
        };
        let is_bare = !has_amounts(row)
            && TIMES.iter().all(|it| row.text(it).is_empty())
            && AMOUNTS.iter().any(|it| table.has(it));
        let is_host = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|it| it.is_alphanumeric() || "-_.:".contains(it))
        };
        if is_bare && !is_host(&host.name) {
            return Err(format!("{} is no node; remove the row", quoted(row.cell(0))));
        } else if is_bare {
            warn("a row has no amounts, so it is one node of --node-size");
        }
        let has_gpus =
            custom.iter().any(|it| [GPU, YARN_GPU].contains(&&*it.1) && !row.cell(it.0).is_empty());
        let default =
            if has_gpus { default.clone().with(GPU, 0).with(YARN_GPU, 0) } else { default.clone() };
        let mut node =
            Node::new(host, row.with_custom(size(row, &default, memory_unit)?, &custom)?);
        node.gpu_model = openb::model_name(row.text("model"));
        set_label(&mut node, row.text("label"));
        let [join, drain, down, up] = TIMES
            .map(|column| row.optional(column, |it| moment(it, Unit::of(&table, column), row)));
        let count = row.optional("count", |it| whole(it, MAX_NODES as u64))?.unwrap_or(1);
        let (first, state) = (nodes.len(), Some(row.text("state").into()));
        Entry { node, count, state, times: [join?, drain?, down?, up?] }
            .add_to(&mut nodes, warn)?;

        let name = row.text("node");
        let Some(earlier) =
            by_name.get(name).filter(|_| !name.is_empty() && nodes.len() > first).cloned()
        else {
            by_name.insert(name.into(), first..nodes.len());
            return Ok(());
        };
        if nodes[first].changes.is_empty() {
            warn("a name comes again, and counts as another node");
            return Ok(());
        }
        // With times, it is a further outage of the same nodes.
        let again = nodes.split_off(first);
        let differs = |old: &Node| {
            old.size != again[0].size
                || (!row.text("count").is_empty() && earlier.len() != again.len())
        };
        if has_amounts(row) && nodes[earlier.clone()].iter().any(differs) {
            return Err(format!("{} has another size or count on an earlier row", quoted(name)));
        }
        nodes[earlier].iter_mut().try_for_each(|it| add_outage(it, &again[0].changes))
    })?;
    Ok(nodes)
}

fn moment(text: &str, unit: Option<Unit>, row: &Record<'_>) -> Result<u64, String> {
    let ms = times::moment(text, unit.unwrap_or(Unit::Seconds), row.has_decimal_point)?;
    match unit.is_none()
        && times::SPREADSHEET_DAYS.contains(&(ms / 1000))
        && !ms.is_multiple_of(1000)
    {
        true => Err(
            "is ambiguous: it may be a spreadsheet's count of days; write a date, or whole seconds"
                .into(),
        ),
        false => Ok(ms),
    }
}

fn add_outage(node: &mut Node, changes: &[(u64, Change)]) -> Result<(), String> {
    let span = |changes: &[(u64, Change)]| {
        changes[0].0..changes.last().filter(|it| it.1 == Change::Up).map_or(u64::MAX, |it| it.0)
    };
    let new = span(changes);
    if node
        .changes
        .split_inclusive(|it| it.1 == Change::Up)
        .map(span)
        .any(|old| old.start < new.end && new.start < old.end)
    {
        return Err("the outage overlaps one on an earlier row; join them".into());
    }
    node.changes.extend(changes);
    // At one time, an outage ends before the next begins.
    node.changes.sort_by_key(|it| (it.0, it.0 > 0 && it.1 != Change::Up));
    Ok(())
}

fn size(row: &Record<'_>, default: &Size, memory_unit: Option<u64>) -> Result<Size, String> {
    let of_memory = |text: &str| {
        memory::mebibytes(text, None, true).map(|memory_mb| Size { memory_mb, ..default.clone() })
    };
    let mut size = row
        .optional("size", |it| if it.contains('=') { it.parse() } else { of_memory(it) })?
        .unwrap_or_else(|| default.clone());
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
