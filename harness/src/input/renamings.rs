//! `--column ours=theirs`: which heading of an export is which of our columns.

use std::cell::Cell;
use std::rc::Rc;

use super::named_columns::plain;
use super::problem::quoted;

/// Its copies share which of the headings some table has had.
#[derive(Clone, Debug, Default)]
pub struct Renamings(Rc<[Renaming]>);

#[derive(Debug)]
struct Renaming {
    ours: String,
    theirs: String,
    is_used: Cell<bool>,
}

impl Renamings {
    /// Each pair is our name and then theirs.
    pub fn new(pairs: &[(String, String)]) -> Self {
        let renaming = |(ours, theirs): &(String, String)| Renaming {
            ours: ours.clone(),
            theirs: theirs.clone(),
            is_used: Cell::new(false),
        };
        Self(pairs.iter().map(renaming).collect())
    }

    fn find(&self, heading: &str) -> Option<&Renaming> {
        self.0.iter().find(|it| plain(&it.theirs) == plain(heading))
    }

    pub(super) fn ours(&self, heading: &str) -> Option<&str> {
        self.find(heading).map(|it| &*it.ours)
    }

    pub(super) fn note_use(&self, heading: &str) {
        self.find(heading).inspect(|it| it.is_used.set(true));
    }

    /// A heading that no table has was misspelt, and its column would have its default.
    pub fn check_used(&self) -> Result<(), String> {
        let unused = self.0.iter().find(|it| !it.is_used.get());
        unused.map_or(Ok(()), |it| {
            Err(format!("--column {}: no table has the heading {}", it.ours, quoted(&it.theirs)))
        })
    }
}
