//! Calls on nodes.

use allotter::{
    Command, GpuReading, NodeId, NodeReport, NodeSpec, Resources, RunningContainer, Utilization,
};

use super::Caller;
use crate::audit::{Machine, Places, Survivor};
use crate::stress::plan::GPU_MODELS;
use crate::stress::world::World;

pub(super) struct Node {
    pub(super) id: NodeId,
    rack: Option<String>,
    /// Drained, or of an extreme size: it is replaced in a later round.
    pub(super) is_odd: bool,
}

impl Caller {
    pub(super) fn replenish_nodes(&mut self, world: &World<'_>) {
        while let Some(odd) = self.nodes.iter().position(|node| node.is_odd) {
            self.lose_node(world, odd);
        }
        let own = (self.index..world.plan.nodes).step_by(world.plan.callers).count();
        (self.nodes.len()..own).for_each(|_| self.add_any_node(world));
    }

    fn add_any_node(&mut self, world: &World<'_>) {
        let (plan, serial) = (world.plan, self.next_serial(world) as usize);
        let number = if plan.is_soak { serial } else { self.nodes.len() };
        let rack = format!("/rack{}-{}", self.index, number / plan.nodes_per_rack);
        let (partition, label) = plan.draw_partition(&mut self.dice);
        let machine = Machine {
            size: plan.draw_node(&mut self.dice),
            rack: Some(rack).filter(|_| !self.dice.one_in(16)),
            domains: Vec::new(),
            partition,
            gpu_model: plan.gpu.map(|_| self.dice.of(GPU_MODELS).into()),
        };
        let mut spec = NodeSpec::new(machine.size.clone()).label(label);
        if self.dice.one_in(16) {
            spec = world
                .handle
                .shards()
                .nth(self.dice.below(plan.shards))
                .into_iter()
                .fold(spec, NodeSpec::shard);
        }
        let mut survivors = Vec::new();
        while let Some(at) = self.any_app().filter(|_| self.dice.one_in(8)) {
            let app = &mut self.apps[at];
            let master = app.missing_master.take_if(|_| app.partition == partition);
            let size = master.clone().unwrap_or(Resources::new(1024 * self.dice.scaled(1..=16), 1));
            let running = RunningContainer::new(app.id, size.clone()).tag(survivors.len() as u64);
            let is_opportunistic = plan.is_opportunistic && master.is_none() && self.dice.one_in(3);
            let running = if is_opportunistic { running.opportunistic() } else { running };
            spec = spec.running(if master.is_some() { running.master() } else { running });
            survivors.push(Survivor { app: app.id, size, tag: survivors.len() as u64 });
        }
        self.add_node(world, spec, machine, survivors);
    }

    /// Gives `spec` the machine's rack and model.
    pub(super) fn add_node(
        &mut self,
        world: &World<'_>,
        spec: NodeSpec,
        machine: Machine,
        survivors: Vec<Survivor>,
    ) -> Option<&mut Node> {
        let spec = machine.rack.iter().fold(spec, |spec, rack| spec.rack(rack));
        let spec = machine.gpu_model.iter().fold(spec, |spec, model| spec.gpu_model(model));
        let is_it = |command: &Command| matches!(command, Command::AddNode(_, it) if **it == spec);
        let (begin, id) = self.send(world, is_it, || world.handle.add_node(&spec))?;
        self.nodes.push(Node { id, rack: machine.rack.clone(), is_odd: false });
        self.journal.command(begin, move |auditor| {
            auditor.add_machine(id, machine);
            survivors.into_iter().for_each(|survivor| auditor.add_survivor(id, survivor));
        });
        self.nodes.last_mut()
    }

    fn any_node(&mut self) -> Option<usize> {
        (!self.nodes.is_empty()).then(|| self.dice.below(self.nodes.len()))
    }

    pub(super) fn lose_node(&mut self, world: &World<'_>, at: usize) {
        let node = self.nodes.swap_remove(at).id;
        self.remove(world, node);
        self.stale.node = Some(node);
    }

