//! Making each call on both schedulers.

use allotter::{
    AppId, AppSpec, AskSpec, Error, Event, NodeSpec, ResourceType, RunningContainer, ShardId, Time,
};
use allotter_harness::reference::{AppKey, Choice, NodeTraits};

use super::{Outcome, Pair, agree, label_name, nth, user_name};
use crate::history::{Step, Wish};

impl Pair {
    /// A step that finds nothing to act on does nothing.
    pub(super) fn take_step(&mut self, step: &Step) -> Outcome {
        match *step {
            Step::AddNode { ref size, traits, shard, ref running } => {
                self.add_node(size, traits, shard, running)?
            }
            Step::ResizeNode { node, ref size } => self.resize_node(node, size)?,
            Step::SetLabel { node, label } => self.set_label(node, label)?,
            Step::Resize { container, memory } => self.resize(container, memory)?,
            Step::DrainNode { node } => self.drain_node(node),
            Step::RemoveNode { node } => self.remove_node(node)?,
            Step::Submit { leaf, user, priority, ref asks } => {
                self.submit(leaf, user, priority, asks)
            }
            Step::SetPriority { app, priority } => self.set_priority(app, priority),
            Step::Finish { app } => self.finish(app),
            Step::Ask { app, ref wish } => {
                nth(&self.apps, app).into_iter().for_each(|app| self.ask(app, wish));
            }
            Step::Add { ask, count } => self.add(ask, count),
            Step::Set { ask, count } => self.set(ask, count)?,
            Step::Cancel { ask } => self.cancel(ask)?,
            Step::Release { first, count, by_inbox } => {
                for _ in 0..count {
                    self.release(first, by_inbox);
                }
            }
            Step::Pass { shard } => self.pass(shard % self.shards.len())?,
            Step::Settle { first } => self.settle(first)?,
        }
        self.containers.retain(|&(_, key)| self.reference.is_running(key));
        Ok(())
    }

    fn add_node(
        &mut self,
        size: &[u64],
        traits: NodeTraits,
        shard: usize,
        running: &[(usize, Vec<u64>)],
    ) -> Outcome {
        let key = self.reference.add_node_with(size.to_vec(), traits);
        let shard = self.shards[shard % self.shards.len()].id();
        let mut spec =
            NodeSpec::new(self.resources(size)).shard(shard).label(label_name(traits.label));
        if let Some((names, model)) = self.gpu_models.zip(traits.gpu_model) {
            spec = spec.gpu_model(names[model]);
        }
        for (app, size) in running {
            let Some((app, app_key)) = nth(&self.apps, *app) else { continue };
            self.tags_used += 1;
            let container = RunningContainer::new(app, self.resources(size));
            spec = spec.running(container.tag(self.tags_used));
            self.adoptions.insert(self.tags_used, self.reference.adopt(app_key, key, size.clone()));
        }
        self.nodes.push((self.handle.add_node(&spec).unwrap(), key));
        // Until the owner adopts them, other shards rightly grant as if they did not run.
        if self.shards.len() > 1 && !running.is_empty() {
            self.pass(shard.index())?;
        }
        self.publish_size(shard)
    }

    /// Capacities and percentages follow the cluster's size, which other shards learn once the owner has passed.
    fn publish_size(&mut self, owner: ShardId) -> Outcome {
        if self.shards.len() > 1 && (self.reference.is_capacity() || self.has_labels) {
            self.pass(owner.index())?;
        }
        Ok(())
    }

    fn resize_node(&mut self, node: usize, size: &[u64]) -> Outcome {
        let Some((id, key)) = nth(&self.nodes, node) else { return Ok(()) };
        self.handle.resize_node(id, self.resources(size)).unwrap();
        self.reference.resize_node(key, size.to_vec());
        self.publish_size(id.shard())
    }

    fn set_label(&mut self, node: usize, label: usize) -> Outcome {
        let Some((id, key)) = nth(&self.nodes, node) else { return Ok(()) };
        self.handle.set_label(id, &label_name(label)).unwrap();
        self.reference.set_label(key, label);
        self.publish_size(id.shard())
    }

    fn resize(&mut self, container: usize, memory: u64) -> Outcome {
        self.settle(0)?;
        let Some((id, key)) = nth(&self.containers, container) else { return Ok(()) };
        let Some(&first) = self.choices.get(&key) else { return Ok(()) };
        let size =
            self.resources(self.reference.size_of(key).unwrap()).with(ResourceType::MEMORY, memory);
        self.handle.resize(id, size).unwrap();
        // The shard takes the command and grants nothing, so that the reference can follow its answer.
        let shard = &mut self.shards[id.shard().index()];
        shard.set_paused(true);
        _ = shard.pass(Time::ZERO);
        let is_refused = shard.events().filter(|it| matches!(it, Event::Refused(..))).count() > 0;
        shard.set_paused(false);
        self.mark_due(id.shard().index());
        if !is_refused {
            let ask = self.reference.resize(key, memory);
            self.growths.extend(ask.map(|ask| (id, Choice { ask, devices: 0, ..first })));
        }
        Ok(())
    }

