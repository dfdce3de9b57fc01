//! `Resources` as text: `4096 MB, 2.5 cores, 1000 #2`.

use std::fmt;
use std::str::FromStr;

use super::{BUILT_IN, MAX_TYPES, ResourceType, Resources};

/// Why a text is no size.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{part:?} in a size {cause}; write it as in \"4 GB, 2 cores\"")]
pub struct ParseSizeError {
    part: String,
    cause: &'static str,
}

/// A type, and how many of its own unit make one of this.
pub(crate) type Unit = (ResourceType, u64);

fn built_in_unit(name: &str) -> Option<Unit> {
    if let Some(index) = name.strip_prefix('#') {
        let index = index.parse().ok().filter(|it| (BUILT_IN..MAX_TYPES).contains(it))?;
        return Some((ResourceType::at(index), 1));
    }
    Some(match &*name.to_ascii_lowercase() {
        "mb" | "mib" => (ResourceType::MEMORY, 1),
        "gb" | "gib" => (ResourceType::MEMORY, 1 << 10),
        "tb" | "tib" => (ResourceType::MEMORY, 1 << 20),
        "core" | "cores" | "vcore" | "vcores" => (ResourceType::CPU, 1000),
        _ => return None,
    })
}

impl Resources {
    pub(crate) fn parse(
        text: &str,
        unit_of: impl Fn(&str) -> Option<Unit>,
    ) -> Result<Self, ParseSizeError> {
        let (mut all, mut seen) = (Self::ZERO, 0_u64);
        for part in text.split(',').map(str::trim) {
            let error = |cause| ParseSizeError { part: part.into(), cause };
            let end = part.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(part.len());
            let (number, name) = (&part[..end], part[end..].trim());
            let amount: f64 = number.parse().map_err(|_| error("does not start with a number"))?;
            let unit = built_in_unit(name).or_else(|| unit_of(name));
            let (kind, scale) =
                unit.ok_or_else(|| error("has no unit, or one that is not declared"))?;
            let exact = amount * scale as f64;
            if exact > Self::MAX_AMOUNT as f64 {
                return Err(error("is too large"));
            }
            if scale == 1 && exact.fract() != 0.0 || amount > 0.0 && exact < 0.5 {
                return Err(error("is finer than its type counts"));
            }
            if seen >> kind.index() & 1 == 1 {
                return Err(error("repeats a type"));
            }
            seen |= 1 << kind.index();
            all = all.with(kind, exact.round() as u64);
        }
        Ok(all)
    }

    /// `name_of` gives a custom type's unit, with its scale.
    pub(crate) fn show(&self, name_of: impl Fn(ResourceType) -> Option<(String, u64)>) -> String {
        let part = |amount: u64, (unit, scale): (String, u64)| match scale {
            1 => format!("{amount} {unit}"),
            _ if amount == scale => format!("1 {unit}"),
            _ => format!("{} {unit}s", amount as f64 / scale as f64),
        };
        let custom = self.amounts().filter(|it| it.0.is_custom());
        let custom = custom.map(|(kind, amount)| {
            part(amount, name_of(kind).unwrap_or((format!("#{}", kind.index()), 1)))
        });
        let built_in = [format!("{} MB", self.memory), part(self.cpu, ("core".into(), 1000))];
        built_in.into_iter().chain(custom).collect::<Vec<_>>().join(", ")
    }
}

/// Reads amounts between commas, each a number and a unit: `MB`, `GB` or `TB`, which are powers of 1,024,
/// `cores`, or `#` and a custom type's index. [`Config::parse_size`](crate::Config::parse_size) also knows
/// the types' names.
impl FromStr for Resources {
    type Err = ParseSizeError;

    fn from_str(text: &str) -> Result<Self, ParseSizeError> {
        Self::parse(text, |_| None)
    }
}

/// As it is parsed. [`Config::show_size`](crate::Config::show_size) names the custom types.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.show(|_| None))
    }
}
