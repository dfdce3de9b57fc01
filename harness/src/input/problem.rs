//! What is wrong with a file, and where.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub file: PathBuf,
    /// From 1. `None` if it concerns the whole file.
    pub line: Option<u64>,
    pub cause: String,
}

impl Problem {
    pub(super) fn in_file(file: &Path, cause: impl ToString) -> Self {
        Self { file: file.into(), line: None, cause: cause.to_string() }
    }

    pub(super) fn on_line(file: &Path, line: u64, cause: impl ToString) -> Self {
        Self { line: Some(line), ..Self::in_file(file, cause) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file.display(), self.cause),
            None => write!(f, "{}: {}", self.file.display(), self.cause),
        }
    }
}

/// Quotes a value for a message, cut short so that a broken file cannot flood the terminal.
pub(super) fn quoted(value: &str) -> String {
    match value.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &value[..end]),
        None => format!("{value:?}"),
    }
}
