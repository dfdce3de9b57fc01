//! A file's text, and the warnings that come of reading it.

use std::cell::RefCell;
use std::path::Path;

use super::{Problem, Renamings};

/// Room for millions of jobs. It bounds what a gzip file unpacks to as well.
const MAX_MEBIBYTES: usize = 512;
const MAX_WARNINGS: usize = 50;

/// A file and its text, in which every line ends in `\n`.
pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) text: String,
    pub(super) renamings: Renamings,
    /// The first of each cause, and how often that came.
    warnings: RefCell<Vec<(Problem, u64)>>,
}

impl<'a> Source<'a> {
    pub(super) fn read(path: &'a Path) -> Result<Self, Problem> {
        let text = allotter::files::read_text(path, MAX_MEBIBYTES)
            .map_err(|it| Problem { line: it.line(), ..Problem::in_file(path, it.cause()) })?;

        Ok(Self { path, text, renamings: Renamings::default(), warnings: RefCell::default() })
    }

    pub(super) fn problem(&self, cause: impl ToString) -> Problem {
        Problem::in_file(self.path, cause)
    }

    pub(super) fn on_line(&self, line: u64, cause: impl ToString) -> Problem {
        Problem::on_line(self.path, line, cause)
    }

    /// The line on which `part`, a slice of the text, starts.
    pub(super) fn line_of(&self, part: &str) -> u64 {
        let above = &self.text[..part.as_ptr().addr() - self.text.as_ptr().addr()];
        above.matches('\n').count() as u64 + 1
    }

    /// A cause is reported once, with its count, since finding a line takes time.
    pub(super) fn warn(&self, cause: &str, line: impl FnOnce() -> Option<u64>) {
        let mut warnings = self.warnings.borrow_mut();
        let cause = if warnings.len() < MAX_WARNINGS { cause } else { "has further warnings" };
        match warnings.iter_mut().find(|(known, _)| known.cause == cause) {
            Some((_, count)) => *count += 1,
            None => warnings.push((Problem { line: line(), ..self.problem(cause) }, 1)),
        }
    }

    pub(super) fn warnings(&self) -> Vec<Problem> {
        let counted = |(problem, count): (Problem, u64)| match count {
            1 => problem,
            _ => Problem { cause: format!("{} ({count} times)", problem.cause), ..problem },
        };
        self.warnings.take().into_iter().map(counted).collect()
    }
}

/// For a file whose lines need no warnings.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    Source::read(path).map(|source| source.text)
}
