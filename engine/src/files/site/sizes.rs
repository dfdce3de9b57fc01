//! The resource types, and the smallest and the largest container.

use crate::config::{Config, Limit};
use crate::files::Result;
use crate::files::WarningKind::{Ignored, YarnRefuses};
use crate::files::text::{Properties, Value, in_unit, split_number};
use crate::model::{MAX_TYPES, ResourceType, Resources};

const TYPES: &str = "yarn.resource-types";

/// A count of YARN's whole units, in the engine's.
pub(crate) fn raw_amount(kind: ResourceType, amount: u64) -> u64 {
    let scale = if kind == ResourceType::CPU { 1000 } else { 1 };
    amount.saturating_mul(scale).min(Resources::MAX_AMOUNT)
}

/// The unit in which a type's amounts are counted.
pub(crate) fn unit_of(name: &str, properties: &Properties) -> String {
    let declared =
        || properties.get(&format!("{TYPES}.{name}.units")).map(|it| it.trimmed().into());
    if name == "memory-mb" { "Mi".into() } else { declared().unwrap_or_default() }
}

pub(super) fn read(mut config: Config, properties: &Properties) -> Result<Config> {
    if let Some(list) = properties.get(TYPES) {
        list.list().try_for_each(|name| declare(&mut config, name, &list, properties))?;
    }
    let (mut min, mut max) = (Resources::ZERO, Limit::unlimited());
    for kind in ResourceType::first(config.types.len()) {
        let setting = |bound, defaults| allocation(&config, kind, bound, defaults, properties);
        let (least, most) = (setting("minimum", [1024, 1])?, setting("maximum", [8192, 4])?);
        if let (Some((least, low)), Some((most, high))) = (&least, &most)
            && let Some(value) = low.as_ref().or(high.as_ref())
        {
            if least > most {
                return Err(value.error(format!("the minimum {least} is above the maximum {most}")));
            }
            if *least == 0 && config.is_capacity() && kind.index() < 2 {
                return Err(value.error("the CapacityScheduler needs a minimum above 0"));
            }
        }
        min.set(kind, least.map_or(0, |(amount, _)| raw_amount(kind, amount)));
        if let Some((amount, _)) = most {
            max = max.with(kind, raw_amount(kind, amount));
        }
    }
    Ok(config.min_container(min).max_container(max))
}

fn declare(config: &mut Config, name: &str, list: &Value, properties: &Properties) -> Result<()> {
    if name == "memory" || config.types.names().any(|known| known == name) {
        list.warn(YarnRefuses, format!("{name} is built in, or listed twice"));
        return Ok(());
    }
    if config.types.len() == MAX_TYPES {
        return Err(list.error(format!("there can be at most {MAX_TYPES} resource types")));
    }
    config.resource_type(name);
    properties.notes.declare(&format!("resource type {name:?}"), &list.place);
    if let Some(unit) = properties.get(&format!("{TYPES}.{name}.units")) {
        in_unit(1.0, unit.trimmed(), "").ok_or_else(|| unit.is_not("a unit, such as G or Mi"))?;
        if ["yarn.io/gpu", "yarn.io/fpga"].contains(&name) {
            unit.warn(YarnRefuses, "devices are counted without a unit");
        }
    }
    Ok(())
}

/// The step by which the FairScheduler rounds an ask up.
pub(crate) fn increment(config: &Config, properties: &Properties) -> Result<Resources> {
    let mut step = Resources::ZERO;
    for kind in ResourceType::first(config.types.len()) {
        let setting = allocation(config, kind, "increment", [1024, 1], properties)?;
        if let Some((0, Some(value))) = setting.as_ref().filter(|_| kind.index() < 2) {
            value.warn(YarnRefuses, "it must be above 0; asks are not rounded");
        }
        step.set(kind, setting.map_or(0, |(amount, _)| raw_amount(kind, amount)));
    }
    Ok(step)
}

/// From the type's own key, else the scheduler's older one, else the default for memory or vcores.
fn allocation<'a>(
    config: &Config,
    kind: ResourceType,
    bound: &str,
    defaults: [u64; 2],
    properties: &Properties<'a>,
) -> Result<Option<(u64, Option<Value<'a>>)>> {
    let name = config.types.name(kind);
    let parse = |value: &Value<'a>| {
        let with_unit = split_number(value.trimmed()).filter(|(_, unit)| !unit.is_empty());
        let converted =
            with_unit.and_then(|(n, unit)| in_unit(n, unit, &unit_of(name, properties)));
        let amount = match converted.filter(|_| value.name.ends_with(".increment-allocation")) {
            Some(amount) => amount,
            None => value.long()?.try_into().map_err(|_| value.is_not("0 or more"))?,
        };
        Ok((amount, Some(value.clone())))
    };
    let own_key = format!("{TYPES}.{name}.{bound}-allocation");
    let is_unset = properties.get(&own_key).is_none_or(|it| it.trimmed() == "-1");
    let own = if is_unset { None } else { properties.read(&own_key, parse)? };
    let Some(suffix) = ["mb", "vcores"].get(kind.index()) else { return Ok(own) };
    let older = properties.read(&format!("yarn.scheduler.{bound}-allocation-{suffix}"), parse)?;
    if let (Some(_), Some((_, Some(older)))) = (&own, &older) {
        older.warn(Ignored, format!("{own_key} overrides it"));
    }
    Ok(own.or(older).or(Some((defaults[kind.index()], None))))
}

/// What a NodeManager with these settings offers. A value that is no amount is left out, with a warning.
pub(crate) fn node_size(properties: &Properties) -> Vec<(String, u64)> {
    const CUSTOM: &str = "yarn.nodemanager.resource-type.";
    let built_in = [("memory-mb", "memory-mb"), ("vcores", "cpu-vcores")];
    let built_in = built_in.map(|(name, key)| (name, format!("yarn.nodemanager.resource.{key}")));
    let custom = properties.keys_under(CUSTOM).map(|name| (name, format!("{CUSTOM}{name}")));
    let read = |(name, key): (&str, String)| {
        // -1 leaves it to the hardware.
        let value = properties.get(&key).filter(|it| it.trimmed() != "-1")?;
        let amount = split_number(value.trimmed())
            .and_then(|(it, unit)| in_unit(it, unit, &unit_of(name, properties)));
        if amount.is_none() {
            value.warn(Ignored, "it is no amount, so it gives the nodes no size");
        }
        Some((name.into(), amount?))
    };
    built_in.into_iter().chain(custom).filter_map(read).collect()
}
