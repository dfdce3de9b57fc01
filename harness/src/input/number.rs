//! Whole numbers, as people and spreadsheets write them.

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
    let unsigned = text.strip_prefix('+').unwrap_or(text);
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

/// Whether it was meant as a number, be it a valid one or not.
pub(super) fn looks_numeric(text: &str) -> bool {
    text.trim_start_matches(['+', '-']).starts_with(|first: char| first.is_ascii_digit())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_read() {
        for text in ["1234000", "+1234000", "1,234,000", "1 234 000", "1234000.0", "1,234,000.00"] {
            assert_eq!(whole(text, u64::MAX), Ok(1_234_000), "{text}");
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
