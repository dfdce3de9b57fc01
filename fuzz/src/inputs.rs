//! The command's readers of sizes, numbers, nodes, pods and traces.

use std::path::Path;

use allotter::Resources;
use allotter_harness::input::{self, Problem, Size};

use crate::{check_message, in_file};

fn read<T>(input: &[u8], reader: impl FnOnce(&Path) -> Result<T, Problem>) -> Option<T> {
    in_file(input, reader).inspect_err(|it| check_message(it, it.line, input)).ok()
}

/// What is read is read the same when it is written plainly.
pub(crate) fn size(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let Ok(size) = text.parse::<Size>().inspect_err(|it| check_message(it, None, input)) else {
        return false;
    };
    let (cores, milli) = (size.milli_vcores / 1000, size.milli_vcores % 1000);
    let custom = size.custom.iter().map(|(name, amount)| format!(",{name}={amount}"));
    let plain = format!("memory-mb={},vcores={cores}.{milli:03}", size.memory_mb);
    assert_eq!((plain + &custom.collect::<String>()).parse(), Ok(size));
    true
}

/// The number in a cell has the cell's digits, but for zeros at either end and an exponent.
pub(crate) fn number(input: &[u8]) -> bool {
    let cell = String::from_utf8_lossy(input).replace(['"', '\t'], "");
    let file = format!("cpu_milli\tmemory_mib\tgpu\n1\t\"{cell}\"\t0\n");
    let Some(nodes) = read(file.as_bytes(), input::read_gpu_nodes) else { return false };
    if cell.contains(['e', 'E']) {
        assert_eq!(cell.trim().parse(), Ok(nodes[0].memory_mb as f64));
        return true;
    }
    let digits: String = cell.chars().filter(char::is_ascii_digit).collect();
    assert_eq!(nodes[0].memory_mb.to_string().trim_matches('0'), digits.trim_matches('0'));
    assert!(!cell.contains('-') && nodes[0].memory_mb <= Resources::MAX_AMOUNT);
    true
}

pub(crate) fn nodes(input: &[u8]) -> bool {
    let default = Size::new(1024, 1);
    let Some(cluster) = read(input, |path| input::read_nodes(path, &default, &Default::default()))
    else {
        return false;
    };
    cluster.warnings.iter().for_each(|it| check_message(it, it.line, input));
    let largest = |size: &Size| size.custom.values().fold(size.memory_mb, |a, &b| a.max(b));
    let sizes = cluster.nodes.iter().map(|node| largest(&node.size).max(node.size.milli_vcores));
    assert!(sizes.max().expect("there is a node") <= Resources::MAX_AMOUNT);
    true
}

pub(crate) fn pods(input: &[u8]) -> bool {
    let Some(pods) = read(input, input::read_pods) else { return false };
    assert!(!pods.is_empty());
    assert!(pods.iter().all(|pod| pod.milli_gpu < 1000 || pod.milli_gpu % 1000 == 0));
    true
}

pub(crate) fn trace(input: &[u8]) -> bool {
    let Some(trace) = read(input, |path| {
        input::read_trace(
            path,
            &allotter_harness::input::Context {
                types: ["yarn.io/gpu".into()].into(),
                ..Default::default()
            },
        )
    }) else {
        return false;
    };
    trace.warnings.iter().for_each(|it| check_message(it, it.line, input));
    assert!(!trace.jobs.is_empty());
    true
}
