//! Faults to plant, which show that the comparison can fail and that tracing excuses no fault.
//!
//! Each makes the engine misread a setting, while YARN keeps the true files.

use crate::scenario::Scenario;

pub struct Fault {
    pub name: &'static str,
    /// A text in the files, and what the engine reads in its place.
    misreading: [&'static str; 2],
}

pub const FAULTS: [Fault; 11] = [
    Fault {
        name: "a leaf ignores the preemption within it",
        misreading: [
            "preemption.enabled</name><value>true<",
            "preemption.enabled</name><value>false<",
        ],
    },
    Fault {
        name: "a label's maximum is not read",
        misreading: [".x.maximum-capacity<", ".x.unread<"],
    },
    Fault {
        name: "a created leaf's maximum is not read",
        misreading: ["maxChildResources>", "unread>"],
    },
    Fault { name: "a weight of 2 counts as 3", misreading: ["<weight>2<", "<weight>3<"] },
    Fault { name: "a fifo leaf shares fairly", misreading: ["Policy>fifo<", "Policy>fair<"] },
    Fault {
        name: "a queue runs one app too many",
        misreading: ["<maxRunningApps>1<", "<maxRunningApps>2<"],
    },
    Fault {
        name: "fair queues preempt only half their due",
        misreading: ["PreemptionThreshold>1<", "PreemptionThreshold>0.5<"],
    },
    Fault {
        name: "a capacity leaf serves fifo for fair",
        misreading: ["policy</name><value>fair<", "policy</name><value>fifo<"],
    },
    Fault {
        name: "a user limit factor of 2 counts as 1",
        misreading: ["limit-factor</name><value>2<", "limit-factor</name><value>1<"],
    },
    Fault {
        name: "capacity queues do not preempt",
        misreading: ["monitor.enable</name><value>true<", "monitor.enable</name><value>false<"],
    },
    Fault {
        name: "a protected queue is preempted",
        misreading: ["<allowPreemptionFrom>false<", "<allowPreemptionFrom>true<"],
    },
];

impl Fault {
    /// None if no file has the setting.
    pub fn plant_in(&self, scenario: &Scenario) -> Option<Scenario> {
        let [from, to] = self.misreading;
        let mut faulty = scenario.clone();
        faulty.files.values_mut().for_each(|text| *text = text.replace(from, to));
        (faulty.files != scenario.files).then_some(faulty)
    }
}
