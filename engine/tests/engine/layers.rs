//! Imports point one way. `docs/architecture.md` draws the same order.

use std::fs;
use std::path::Path;

/// Lowest first. Each folder may name only those before it.
const FOLDERS: &str = "collections sync lockfree model config rules histogram utilization accounting \
    registry shared metrics explain core planners shard handle state runtime monitor files";
/// The same within `core/`. A part comes before `Core`, which composes the parts.
const PARTS: &str = "indices forest context order nodes containers outbox latency usage requests holds stopping terms gangs limits gpu_quotas growths \
    Core planning fairness pipeline follow";

/// The first name after each `prefix`, outside the comments and the tests.
fn names_after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let shipped = text.lines().take_while(|&line| line != "mod tests {");
    let code = shipped.map(|line| line.split("//").next().unwrap());
    let rests = code.flat_map(move |line| line.split(prefix).skip(1));
    rests.map(|rest| rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap())
}

/// What the file names that is above it. `path` is under `src/`.
fn upward_imports(path: &str, text: &str) -> Vec<String> {
    let rank = |list: &str, name| list.split_whitespace().position(|it| it == name);
    let steps: Vec<_> = path.trim_end_matches(".rs").split('/').collect();
    let above = |list, own, prefix| {
        let own = rank(list, own).unwrap_or_else(|| panic!("{path} is in no layer"));
        // An unknown name is one that a higher module passes on.
        names_after(text, prefix).filter(move |&it| rank(list, it).is_none_or(|it| it > own))
    };
    let mut found: Vec<_> = above(FOLDERS, steps[0], "crate::").collect();
    match steps[..] {
        ["core", part, ref rest @ ..]
            if part != "mod" && rank(PARTS, part) < rank(PARTS, "Core") =>
        {
            let is_at_the_top = matches!(rest, [] | ["mod"]);
            found.extend(above(PARTS, part, "use super::").filter(|_| is_at_the_top));
            found.extend(above(PARTS, part, "crate::core::"));
        }
        ["planners", _, _] => found.extend(names_after(text, "crate::planners::")),
        _ => {}
    }
    found.into_iter().map(|name| format!("{path}: {name}")).collect()
}

fn check(root: &Path, path: &Path) -> (usize, Vec<String>) {
    if path.is_file() {
        let name = path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
        return (1, upward_imports(&name, &fs::read_to_string(path).unwrap()));
    }
    let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let checked = entries.filter(|it| !it.ends_with("lib.rs")).map(|it| check(root, &it));
    checked.fold((0, Vec::new()), |all, it| (all.0 + it.0, [all.1, it.1].concat()))
}

#[test]
fn no_file_imports_from_a_layer_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (files, found) = check(&root, &root);
    assert!(files > 100, "the engine's files were not found");
    assert_eq!(found, [""; 0]);
}

#[test]
fn each_kind_of_upward_import_is_found() {
    for (path, line) in [
        ("model/ids.rs", "use crate::config::Config;"),
        ("shared/mod.rs", "let it = crate::Handle::new();"),
        ("shared/mod.rs", "use crate::{model, shard};"),
        ("core/order/mod.rs", "use super::limits::Limits;"),
        ("core/order/key.rs", "use crate::core::Core;"),
        ("core/holds.rs", "use super::Core;"),
        ("planners/preemption/mod.rs", "use crate::planners::reservations::Reserver;"),
    ] {
        assert_eq!(upward_imports(path, line).len(), 1, "{path}: {line}");
    }
}
