//! Tables whose header row names the columns, in any order.

use std::collections::BTreeSet;

use allotter::Resources;

use super::problem::quoted;
use super::rows::{self, DELIMITERS, MAX_TITLE_ROWS, Row, is_total_label};
use super::size::{GPU, YARN_GPU};
use super::text::Source;
use super::{Problem, number};
use crate::input::Size;

/// What `--column` renames a heading to, to leave it out.
const IGNORED: &str = "ignored";

/// The columns of one kind of table.
pub(super) struct Schema {
    pub(super) required: &'static [&'static str],
    pub(super) optional: &'static [&'static str],
    /// Other headings, each with the column that it means.
    pub(super) aliases: &'static [(&'static str, &'static str)],
}

pub(super) struct Table<'a> {
    source: &'a Source<'a>,
    schema: &'a Schema,
    delimiter: u8,
    /// As it is written.
    pub(super) header: Row,
    columns: Vec<String>,
}

/// `Memory (MB)` is `memory_mb`.
pub(super) fn plain(heading: &str) -> String {
    let words = heading.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

impl Schema {
    fn column(&self, heading: &str) -> String {
        let plain = plain(heading);
        let bare = |name: &str| name.replace('_', "");
        let own = self.required.iter().chain(self.optional).map(|&name| (name, name));
        let known = own.chain(self.aliases.iter().copied()).find(|it| bare(it.0) == bare(&plain));
        known.map_or(plain, |(_, column)| column.into())
    }

    /// A heading that is renamed to a column wins over one that has the column's name.
    fn columns(&self, header: &Row, source: &Source<'_>) -> Vec<String> {
        let renamed: Vec<_> = header
            .cells
            .iter()
            .map(|it| source.renamings.ours(it).map(|it| self.column(it)))
            .collect();
        let own = |heading: &str| {
            Some(self.column(heading))
                .filter(|it| !renamed.iter().flatten().any(|other| other == it))
        };
        renamed
            .iter()
            .zip(&header.cells)
            .map(|(ours, it)| ours.clone().or_else(|| own(it)).unwrap_or_default())
            .collect()
    }

    /// The column that `heading` is nearly a name of, among `columns`.
    fn nearest(&self, heading: &str, columns: &[&'static str]) -> Option<&'static str> {
        let is_filler = |word: &&str| {
            ["n", "no", "nr", "num", "number", "of", "count", "req", "requested", "per"]
                .contains(word)
        };
        let bare: String = plain(heading).split('_').filter(|it| !is_filler(it)).collect();
        let stems = [
            Some(&*bare),
            bare.strip_prefix("num"),
            bare.strip_prefix('n'),
            bare.strip_suffix("count"),
        ];
        let own = columns.iter().map(|&it| (it, it));
        let mut names =
            own.chain(self.aliases.iter().copied().filter(|it| columns.contains(&it.1)));
        let is_near = |name: &str| {
            stems
                .iter()
                .flatten()
                .any(|it| strsim::damerau_levenshtein(it, &name.replace('_', "")) <= 1)
        };
        names.find(|it| is_near(it.0)).map(|it| it.1)
    }

    fn knows(&self, column: &str) -> bool {
        self.required.contains(&column) || self.optional.contains(&column)
    }

    /// Of the first rows under each delimiter, the one that names the most columns.
    pub(super) fn find<'a>(&'a self, source: &'a Source<'a>) -> Option<Table<'a>> {
        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
            let rows = rows::with_comments(&source.text, delimiter).filter(|it| !it.is_comment());
            rows.take(MAX_TITLE_ROWS + 1).map(move |header| {
                let columns = self.columns(&header, source);
                Table { source, schema: self, delimiter, header, columns }
            })
        });
        let known = |table: &Table<'_>| {
            let required = self.required.iter().filter(|it| table.has(it)).count();
            // Spaces also split a heading of several words, so they count only as the last resort.
            let is_spaced = table.delimiter == b' ';
            (required, !is_spaced, table.columns.iter().filter(|it| self.knows(it)).count())
        };
        let best = candidates.min_by_key(|table| std::cmp::Reverse(known(table)));
        best.filter(|table| known(table).0 > 0 || (self.required.is_empty() && known(table).2 > 0))
    }

    /// The header must have each required column, and no known one twice.
    pub(super) fn open<'a>(&'a self, source: &'a Source<'a>) -> Result<Table<'a>, Problem> {
        let names = if self.required.is_empty() { self.optional } else { self.required };
        let none = || source.problem(format!("has no header with {}", names.join(", ")));
        let table = self.find(source).ok_or_else(none)?;
        let in_header = |cause| Err(source.on_line(table.header.line, cause));
        if let Some(missing) = self.required.iter().find(|column| !table.has(column)) {
            return in_header(format!(
                "the header has no column {missing}; if it has another heading, give --column {missing}=HEADING"
            ));
        }
        table.header.cells.iter().for_each(|it| source.renamings.note_use(it));
        let mut known: Vec<_> = table.columns.iter().filter(|it| self.knows(it)).collect();
        known.sort();
        match known.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(twice) => in_header(format!("the header has {} twice", quoted(twice[0]))),
            None => Ok(table),
        }
    }
}

