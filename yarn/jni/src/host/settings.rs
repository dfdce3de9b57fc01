//! The configuration, from the ResourceManager's properties and its allocation file.

use allotter::{Acl, Calculator, Config, Placement, files};

use super::Sizes;
use crate::wire::{Reader, Writer};

/// What Java needs of a configuration that is in force.
pub struct Report {
    warnings: Vec<String>,
    /// The declared queues. Java checks access, through YARN's authorization provider.
    acls: Vec<(String, Option<Acl>, Option<Acl>)>,
}

impl Report {
    pub fn write(&self, output: &mut Writer) {
        output.texts(&self.warnings).int(self.acls.len() as i32);
        for (path, submit, administer) in &self.acls {
            output.text(path);
            for acl in [submit, administer] {
                output.flag(acl.is_some());
                acl.iter().for_each(|acl| _ = output.text(&acl.to_string()));
            }
        }
    }
}

pub fn read(input: &mut Reader) -> Result<(Config, Sizes, Report), String> {
    let types = input.texts();
    let properties = input.list(|input| [input.text(), input.text(), input.text()]);
    let file = input.optional(|input| (input.text(), input.bytes()));
    let mut loaded = files::from_host(properties, file).map_err(|it| it.to_string())?;
    if let Some(lifted) = loaded.warnings().iter().find(|it| it.lifts_restriction()) {
        return Err(format!("Allotter cannot honour a setting that restricts use: {lifted}"));
    }
    let acls = loaded.take_acls();
    // YARN grants on each node's heartbeat in turn, which spreads the load.
    let mut config = loaded.config().clone().placement(Placement::Spread).confirm_stops(true);
    if let Some(calculator) = config.capacity_calculator() {
        if calculator == Calculator::Memory && types.len() > 2 {
            return Err(format!(
                "the DefaultResourceCalculator would overbook {}: set \
                 yarn.scheduler.capacity.resource-calculator to the DominantResourceCalculator",
                types[2..].join(", ")
            ));
        }
        // Java has put the masters' default label into each master's request, and caps priorities.
        config = config.master_label("").max_app_priority(i32::MAX);
    }
    let sizes = Sizes::new(types.iter().map(|name| config.resource_type(name)).collect());
    let warnings = loaded.warnings().iter().map(ToString::to_string).collect();
    Ok((config, sizes, Report { warnings, acls }))
}