    pub(super) fn remove(&mut self, world: &World<'_>, node: NodeId) {
        let is_it = |command: &Command| *command == Command::RemoveNode(node);
        if let Some((begin, ())) = self.send(world, is_it, || world.handle.remove_node(node)) {
            self.journal.command(begin, move |auditor| auditor.remove_node(node));
        }
    }

    pub(super) fn replace_node(&mut self, world: &World<'_>) {
        self.any_node().into_iter().for_each(|at| self.lose_node(world, at));
        if !self.dice.one_in(4) {
            self.add_any_node(world);
        }
    }

    /// Half of its nodes are back at once, and the rest in the next round.
    pub(super) fn lose_rack(&mut self, world: &World<'_>) {
        let Some(rack) = self.any_node().and_then(|at| self.nodes[at].rack.clone()) else { return };
        let is_in = |&at: &usize| self.nodes[at].rack.as_ref() == Some(&rack);
        let lost: Vec<_> = (0..self.nodes.len()).rev().filter(is_in).collect();
        lost.iter().for_each(|&at| self.lose_node(world, at));
        (0..lost.len().div_ceil(2)).for_each(|_| self.add_any_node(world));
    }

    pub(super) fn change_node(&mut self, world: &World<'_>) {
        let Some(at) = self.any_node() else { return };
        let node = self.nodes[at].id;
        if self.dice.one_in(3) {
            self.nodes[at].is_odd = true;
            let is_it = |command: &Command| *command == Command::DrainNode(node);
            if let Some((begin, ())) = self.send(world, is_it, || world.handle.drain_node(node)) {
                self.journal.command(begin, move |auditor| auditor.drain_node(node));
            }
        } else if self.dice.one_in(2) {
            let (partition, label) = world.plan.draw_partition(&mut self.dice);
            let is_it = |command: &Command| *command == Command::SetLabel(node, label.into());
            if let Some((begin, ())) =
                self.send(world, is_it, || world.handle.set_label(node, label))
            {
                self.journal.command(begin, move |auditor| auditor.set_label(node, partition));
            }
        } else {
            self.resize(world, node);
        }
    }

    pub(super) fn resize(&mut self, world: &World<'_>, node: NodeId) {
        let size = world.plan.draw_node(&mut self.dice);
        let is_it = |it: &Command| *it == Command::ResizeNode(node, Box::new(size.clone()));
        let resize = || world.handle.resize_node(node, size.clone());
        if let Some((begin, ())) = self.send(world, is_it, resize) {
            self.journal.command(begin, move |auditor| auditor.resize_node(node, &size));
        }
    }

    pub(super) fn draw_places(&mut self) -> Places {
        let mut places = Places::default();
        for _ in 0..self.dice.within(0..=3) {
            match self.dice.pick(&self.nodes) {
                Some(node) if self.dice.one_in(2) => places.racks.extend(node.rack.clone()),
                node => places.nodes.extend(node.map(|node| node.id)),
            }
        }
        places
    }

    pub(super) fn report(&mut self, world: &World<'_>) {
        let Some(node) = self.dice.pick(&self.nodes).map(|node| node.id) else { return };
        let (memory, cores) =
            (self.dice.scaled(1..=32_768) as i64, self.dice.scaled(1..=24) as f32);
        let busy = |index| {
            let reading = GpuReading::new(index).with_utilization(cores / 24.0);
            reading.with_memory(1024, 15_360, 16_384).with_processes([])
        };
        let report = NodeReport::new(Utilization::new(memory, 2 * memory, cores), world.now())
            .with_containers(Utilization::new(memory / 2, memory, cores / 2.0))
            .with_opportunistic(Utilization::new(memory / 4, memory, cores / 4.0), [])
            .with_physical_vcores(24)
            .with_gpus((0..self.dice.of([0, 2])).map(busy));
        let outcome = world.handle.report_utilization(node, report);
        self.journal.tally.operations += u64::from(outcome.is_ok());
        drop(world.handle.next_heartbeat(node, world.now()));
    }
}
