//! The values that a search tries for one setting: `nodes=10..60`, `root.etl.weight=0.5..4:0.5` or `root.etl.weight=1,2,8`.

use std::str::FromStr;

use super::MAX_CANDIDATES;
use crate::cluster::MAX_NODES;
use crate::input::typed_memory;

#[derive(Clone, Debug, PartialEq)]
pub struct Vary {
    pub name: String,
    /// From the least, each once.
    pub values: Vec<f64>,
    /// `%`, or empty.
    pub unit: &'static str,
}

impl Vary {
    pub fn is_nodes(&self) -> bool {
        self.name == "nodes"
    }
}

impl FromStr for Vary {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, values) =
            text.split_once('=').ok_or("write it as nodes=10..60 or root.etl.weight=1..12")?;
        let unit = if values.contains('%') { "%" } else { "" };
        let in_mb = |part: &str| match part.trim_end_matches([',', ':']) {
            amount if amount.ends_with(['B', 'b']) => {
                Ok::<_, String>(typed_memory(amount)?.to_string() + &part[amount.len()..])
            }
            _ => Ok(part.into()),
        };
        let values = values.replace(['%', ' '], "");
        let ends = values
            .split("..")
            .map(|it| it.split_inclusive([',', ':']).map(in_mb).collect::<Result<String, _>>());
        let values = ends.collect::<Result<Vec<_>, _>>()?.join("..");
        let number = |text: &str| {
            text.parse::<f64>()
                .ok()
                .filter(|it| it.abs() < 1e15)
                .ok_or(format!("{text:?} is not a number"))
        };
        let mut values = match values.split_once("..") {
            None => values.split(',').map(number).collect::<Result<Vec<_>, _>>()?,
            Some((first, rest)) => {
                let (last, step) =
                    rest.split_once(':').map_or((rest, None), |it| (it.0, Some(it.1)));
                let decimals =
                    |text: &str| text.split_once('.').map_or(0, |it| it.1.len().min(6) as i32);
                let scale = 10f64
                    .powi([first, last].into_iter().chain(step).map(decimals).max().unwrap_or(0));
                let scaled = |text| number(text).map(|it| (it * scale).round() as i64);
                let (first, last, step) =
                    (scaled(first)?, scaled(last)?, step.map(scaled).transpose()?.unwrap_or(1));
                if first > last || step <= 0 {
                    return Err("a range goes upwards, by a step above 0".into());
                } else if last.abs_diff(first) / step as u64 >= MAX_CANDIDATES as u64 {
                    return Err(format!(
                        "has over {MAX_CANDIDATES} values; add a step, as in 1000..9000:500"
                    ));
                }
                (first..=last).step_by(step as usize).map(|it| it as f64 / scale).collect()
            }
        };
        values.sort_by(f64::total_cmp);
        values.dedup();
        let vary = Self { name: name.trim().into(), values, unit };
        match vary.is_nodes()
            && vary
                .values
                .iter()
                .any(|it| it.fract() != 0.0 || !(1.0..=MAX_NODES as f64).contains(it))
        {
            true => Err(format!("nodes are whole numbers from 1 to {MAX_NODES}")),
            false => Ok(vary),
        }
    }
}