impl Table<'_> {
    pub(super) fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    /// The heading of a column, as it is written.
    pub(super) fn heading(&self, column: &str) -> &str {
        self.record(&self.header).text(column)
    }

    /// The last of `units` that the column's name ends in: ours if it is renamed, or else the heading.
    pub(super) fn unit_of<T: Copy>(&self, column: &str, units: &[(&str, T)]) -> Option<T> {
        let heading = self.heading(column);
        let unit = |name: &str| {
            let name = plain(name);
            let word = name.rsplit_once('_').map_or(name.strip_prefix(column), |it| Some(it.1))?;
            units.iter().find(|it| it.0 == word).map(|it| it.1)
        };
        self.source.renamings.ours(heading).and_then(unit).or_else(|| unit(heading))
    }

    /// The names that the schema does not know, with their positions.
    fn others(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self
            .header
            .cells
            .iter()
            .map(|it| self.source.renamings.ours(it).unwrap_or(it))
            .enumerate();
        names.filter(|&(at, it)| {
            !it.is_empty() && it != IGNORED && !self.schema.knows(&self.columns[at])
        })
    }

    /// The position of each column that is one of the custom `types`. Any other unknown column draws a warning,
    /// or an error if it may be meant as one of the `weighty` ones, whose default every row would get.
    pub(super) fn custom_columns(
        &self,
        types: &BTreeSet<String>,
        weighty: &[&'static str],
    ) -> Result<Vec<(usize, String)>, Problem> {
        let (mut found, line) = (Vec::new(), self.header.line);
        let missing: Vec<_> = weighty.iter().copied().filter(|it| !self.has(it)).collect();
        for (at, name) in self.others() {
            let (column, heading) =
                (format!("the column {}", quoted(name)), &self.header.cells[at]);
            let is_memory = plain(name).starts_with("mem") && missing.contains(&"memory_mb");
            let meant =
                is_memory.then_some("memory_mb").or_else(|| self.schema.nearest(name, &missing));
            match (types.iter().find(|it| plain(it) == plain(name)), meant) {
                (Some(name), _) => found.push((at, name.clone())),
                _ if name != heading => {
                    return Err(self.source.on_line(
                        line,
                        format!("--column names {column}, and there is none such"),
                    ));
                }
                (None, Some(meant)) => {
                    let heading = quoted(heading);
                    let advice = format!(
                        "rename it, or give --column {meant}={heading} or --column {IGNORED}={heading}"
                    );
                    return Err(self
                        .source
                        .on_line(line, format!("{column} looks like {meant}; {advice}")));
                }
                (None, None) => self.source.warn(&format!("{column} is ignored"), || Some(line)),
            }
        }
        let of_gpus = found.iter().filter(|it| [GPU, YARN_GPU].contains(&&*it.1)).count()
            + usize::from(self.has("gpus"));
        if of_gpus > 1 {
            self.source
                .warn("the header has two columns of GPUs, and the larger figure counts", || {
                    Some(line)
                });
        }
        Ok(found)
    }

    fn record<'a>(&'a self, row: &'a Row) -> Record<'a> {
        Record { columns: &self.columns, row, has_decimal_point: self.delimiter == b',' }
    }

    /// Reads each row, of which there must be one.
    pub(super) fn read<T>(
        &self,
        mut read_row: impl FnMut(&Record<'_>) -> Result<T, String>,
    ) -> Result<Vec<T>, Problem> {
        let (source, width) = (self.source, self.columns.len());
        let all = rows::with_comments(&source.text, self.delimiter);
        let mut rows = all.skip_while(|row| row.line <= self.header.line).peekable();
        let mut values = Vec::new();
        while let Some(row) = rows.next() {
            let value = match row.cells.len() {
                cells if row.is_comment() => {
                    if cells >= self.schema.required.len().max(2) {
                        source.warn("a row that starts with # is skipped", || Some(row.line));
                    }
                    continue;
                }
                // Exports that are joined repeat it.
                _ if row.cells == self.header.cells => continue,
                cells if cells > width => Err(format!("has {cells} cells under {width} columns")),
                _ if rows.peek().is_none() && row.cells.iter().any(|it| is_total_label(it)) => {
                    Err("is a row of totals; remove it".into())
                }
                _ if row.cells.iter().any(|cell| self.has_swallowed_a_row(cell)) => {
                    Err("a quote is not closed on its line".into())
                }
                _ => read_row(&self.record(&row)),
            };
            values.push(value.map_err(|cause| source.on_line(row.line, cause))?);
        }
        match values.is_empty() {
            true => Err(source.problem("has no rows under its header")),
            false => Ok(values),
        }
    }

    fn has_swallowed_a_row(&self, cell: &str) -> bool {
        let cells = |line: &str| line.split(char::from(self.delimiter)).count();
        cell.lines().skip(1).any(|line| cells(line) >= self.columns.len())
    }
}

/// One row under the header.
pub(super) struct Record<'a> {
    columns: &'a [String],
    row: &'a Row,
    /// Spreadsheets that write a decimal comma do not separate cells with commas.
    pub(super) has_decimal_point: bool,
}

