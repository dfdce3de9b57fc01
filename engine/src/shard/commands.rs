//! Carrying out what came through the inbox.

use super::{Allocator, Shard};
use crate::core::{Action, Core};
use crate::model::{Command, ContainerId, Error, Event, Resources};

impl Shard {
    pub(super) fn take_commands(&mut self) {
        self.core.cx().link().inbox.receive(&mut self.commands);
        self.commands.reverse();
        let mut is_resized = false;
        while let Some(next) = self.commands.last() {
            is_resized |= matches!(
                next,
                Command::AddNode(..)
                    | Command::ResizeNode(..)
                    | Command::RemoveNode(_)
                    | Command::SetLabel(..)
                    | Command::WithdrawGpu(..)
                    | Command::RestoreGpu(..)
            );
            if !matches!(next, Command::Release(_)) {
                self.core.begin_command();
            }
            if self.needs_newest_registry(next) {
                self.core.follow_registry();
                self.run_allocator(|_, _| {});
            }
            let command = self.commands.pop().expect("it was just seen");
            if let Err(error) = self.carry_out(&command) {
                self.core.settle_releases();
                self.core.outbox().push(Event::Refused(Box::new(command), Box::new(error)));
            }
        }
        self.core.settle_releases();
        if is_resized {
            self.core.publish_size();
        }
    }

    /// Whether it acts in the name of an app's present attempt, or names a label or a type that a reload
    /// has only just added.
    fn needs_newest_registry(&self, command: &Command) -> bool {
        let config = self.core.cx().config();
        let is_new = |size: &Resources| size.width() > config.types.len();
        match command {
            Command::Promote(_) | Command::Resize(..) => true,
            Command::AddNode(_, spec) => {
                !spec.running.is_empty()
                    || is_new(&spec.size)
                    || config.partition_of(&spec.label).is_err()
            }
            Command::ResizeNode(_, size) => is_new(size),
            Command::SetLabel(_, label) => config.partition_of(label).is_err(),
            _ => false,
        }
    }

    fn carry_out(&mut self, command: &Command) -> Result<(), Error> {
        let core = &mut self.core;
        match *command {
            Command::Release(container) => return core.release_soon(container),
            Command::ReleaseFailed(container) => return core.release_failed(container),
            Command::Promote(container) => self.update(container, Allocator::promote)?,
            Command::Demote(container) => self.update(container, Allocator::demote)?,
            Command::AddNode(id, ref spec) => core.add_node(id, spec, &mut self.opportunistic)?,
            Command::ResizeNode(id, ref size) => core.resize_node(core.nodes().find(id)?, size),
            Command::WithdrawGpu(node, ref id) => {
                core.set_withdrawn(core.nodes().find(node)?, id, true)?
            }
            Command::RestoreGpu(node, ref id) => {
                core.set_withdrawn(core.nodes().find(node)?, id, false)?
            }
            Command::Resize(container, ref size) => core.resize(container, size)?,
            Command::SetLabel(id, ref label) => core.set_label(core.nodes().find(id)?, label)?,
            Command::SetAttributes(id, ref all) => core.set_attributes(core.nodes().find(id)?, all),
            Command::DrainNode(id) => core.drain_node(core.nodes().find(id)?),
            Command::ResumeNode(id) => core.resume_node(core.nodes().find(id)?),
            Command::RemoveNode(id) => {
                let node = core.nodes().find(id)?;
                core.lose_node(node);
                self.run_allocator(|allocator, _| allocator.lose_node(node));
                self.core.remove_node(node);
            }
        }
        self.run_allocator(|_, _| {});
        Ok(())
    }

    fn update(
        &mut self,
        container: ContainerId,
        plan: fn(&mut Allocator, &Core, ContainerId) -> Result<Action, Error>,
    ) -> Result<(), Error> {
        let allocator = &mut self.opportunistic;
        self.core.tell(allocator);
        self.core.apply(plan(allocator, &self.core, container)?, allocator);
        Ok(())
    }
}
