//! Values as `sacct` writes them.

use allotter::Resources;

use crate::input::number::whole;
use crate::input::size::MAX_CORES;
use crate::input::times::{self, Unit};
use crate::input::trace::MAX_SECONDS;

/// Slurm marks memory that is asked for each CPU with this bit, and some versions print it.
const PER_CPU: u64 = 1 << 31;

pub(super) fn job_id(text: &str) -> Result<String, &'static str> {
    text.starts_with(|it: char| it.is_ascii_digit()).then(|| text.into()).ok_or("is not a job's id")
}

/// Without the user in `CANCELLED by 1000`.
pub(super) fn state(text: &str) -> Result<String, &'static str> {
    let word = text
        .split([' ', '+'])
        .next()
        .filter(|it| it.chars().all(|it| it.is_ascii_uppercase() || it == '_'));
    word.map(Into::into).ok_or("is not a job's state")
}

/// In milliseconds since 1970. None for one that has not come.
pub(super) fn moment(text: &str) -> Result<Option<u64>, String> {
    match text {
        "Unknown" | "None" => Ok(None),
        _ if times::is_date(text) => times::date(text).map(Some),
        _ => whole(text, MAX_SECONDS)
            .map(|it| Some(it * 1000))
            .map_err(|_| "is not a time; unset SLURM_TIME_FORMAT".into()),
    }
}

/// `[days-]hours:minutes:seconds` or `minutes:seconds`, in milliseconds.
pub(super) fn length(text: &str) -> Result<u64, String> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let clock = match clock.matches(':').count() {
        1 if clock == text => format!("0:{clock}"),
        2 => clock.into(),
        _ => return Err("is not [days-]hours:minutes:seconds".into()),
    };
    let days = whole(days, MAX_SECONDS / 86_400).map_err(|it| it.to_string())?;
    Ok(days * 86_400_000 + times::length(&clock, Unit::Seconds, true)?)
}

pub(super) fn limit<E>(
    text: &str,
    parse: impl Fn(&str) -> Result<u64, E>,
) -> Result<Option<u64>, E> {
    let is_none = ["UNLIMITED", "Partition_Limit", "INVALID"].contains(&text);
    (!is_none).then(|| parse(text)).transpose()
}

/// A number, times 1024 for each step of its suffix beyond `unit`.
fn scaled(text: &str, unit: char, most: u64) -> Result<u64, String> {
    let step = |suffix| " KMGTP".find(suffix).map(|it| it as i32);
    let digits = text.trim_end_matches(|it: char| it.is_ascii_uppercase());
    let mut suffix = text[digits.len()..].chars();
    let power =
        step(suffix.next().unwrap_or(unit)).zip(step(unit)).filter(|_| suffix.next().is_none());
    let value = digits
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(value, (own, unit))| value * 1024f64.powi(own - unit));
    let value = value.filter(|it| (0.0..=most as f64).contains(it));
    value.map(|it| it.round() as u64).ok_or_else(|| format!("is not an amount of at most {most}"))
}

pub(super) fn count(text: &str, most: u64) -> Result<u64, String> {
    scaled(text, ' ', most)
}

/// In MB.
pub(super) enum Memory {
    InAll(u64),
    PerNode(u64),
    PerCpu(u64),
}

/// None for the `0?` of a job that named none.
pub(super) fn memory(text: &str) -> Result<Option<Memory>, String> {
    let amount = scaled(text.trim_end_matches(['n', 'c', '?']), 'M', Resources::MAX_AMOUNT)?;
    Ok(match text.chars().last() {
        Some('?') => None,
        _ if amount >= PER_CPU => Some(Memory::PerCpu(amount - PER_CPU)),
        Some('c') => Some(Memory::PerCpu(amount)),
        Some('n') => Some(Memory::PerNode(amount)),
        _ => Some(Memory::InAll(amount)),
    })
}

/// A job's trackable resources, on all its nodes together.
#[derive(Default)]
pub(super) struct Tres {
    pub(super) cpus: Option<u64>,
    pub(super) memory_mb: Option<u64>,
    pub(super) nodes: Option<u64>,
    pub(super) gpus: u64,
}

pub(super) fn tres(text: &str) -> Result<Tres, String> {
    let (mut tres, mut typed_gpus) = (Tres::default(), 0);
    for pair in text.split(',') {
        match pair.split_once('=').ok_or("is not a list of NAME=AMOUNT")? {
            ("cpu", amount) => tres.cpus = Some(count(amount, MAX_CORES)?),
            ("mem", amount) => tres.memory_mb = Some(scaled(amount, 'M', Resources::MAX_AMOUNT)?),
            ("node", amount) => tres.nodes = Some(count(amount, MAX_CORES)?),
            ("gres/gpu", amount) => tres.gpus = count(amount, MAX_CORES)?,
            // These repeat the total by model, if the total is there.
            (name, amount) if name.starts_with("gres/gpu:") => {
                typed_gpus += count(amount, MAX_CORES)?
            }
            _ => {}
        }
    }
    Ok(Tres { gpus: tres.gpus.max(typed_gpus), ..tres })
}