impl<'a> Record<'a> {
    pub(super) fn line(&self) -> u64 {
        self.row.line
    }

    pub(super) fn cell(&self, at: usize) -> &'a str {
        self.row.cells.get(at).map_or("", String::as_str)
    }

    /// Empty if the file has no such column.
    pub(super) fn text(&self, column: &str) -> &'a str {
        self.columns.iter().position(|name| name == column).map_or("", |at| self.cell(at))
    }

    /// A row that has no name goes by its line.
    pub(super) fn name(&self, column: &str) -> String {
        match self.text(column) {
            "" => format!("line {}", self.row.line),
            name => name.into(),
        }
    }

    pub(super) fn parse<T, E: ToString>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, String> {
        let text = self.text(column);
        parse(text).map_err(|cause| format!("{column} {} {}", quoted(text), cause.to_string()))
    }

    /// As `parse`, for a cell that may be empty.
    pub(super) fn optional<T, E: ToString>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, String> {
        (!self.text(column).is_empty()).then(|| self.parse(column, parse)).transpose()
    }

    pub(super) fn number(&self, column: &str, most: u64) -> Result<u64, String> {
        self.parse(column, |text| number::whole(text, most))
    }
}

impl Record<'_> {
    /// `size` with the amounts in the columns of custom types.
    pub(super) fn with_custom(
        &self,
        size: Size,
        columns: &[(usize, String)],
    ) -> Result<Size, String> {
        columns.iter().filter(|it| !self.cell(it.0).is_empty()).try_fold(
            size,
            |size, (at, name)| {
                let amount = number::whole(self.cell(*at), Resources::MAX_AMOUNT);

                Ok(size.with(
                    name,
                    amount.map_err(|it| format!("{name} {} {it}", quoted(self.cell(*at))))?,
                ))
            },
        )
    }
}