    fn drain_node(&mut self, node: usize) {
        let Some((id, key)) = nth(&self.nodes, node) else { return };
        self.handle.drain_node(id).unwrap();
        self.reference.drain_node(key);
    }

    fn remove_node(&mut self, node: usize) -> Outcome {
        let Some((id, key)) = nth(&self.nodes, node) else { return Ok(()) };
        self.handle.remove_node(id).unwrap();
        self.reference.remove_node(key);
        self.nodes.retain(|&(other, _)| other != id);
        self.containers.retain(|&(_, key)| self.reference.is_running(key));
        self.publish_size(id.shard())
    }

    fn submit(&mut self, leaf: usize, user: usize, priority: i32, asks: &[Wish]) {
        let Some(leaf) = nth(&self.leaves, leaf) else { return };
        let spec = AppSpec::new().queue(self.reference.path(leaf)).user(user_name(user));
        let id = self.handle.submit(&spec.priority(priority), Time::ZERO).unwrap();
        let app = (id, self.reference.submit_as(user, leaf));
        self.reference.set_priority(app.1, priority);
        self.apps.push(app);
        asks.iter().for_each(|wish| self.ask(app, wish));
    }

    fn set_priority(&mut self, app: usize, priority: i32) {
        let Some((id, key)) = nth(&self.apps, app) else { return };
        self.handle.set_priority(id, priority).unwrap();
        self.reference.set_priority(key, priority);
    }

    fn finish(&mut self, app: usize) {
        let Some((id, key)) = nth(&self.apps, app) else { return };
        self.handle.finish(id).unwrap();
        self.reference.finish(key);
        self.apps.retain(|&(other, _)| other != id);
        self.asks.retain(|&(_, _, owner)| owner != id);
    }

    fn ask(&mut self, (app, app_key): (AppId, AppKey), wish: &Wish) {
        let spec = AskSpec::new(self.resources(&wish.size)).count(wish.count);
        let mut spec = spec.label(label_name(wish.needs.label));
        if let Some(names) = self.gpu_models {
            spec = spec.gpu_models(wish.needs.gpu_models.iter().map(|&model| names[model]));
        }
        if !self.reference.may_use(app_key, wish.needs.label) {
            let refusal = self.handle.ask(app, &spec, Time::ZERO);
            return assert!(matches!(refusal, Err(Error::LabelDenied { .. })), "{refusal:?}");
        }
        match self.handle.ask(app, &spec.priority(wish.priority), Time::ZERO) {
            Ok(id) => {
                let key = self.reference.ask(app_key, wish.size.clone(), wish.count, wish.priority);
                self.reference.restrict(key, wish.needs.clone());
                self.asks.push((id, key, app));
            }
            Err(Error::QueueAllowsNone { .. }) => {}
            Err(error) => panic!("a sound ask was refused: {error}"),
        }
    }

    fn add(&mut self, ask: usize, count: u32) {
        let Some((id, key, _)) = nth(&self.asks, ask) else { return };
        self.handle.add(id, count, Time::ZERO).unwrap();
        self.reference.set(key, self.reference.pending(key) + count);
    }

    fn set(&mut self, ask: usize, count: u32) -> Outcome {
        let Some((id, key, _)) = nth(&self.asks, ask) else { return Ok(()) };
        let before = self.handle.set(id, count, Time::ZERO);
        agree("the count before a set", before, Ok(self.reference.set(key, count)))
    }

    fn cancel(&mut self, ask: usize) -> Outcome {
        let Some((id, key, _)) = nth(&self.asks, ask) else { return Ok(()) };
        self.asks.retain(|&(other, ..)| other != id);
        agree("the count cancelled", self.handle.cancel(id), Ok(self.reference.set(key, 0)))
    }

    /// Gives the position of the shard that owned the container.
    pub(super) fn release(&mut self, container: usize, by_inbox: bool) -> Option<usize> {
        let (id, key) = self.containers.remove(container.checked_rem(self.containers.len())?);
        let owner = id.shard().index();
        if by_inbox {
            self.handle.release(id).unwrap();
        } else {
            self.shards[owner].release(id).unwrap();
            // The host's own call: it knows that a pass is due.
            self.mark_due(owner);
        }
        self.reference.release(key);
        Some(owner)
    }
}
