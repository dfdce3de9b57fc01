//! Queues' paths, which users may write without the root.

pub(crate) fn full_path(path: &str) -> String {
    if path == "root" || path.starts_with("root.") { path.into() } else { format!("root.{path}") }
}
