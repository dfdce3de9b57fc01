//! Errors and warnings, each with its file and line.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) file: Arc<Path>,
    pub(crate) line: Option<u64>,
}

impl Place {
    pub(crate) fn in_file(file: &Path) -> Self {
        Self { file: file.into(), line: None }
    }

    pub(crate) fn at(&self, line: u64) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }

    pub(crate) fn error(&self, cause: impl Display) -> FileError {
        FileError { place: self.clone(), cause: printable(cause) }
    }

    pub(crate) fn warning(&self, kind: WarningKind, message: impl Display) -> Warning {
        Warning { place: self.clone(), kind, message: printable(message), lifts_restriction: false }
    }

    /// How a message about `other` names this place.
    pub(crate) fn seen_from(&self, other: &Self) -> String {
        match self.line {
            Some(line) if self.file == other.file => format!("line {line}"),
            _ => self.to_string(),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(self.file.display()))?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))
    }
}

/// Why a configuration cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct FileError {
    place: Place,
    cause: String,
}

impl FileError {
    /// The file or the folder that is at fault.
    pub fn file(&self) -> &Path {
        &self.place.file
    }

    /// From 1. `None` if it concerns the whole file.
    pub fn line(&self) -> Option<u64> {
        self.place.line
    }

    /// What is wrong there.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// YARN 3.5 would refuse the file. The meaning is clear, so it is read all the same.
    YarnRefuses,
    /// The setting takes no part in scheduling, here or in YARN.
    Ignored,
    /// As `Ignored`, but the setting would work in another place.
    Misplaced,
    /// YARN acts on the setting, and Allotter does not.
    Unsupported,
    /// The setting takes effect, but probably not as it was meant.
    Suspicious,
}

impl WarningKind {
    /// `yarn-refuses`, `ignored`, `misplaced`, `unsupported` or `suspicious`.
    pub fn name(self) -> &'static str {
        match self {
            Self::YarnRefuses => "yarn-refuses",
            Self::Ignored => "ignored",
            Self::Misplaced => "misplaced",
            Self::Unsupported => "unsupported",
            Self::Suspicious => "suspicious",
        }
    }
}

/// A setting that does not do all that it says, or that YARN would refuse.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    place: Place,
    kind: WarningKind,
    message: String,
    pub(super) lifts_restriction: bool,
}

impl Warning {
    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// Whether the setting is unsupported, and under YARN would limit who runs what. A host that
    /// must be as strict as YARN refuses such a configuration.
    pub fn lifts_restriction(&self) -> bool {
        self.lifts_restriction
    }

    /// The file that holds the setting.
    pub fn file(&self) -> &Path {
        &self.place.file
    }

    /// From 1. `None` if it concerns the whole file.
    pub fn line(&self) -> Option<u64> {
        self.place.line
    }

    /// The setting, and what becomes of it.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            WarningKind::YarnRefuses => "YARN would refuse this",
            kind => kind.name(),
        };
        write!(f, "{}: {kind}: {}", self.place, self.message)
    }
}

/// One line of bounded length that cannot steer a terminal.
fn printable(text: impl Display) -> String {
    let (text, mut line) = (text.to_string(), String::new());
    for c in shortened(&text, 1000).chars() {
        if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

pub(crate) fn quoted(value: &str) -> String {
    format!("{:?}", shortened(value, 80))
}

fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// The known name that `name` is probably a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, most) = (name.to_lowercase(), if name.len() < 8 { 1 } else { 2 });
    let near = known.into_iter().filter(|it| *it != name && it.len().abs_diff(name.len()) <= most);
    let near = near.map(|it| (strsim::osa_distance(&lower, &it.to_lowercase()), it));
    near.filter(|&(distance, _)| distance <= most).min().map(|(_, it)| it)
}

/// The end of a message about an unknown name.
pub(crate) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, known).map(|it| format!("; did you mean {it}?")).unwrap_or_default()
}
