//! Amounts of memory in cells and options, in MB. As in YARN, a GB is 1024 MB.

use allotter::Resources;

use super::named_columns::{Table, plain};
use super::number;

const UNITS: [(&str, u64); 7] = [
    ("mb", 1),
    ("mib", 1),
    ("gb", 1 << 10),
    ("gib", 1 << 10),
    ("g", 1 << 10),
    ("tb", 1 << 20),
    ("tib", 1 << 20),
];

/// How many MB a plain number in this column stands for, if its heading says.
pub(super) fn unit_of(table: &Table<'_>, column: &str) -> Option<u64> {
    let is_named = plain(table.heading(column)).ends_with("mb");
    table.unit_of(column, &UNITS).or(is_named.then_some(1))
}

/// Reads `4GB`, or a number of `unit`.
pub(super) fn mebibytes(
    text: &str,
    unit: Option<u64>,
    has_decimal_point: bool,
) -> Result<u64, String> {
    let most = Resources::MAX_AMOUNT;
    if number::has_unit(text) {
        let bytes = parse_size::Config::new().with_binary().parse_size(text.trim_end_matches('i'));
        let amount = bytes.ok().map(|it| it.div_ceil(1 << 20)).filter(|&it| it <= most);
        return amount.ok_or("is not an amount of memory, such as 4096 or 4GB".into());
    }
    match unit.ok_or("has no unit; write 4GB, or head the column memory_mb or memory_gb")? {
        1 => number::whole(text, most).map_err(|it| it.to_string()),
        unit => number::thousandths(text, has_decimal_point, most / unit / 1000)
            .map(|it| (it * unit).div_ceil(1000)),
    }
}

/// An amount that was typed in an option: MB, or with a unit.
pub fn typed_memory(text: &str) -> Result<u64, String> {
    mebibytes(text, Some(1), true)
}
