//! SWIM traces: one MapReduce job on each row.

mod columns;
mod model;

use self::columns::{COUNT, Columns};
use super::Problem;
use super::number::looks_numeric;
use super::problem::quoted;
use super::rows::{self, MAX_TITLE_ROWS, Row, is_total_label};
use super::text::Source;
use super::trace::Jobs;
use crate::input::number::whole;

/// Whether it has SWIM's words for headings, or SWIM's rows. An empty file counts, so that it is called empty.
pub(super) fn is_swim(source: &Source<'_>) -> bool {
    let rows: Vec<Row> = rows::split(&source.text, COUNT).take(2 * MAX_TITLE_ROWS).collect();
    let has_word = |cell: &String| {
        ["shuffle", "input", "output"].iter().any(|it| cell.to_lowercase().contains(it))
    };
    let is_job = |row: &&Row| {
        row.cells.len() == COUNT
            && row.cells[1..].iter().filter(|it| looks_numeric(it)).count() >= COUNT - 2
    };
    let seconds = |row: &Row, at: usize| whole(&row.cells[at], u64::MAX).ok();
    let jobs: Vec<_> = rows.iter().filter(is_job).collect();
    // Under other headings, only the column of gaps tells it from any table of six numbers.
    let has_gaps = jobs.windows(2).all(|it| {
        seconds(it[1], 1).zip(seconds(it[0], 1)).map(|it| it.0.abs_diff(it.1)) == seconds(it[1], 2)
    });
    match rows.iter().find(|it| is_header(it)) {
        Some(header) => header.cells.iter().any(has_word) || (jobs.len() > 1 && has_gaps),
        None => {
            rows.is_empty()
                || !jobs.is_empty()
                || source
                    .text
                    .lines()
                    .take(MAX_TITLE_ROWS)
                    .any(|it| it.split('\t').filter(|it| looks_numeric(it)).count() == COUNT - 1)
        }
    }
}

pub(super) fn read(source: &Source<'_>, jobs: &mut Jobs) -> Result<(), Problem> {
    let mut rows = rows::split(&source.text, COUNT).peekable();
    let on_line = |row: &Row, cause: String| source.on_line(row.line, cause);

    let titles: Vec<Row> =
        std::iter::from_fn(|| rows.next_if(is_title)).take(MAX_TITLE_ROWS + 1).collect();
    if !titles.is_empty() && (titles.len() > MAX_TITLE_ROWS || rows.peek().is_none()) {
        return Err(on_line(
            &titles[0],
            format!("is no known trace: more than {MAX_TITLE_ROWS} rows stand above the first job"),
        ));
    }
    let columns = match rows.next_if(is_header) {
        Some(row) => Columns::from_header(&row.cells).map_err(|cause| {
            on_line(&row, format!("as SWIM, {cause}; a table of jobs needs submit and duration"))
        })?,
        None => Columns::STANDARD,
    };
    let skip = |row: &Row, kind: &str| {
        let cause = format!("skipped as a {kind}: {}", quoted(&row.cells.join(" ")));
        source.warn(&cause, || Some(row.line));
    };
    titles.iter().for_each(|row| skip(row, "title"));
    while let Some(row) = rows.next() {
        if !jobs.all().is_empty() && rows.peek().is_none() && is_total(&row) {
            skip(&row, "total");
        } else {
            let record = columns.read(&row.cells);
            record.and_then(|it| jobs.push(model::job(it))).map_err(|it| on_line(&row, it))?;
        }
    }
    Ok(())
}

/// A broken job must not pass for a title, so a title has no number after its first cell. Nor
/// has it a tab or a line break, as a row that an open quote has swallowed does.
fn is_title(row: &Row) -> bool {
    row.cells.iter().filter(|cell| !cell.is_empty()).count() < COUNT - 1
        && !row.cells[1..].iter().any(|cell| looks_numeric(cell))
        && !row.cells.iter().any(|cell| cell.contains(['\t', '\n']))
        && row.cells[0].split([',', ';', '|', ' ']).filter(|it| looks_numeric(it)).count()
            < COUNT - 2
}

fn is_header(row: &Row) -> bool {
    row.cells.len() >= COUNT - 1 && !row.cells.iter().any(|cell| looks_numeric(cell))
}

/// A spreadsheet's sums would otherwise run as one more job, as large as all the others.
fn is_total(row: &Row) -> bool {
    is_total_label(&row.cells[0])
}
