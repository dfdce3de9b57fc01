//! Which setting of a queue file is behind each reason to wait.

use super::{QueueFile, Syntax};
use crate::replay::{Cause, Holder, Report, SettingPlace};

impl QueueFile {
    /// Gives each setting that held jobs its place in this file.
    pub fn locate(&self, report: &mut Report) {
        let of_queues = report.queues.iter_mut().map(|it| &mut it.figures);
        let all = of_queues
            .chain(report.users.iter_mut().map(|it| &mut it.figures))
            .chain([&mut report.figures]);
        for held in all.flat_map(|it| &mut it.held_by) {
            if let Holder::Setting { name, reason } = &held.holder {
                held.place = self.place_of(name, *reason);
            }
        }
        report.widest.iter_mut().for_each(|it| self.locate(it));
    }

    fn place_of(&self, name: &str, reason: Cause) -> Option<SettingPlace> {
        let parent = name.rsplit_once('.').map_or("", |it| it.0);
        let settings = self
            .settings(reason)
            .iter()
            .map(|it| it.replace("{parent}", parent).replace("{}", name));
        let setting = settings
            .clone()
            .find(|it| self.values.contains_key(it))
            .or_else(|| settings.clone().next())?;
        Some(SettingPlace {
            line: self.line(&setting),
            setting,
            file: self.path.display().to_string(),
        })
    }

    /// The first that is set counts. `{}` is the queue or the user.
    fn settings(&self, reason: Cause) -> &'static [&'static str] {
        use Syntax::{Allocations, Toml};
        match (reason, self.syntax) {
            (Cause::QueueMaximum, Allocations) => {
                &["{}.maxResources", "{parent}.maxChildResources", "queueMaxResourcesDefault"]
            }
            (Cause::QueueMaximum, Toml) => &["{}.max", "{parent}.max-child", "default-max"],
            (Cause::QueueMaximum, _) => &[
                "{}.maximum-capacity",
                "{parent}.leaf-queue-template.maximum-capacity",
                "{parent}.auto-queue-creation-v2.template.maximum-capacity",
            ],
            (Cause::QueueAppLimit, Allocations) => &["{}.maxRunningApps", "queueMaxAppsDefault"],
            (Cause::QueueAppLimit, Toml) => &["{}.max-running-apps", "default-max-running-apps"],
            (Cause::QueueAppLimit, _) => &["{}.max-parallel-apps", "max-parallel-apps"],
            (Cause::UserAppLimit, Allocations) => &["user.{}.maxRunningApps", "userMaxAppsDefault"],
            (Cause::UserAppLimit, Toml) => {
                &["user-max-running-apps.{}", "max-running-apps-per-user"]
            }
            (Cause::UserAppLimit, _) => &["user.{}.max-parallel-apps", "user.max-parallel-apps"],
            (Cause::MastersAtTheirLimit, Allocations) => {
                &["{}.maxAMShare", "queueMaxAMShareDefault"]
            }
            (Cause::MastersAtTheirLimit, Toml) => &["{}.max-am-share", "max-am-share"],
            (Cause::MastersAtTheirLimit, _) => {
                &["{}.maximum-am-resource-percent", "maximum-am-resource-percent"]
            }
            (Cause::UserLimit, Toml) => &["{}.user-limit-factor", "{}.min-user-limit-percent"],
            (Cause::UserLimit, _) => &[
                "{}.user-limit-factor",
                "{}.minimum-user-limit-percent",
                "user-limit-factor",
                "minimum-user-limit-percent",
            ],
            (Cause::GpuQuota, Toml) => &["{}.gpu-quota"],
            _ => &[],
        }
    }
}
