//! Moments and lengths of time in a table's cells, in milliseconds.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use super::named_columns::Table;
use super::number;
use super::trace::{MAX_MILLIS, MAX_SECONDS};

/// The unit of a column's plain numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Days,
}

/// The years 2000 to 2099, as a spreadsheet numbers their days.
pub(super) const SPREADSHEET_DAYS: std::ops::Range<u64> = 36_526..73_051;
/// The 1st of January 1970, as a spreadsheet numbers its days.
const SPREADSHEET_EPOCH: f64 = 25_569.0;

impl Unit {
    /// `None` if the heading names none, which means seconds.
    pub(super) fn of(table: &Table<'_>, column: &str) -> Option<Self> {
        use Unit::{Days, Hours, Milliseconds, Minutes, Seconds};
        let units = [
            ("ms", Milliseconds),
            ("millis", Milliseconds),
            ("s", Seconds),
            ("sec", Seconds),
            ("seconds", Seconds),
            ("min", Minutes),
            ("minutes", Minutes),
            ("h", Hours),
            ("hours", Hours),
            ("days", Days),
        ];
        table.unit_of(column, &units)
    }

    pub(super) fn or_seconds(table: &Table<'_>, column: &str) -> Self {
        Self::of(table, column).unwrap_or(Self::Seconds)
    }

    fn millis(self) -> u64 {
        match self {
            Self::Milliseconds => 1,
            Self::Seconds => 1000,
            Self::Minutes => 60_000,
            Self::Hours => 3_600_000,
            Self::Days => 86_400_000,
        }
    }
}

/// A date, a spreadsheet's number of a day, or else a length from time 0.
pub(super) fn moment(text: &str, unit: Unit, has_decimal_point: bool) -> Result<u64, String> {
    if is_date(text) {
        return date(text);
    }
    let day = text
        .replace(',', ".")
        .parse::<f64>()
        .ok()
        .filter(|it| unit == Unit::Days && *it >= SPREADSHEET_EPOCH);
    let seconds = day
        .map(|it| ((it - SPREADSHEET_EPOCH) * 86_400.0).round() as u64)
        .filter(|&it| it <= MAX_SECONDS);
    seconds.map_or_else(|| length(text, unit, has_decimal_point), |it| Ok(it * 1000))
}

/// A length that was typed in an option: seconds, or with a unit.
pub fn typed_length(text: &str) -> Result<u64, String> {
    length(text, Unit::Seconds, true)
}

/// A number, `h:mm:ss`, or a number with its own unit, such as `5m` or `1h 30m`.
pub(super) fn length(text: &str, unit: Unit, has_decimal_point: bool) -> Result<u64, String> {
    match (&text.split(':').collect::<Vec<_>>()[..], unit) {
        ([_], _) if number::has_unit(text) => {
            let span = humantime::parse_duration(&text.to_lowercase())
                .ok()
                .and_then(|it| u64::try_from(it.as_millis()).ok());
            span.filter(|&it| it <= MAX_MILLIS)
                .ok_or("is not a length of time, such as 90, 5m or 1h 30m".into())
        }
        ([_], unit) => number::thousandths(text, has_decimal_point, MAX_MILLIS / unit.millis())
            .map(|it| (it * unit.millis() + 500) / 1000),
        ([hours, minutes, seconds], _) => {
            let part = |text, most| number::whole(text, most).map_err(|it| it.to_string());
            let minutes = part(hours, MAX_SECONDS / 3600)? * 60 + part(minutes, 59)?;
            Ok(minutes * 60_000 + number::thousandths(&seconds.replace(',', "."), true, 59)?)
        }
        _ => Err("is not a number or h:mm:ss".into()),
    }
}

/// Whether it is written as a date, be it a valid one or not.
pub(super) fn is_date(text: &str) -> bool {
    let is_split_twice = |mark| text.trim_start_matches('-').matches(mark).count() >= 2;
    ['-', '/', '.'].into_iter().any(is_split_twice) || (text.contains(' ') && text.contains(':'))
}

/// A date with the year first, and perhaps a time, since 1970. With no offset it is in UTC.
pub(super) fn date(text: &str) -> Result<u64, String> {
    let text = text.to_uppercase().replace(" UTC", "Z").replace('/', "-").replacen('T', " ", 1);
    let with_offset = |format| {
        let zoned = DateTime::parse_from_str(&text, &[format, " %#z"].concat());
        zoned.map(|it| it.naive_utc()).or_else(|_| NaiveDateTime::parse_from_str(&text, format))
    };
    let moment =
        with_offset("%Y-%m-%d %H:%M:%S%.f").or_else(|_| with_offset("%Y-%m-%d %H:%M")).or_else(
            |_| NaiveDate::parse_from_str(&text, "%Y-%m-%d").map(|it| it.and_time(NaiveTime::MIN)),
        );
    let millis = moment.ok().and_then(|it| it.and_utc().timestamp_millis().try_into().ok());
    let cause = "is not a date with the year first; write it as 2024-03-01 14:30:00";
    millis.filter(|&it| it <= MAX_MILLIS).ok_or(cause.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_in_several_spellings() {
        for text in [
            "2024-03-01 14:30:00",
            "2024-03-01T14:30:00.000Z",
            "2024/03/01 14:30",
            "2024-03-01T16:30:00+02:00",
            "2024-03-01 09:30:00 -0500",
            "2024-03-01 14:30:00 UTC",
        ] {
            assert_eq!((is_date(text), date(text)), (true, Ok(1_709_303_400_000)), "{text}");
        }
    }

    #[test]
    fn a_date_with_the_year_last_is_not_guessed_at() {
        for text in ["01/03/2024 14:30", "01.03.2024", "01-03-24", "1 Mar 2024 08:00", "2024-02-30"]
        {
            assert!(is_date(text) && date(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_length_is_a_number_or_a_clock_reading() {
        assert_eq!(length("90.5", Unit::Seconds, true), Ok(90_500));
        assert_eq!(length("90500", Unit::Milliseconds, true), Ok(90_500));
        assert_eq!(length("26:01:30.5", Unit::Seconds, false), Ok(93_690_500));
        assert!(length("1:30", Unit::Seconds, true).is_err());
    }
}
