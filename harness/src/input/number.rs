//! Numbers, as people and spreadsheets write them.

use std::borrow::Cow;

const GROUP_MARKS: [char; 7] = [',', '\'', '’', '_', ' ', '\u{a0}', '\u{202f}'];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum NotWhole {
    #[error("is empty")]
    Empty,
    #[error("is negative")]
    Negative,
    #[error("is in scientific notation, which may have lost digits; write it in full")]
    Scientific,
    #[error("is above the limit of {0}")]
    TooLarge(u64),
    #[error("is not a whole number; write it in digits alone")]
    Other,
}

/// Reads `1234567`, `1,234,567` or `1234567.0`. It refuses `1.000`, which may be 1 or 1000.
pub(super) fn whole(text: &str, most: u64) -> Result<u64, NotWhole> {
    let plain = without_exponent(text);
    let unsigned = plain.strip_prefix('+').unwrap_or(&plain);
    let Some(digits) = ungrouped(without_zero_fraction(unsigned)) else {
        return Err(match text.parse::<f64>() {
            _ if text.is_empty() => NotWhole::Empty,
            Ok(value) if value < 0.0 => NotWhole::Negative,
            Ok(_) if text.contains(['e', 'E']) => NotWhole::Scientific,
            _ => NotWhole::Other,
        });
    };
    digits.parse().ok().filter(|&value| value <= most).ok_or(NotWhole::TooLarge(most))
}

pub(super) fn integer(text: &str) -> Result<i32, NotWhole> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    whole(digits, i32::MAX as u64).map(|value| sign * value as i32)
}

/// Reads `1.5` or `1,5` as 1500, and rounds to the nearest. `1,500` may be either number, and so
/// may `1.500` where the decimal mark is not known to be a point.
pub(super) fn thousandths(text: &str, has_decimal_point: bool, most: u64) -> Result<u64, String> {
    let text = &*without_exponent(text);
    let mark = text.rfind(['.', ',']).filter(|&at| text.matches(&text[at..=at]).count() == 1);
    let (units, fraction) = mark.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
    let may_be_grouped =
        fraction.len() == 3 && (1..=3).contains(&units.len()) && !units.starts_with(['0', '-']);
    if may_be_grouped && !has_decimal_point {
        return Err("is ambiguous: its mark may be a decimal one or may group thousands".into());
    }
    let (units, fraction) =
        if may_be_grouped && text.contains(',') { (text, "") } else { (units, fraction) };
    let units = if units.is_empty() && !fraction.is_empty() { "0" } else { units };
    let is_digits = fraction.bytes().all(|byte| byte.is_ascii_digit());
    let units = whole(if is_digits { units } else { text }, most).map_err(|cause| match cause {
        NotWhole::Other => "is not a number".into(),
        cause => cause.to_string(),
    })?;
    let ten_thousandths: u64 = format!("{fraction:0<4.4}").parse().unwrap_or(0);
    Ok(units * 1000 + (ten_thousandths + 5) / 10)
}

/// Whether it was meant as a number, be it a valid one or not.
pub(super) fn looks_numeric(text: &str) -> bool {
    text.trim_start_matches(['+', '-']).starts_with(|first: char| first.is_ascii_digit())
}

/// Writes `1.200E+03` in full. `1.2E+03` stays, since a spreadsheet may have rounded it.
fn without_exponent(text: &str) -> Cow<'_, str> {
    let in_full = || {
        let (mantissa, exponent) = text.split_once(['e', 'E'])?;
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let has_every_digit = exponent.parse::<i32>().ok()? <= decimals as i32;
        let value = text.parse::<f64>().ok().filter(|&it| has_every_digit && it < 1e15)?;
        // Over three decimals tell the point from a mark that groups thousands.
        Some(if value.fract() == 0.0 { format!("{value}") } else { format!("{value}000") })
    };
    in_full().map_or(text.into(), Cow::Owned)
}

fn without_zero_fraction(text: &str) -> &str {
    match text.rsplit_once(['.', ',']) {
        Some((whole, zeros)) if zeros.len() != 3 && zeros.bytes().all(|it| it == b'0') => whole,
        _ => text,
    }
}

fn ungrouped(text: &str) -> Option<String> {
    let groups: Vec<&str> = text.split(GROUP_MARKS).collect();
    let (first, rest) = groups.split_first()?;
    let is_well_grouped = rest.is_empty()
        || (first.len() <= 3 && !first.starts_with('0') && rest.iter().all(|it| it.len() == 3));
    let digits = groups.concat();
    let is_digits = !first.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_well_grouped && is_digits).then_some(digits)
}

/// Whether a number has a unit after it.
pub(super) fn has_unit(text: &str) -> bool {
    looks_numeric(text) && text.ends_with(|last: char| last.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_read() {
        for text in [
            "1234000",
            "1.234000E+06",
            "+1234000",
            "1,234,000",
            "1 234 000",
            "1234000.0",
            "1,234,000.00",
        ] {
            assert_eq!(whole(text, u64::MAX), Ok(1_234_000), "{text}");
        }
    }

    #[test]
    fn a_fraction_takes_either_mark_unless_it_could_group_thousands() {
        for (text, value) in
            [("2", 2000), ("9.05E+01", 90_500), ("1,5", 1500), (".25", 250), ("0,125", 125)]
                .into_iter()
                .chain([
                    ("1,234.5", 1_234_500),
                    ("1234.5678", 1_234_568),
                    ("1,000,000", 1_000_000_000),
                ])
        {
            assert_eq!(thousandths(text, false, u32::MAX.into()), Ok(value), "{text}");
        }
        assert_eq!(thousandths("1.500", true, 9999), Ok(1500));
        assert_eq!(thousandths("1,500", true, 9999), Ok(1_500_000));
        for text in ["1.500", "1,500", "-0.5", "1.5e3", "1.5 h", "", "."] {
            assert!(thousandths(text, false, 9999).is_err(), "{text}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for text in ["1.000", "1,5", "0,500", "12,34,567", "1.5", "NaN", "ten", ",", "."] {
            assert_eq!(whole(text, u64::MAX), Err(NotWhole::Other), "{text}");
        }
        assert_eq!(whole("5.3E+10", u64::MAX), Err(NotWhole::Scientific));
        assert_eq!(whole("-1", u64::MAX), Err(NotWhole::Negative));
        assert_eq!(whole("99999999999999999999", 7), Err(NotWhole::TooLarge(7)));
    }
}
