//! An engine of one shard, and the calls of a batch. Java names nodes and apps by keys of its own.

mod apps;
mod figures;
mod gangs;
mod labels;
mod news;
mod nodes;
mod places;
mod queues;
mod requests;
mod settings;
mod sizes;
mod terms;
mod updates;

use allotter::{Calculator, Clock, ContainerId, Handle, Shard};

use crate::wire::{Reader, VERSION, Writer};
use apps::Apps;
use labels::Labels;
use nodes::Nodes;
use requests::Asker;
use settings::Report;
use sizes::Sizes;

pub struct Host {
    /// Whether the other types limit nothing. No reload changes it.
    pub enforces_only_memory: bool,
    handle: Handle,
    shard: Shard,
    clock: Clock,
    sizes: Sizes,
    nodes: Nodes,
    apps: Apps,
    asker: Asker,
    labels: Labels,
    /// What went wrong in calls that have no answer, for the next pass to tell.
    complaints: Vec<String>,
}

/// By their number in `Engine.Call`.
const CALLS: [fn(&mut Host, &mut Reader, &mut Writer); 33] = [
    Host::pass,
    Host::pause,
    Host::reload,
    Host::add_node,
    Host::remove_node,
    Host::resize_node,
    Host::drain_node,
    Host::report,
    Host::utilization,
    Host::preview,
    Host::submit,
    Host::finish,
    Host::move_app,
    Host::set_priority,
    Host::ask_for_master,
    Host::end_attempt,
    Host::set_blacklist,
    Host::ask,
    Host::ask_again,
    Host::release,
    Host::headroom,
    Host::why_pending,
    Host::queue,
    Host::queue_by_rules,
    Host::declare_label,
    Host::set_label,
    Host::set_attributes,
    Host::resize,
    Host::promote,
    Host::cancel_promotion,
    Host::figures,
    Host::why_all_pending,
    Host::check,
];

impl Host {
    /// The engine starts paused.
    pub fn start(input: &mut Reader) -> Result<(Self, Report), String> {
        assert_eq!(input.int(), VERSION, "the library is from another version of the jar");
        let (config, sizes, report) = settings::read(input)?;
        let enforces_only_memory = config.capacity_calculator() == Some(Calculator::Memory);
        let labels = Labels::new(config.clone());
        let (handle, mut shards) = allotter::start(config).map_err(|it| it.to_string())?;
        let (mut shard, clock) = (shards.remove(0), Clock::new());
        shard.set_paused(true);
        let asker = Asker::new(handle.clone(), clock);
        let (nodes, apps, complaints) = Default::default();
        let host = Self {
            enforces_only_memory,
            handle,
            shard,
            clock,
            sizes,
            nodes,
            apps,
            asker,
            labels,
            complaints,
        };
        Ok((host, report))
    }

    pub fn exchange(&mut self, input: &mut Reader, output: &mut Writer) {
        while !input.is_empty() {
            let number = input.byte();
            let call = CALLS.get(usize::from(number));
            call.unwrap_or_else(|| panic!("there is no call {number}"))(self, input, output);
        }
    }

    fn pause(&mut self, input: &mut Reader, _: &mut Writer) {
        self.shard.set_paused(input.flag());
    }

    fn reload(&mut self, input: &mut Reader, output: &mut Writer) {
        let reloaded = settings::read(input).and_then(|(config, _, report)| {
            self.labels.reload(config, &self.handle).map(|()| report).map_err(|it| it.to_string())
        });
        output.result(reloaded, |output, report| report.write(output));
    }

    /// Whether a reload would be taken. Nothing changes.
    fn check(&mut self, input: &mut Reader, output: &mut Writer) {
        let checked = settings::read(input).and_then(|(config, ..)| {
            self.handle.check_reload(&self.labels.add_to(config)).map_err(|it| it.to_string())
        });
        output.result(checked, |_, ()| {});
    }

    /// The NodeManager has stopped the container, or never started it.
    fn release(&mut self, input: &mut Reader, _: &mut Writer) {
        // Ignored: the engine has let go of it already if its node has left.
        let _ = self.shard.release(ContainerId::from_bits(input.long() as u64));
    }
}

/// Stores a key under the index of one of the engine's ids.
fn put<T: Clone + Default>(keys: &mut Vec<T>, index: usize, key: T) {
    keys.resize(keys.len().max(index + 1), T::default());
    keys[index] = key;
}
