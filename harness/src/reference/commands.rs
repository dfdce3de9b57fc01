//! The commands, each of which takes effect at once.

use super::state::{App, Ask, Container, Node, Queue};
use super::{
    AppKey, AskKey, Choice, ContainerKey, Needs, NodeKey, NodeTraits, QueueKey, QueueRules,
    Scheduler,
};

impl Scheduler {
    /// Adds a queue beneath `parent`.
    pub fn add_queue(&mut self, parent: QueueKey, name: &str, rules: QueueRules) -> QueueKey {
        let key = QueueKey(self.queues.len());
        self.queues.push(Queue {
            path: format!("{}.{name}", self.path(parent)),
            rules,
            parent: Some(parent),
            children: Vec::new(),
            apps: Vec::new(),
        });
        self.queues[parent.0].children.push(key);
        key
    }

    /// Adds an empty node.
    pub fn add_node(&mut self, size: Vec<u64>) -> NodeKey {
        self.add_node_with(size, NodeTraits::default())
    }

    /// Adds an empty node that may have a label and a model of GPU.
    pub fn add_node_with(&mut self, size: Vec<u64>, traits: NodeTraits) -> NodeKey {
        self.nodes.push(Node {
            size,
            used: vec![0; self.types],
            traits,
            takes_containers: true,
            joined: self.next_to_join(),
        });
        NodeKey(self.nodes.len() - 1)
    }

    /// Changes a node's size, and kills nothing.
    pub fn resize_node(&mut self, node: NodeKey, size: Vec<u64>) {
        self.nodes[node.0].size = size;
    }

    /// Gives a node no more containers.
    pub fn drain_node(&mut self, node: NodeKey) {
        self.nodes[node.0].takes_containers = false;
    }

    /// Takes a node out of the cluster, and releases its containers.
    pub fn remove_node(&mut self, node: NodeKey) {
        self.release_where(|container| container.node == node);
        self.drain_node(node);
        self.nodes[node.0].size.fill(0);
    }

    /// Puts an app in a leaf.
    pub fn submit(&mut self, leaf: QueueKey) -> AppKey {
        self.submit_as(0, leaf)
    }

    /// Puts an app of the user with this number in a leaf, at priority 0.
    pub fn submit_as(&mut self, user: usize, leaf: QueueKey) -> AppKey {
        let key = AppKey(self.apps.len());
        self.apps.push(App {
            queue: leaf,
            user,
            priority: 0,
            used: vec![0; self.types * self.partitions().count()],
            asks: Vec::new(),
        });
        self.queues[leaf.0].apps.push(key);
        key
    }

    /// Changes an app's priority.
    pub fn set_priority(&mut self, app: AppKey, priority: i32) {
        self.apps[app.0].priority = priority;
    }

    /// Cancels an app's asks, and releases its containers.
    pub fn finish(&mut self, app: AppKey) {
        self.release_where(|container| container.app == app);
        for ask in std::mem::take(&mut self.apps[app.0].asks) {
            self.set(ask, 0);
        }
        self.queues[self.apps[app.0].queue.0].apps.retain(|&other| other != app);
    }

    /// Asks for `count` containers of `size`, which capacity queues round up.
    pub fn ask(&mut self, app: AppKey, size: Vec<u64>, count: u32, priority: i32) -> AskKey {
        let key = AskKey(self.asks.len());
        let (size, needs) = (self.rounded_up(size), Needs::default());
        self.asks.push(Ask { app, size, needs, pending: count, grows: None, priority });
        self.apps[app.0].asks.push(key);
        key
    }

    /// Keeps an ask that has just been made to some of the nodes.
    pub fn restrict(&mut self, ask: AskKey, needs: Needs) {
        self.asks[ask.0].needs = needs;
    }

    /// Sets how many containers an ask wants, and gives the old count. To cancel, set 0.
    pub fn set(&mut self, ask: AskKey, count: u32) -> u32 {
        std::mem::replace(&mut self.asks[ask.0].pending, count)
    }

    /// Counts a container that already runs, whatever the node's size and the limits. It has no GPU.
    pub fn adopt(&mut self, app: AppKey, node: NodeKey, size: Vec<u64>) -> ContainerKey {
        self.start(Container { app, node, devices: 0, priority: 0, size })
    }

    fn start(&mut self, container: Container) -> ContainerKey {
        self.count(&container, true);
        self.containers.push(Some(container));
        ContainerKey(self.containers.len() - 1)
    }

    /// Makes a grant that [`allows`](Self::allows) accepts, whether or not it is next in order.
    pub fn grant(&mut self, choice: Choice) -> ContainerKey {
        let ask = &mut self.asks[choice.ask.0];
        ask.pending -= 1;
        let (size, priority) = (ask.size.clone(), ask.priority);
        if let Some(key) = ask.grows {
            self.change(key, |it| {
                it.size.iter_mut().zip(size).for_each(|(own, more)| *own += more)
            });
            return key;
        }
        self.start(Container {
            app: choice.app,
            node: choice.node,
            devices: choice.devices,
            priority,
            size,
        })
    }

    /// Makes the grant that is next in order, if anything fits.
    pub fn grant_next(&mut self) -> Option<(Choice, ContainerKey)> {
        self.choose().map(|choice| (choice, self.grant(choice)))
    }

    /// Releases a container, unless it is gone already.
    pub fn release(&mut self, container: ContainerKey) {
        self.end_growth(container);
        let Some(container) = self.containers[container.0].take() else { return };
        self.count(&container, false);
    }

    /// Gives a container this much memory: less at once, and more through the ask that it returns.
    pub fn resize(&mut self, key: ContainerKey, memory: u64) -> Option<AskKey> {
        self.end_growth(key);
        let &Container { app, node, priority, ref size, .. } = self.containers[key.0].as_ref()?;
        let mut more = vec![0; self.types];
        more[0] = memory.saturating_sub(size[0]);
        if more[0] == 0 {
            self.change(key, |it| it.size[0] = memory);
            return None;
        }
        let (ask, needs) = (
            AskKey(self.asks.len()),
            Needs { label: self.nodes[node.0].traits.label, ..Needs::default() },
        );
        self.asks.push(Ask { app, size: more, needs, pending: 1, grows: Some(key), priority });
        self.apps[app.0].asks.push(ask);
        Some(ask)
    }

    /// A running container's size.
    pub fn size_of(&self, container: ContainerKey) -> Option<&[u64]> {
        Some(&self.containers[container.0].as_ref()?.size)
    }

    /// Moves a node to another label, with what it runs.
    pub fn set_label(&mut self, node: NodeKey, label: usize) {
        let here: Vec<_> =
            self.containers.iter().flatten().filter(|it| it.node == node).cloned().collect();
        here.iter().for_each(|it| self.count(it, false));
        if self.nodes[node.0].traits.label != label {
            self.nodes[node.0].joined = self.next_to_join();
        }
        self.nodes[node.0].traits.label = label;
        here.iter().for_each(|it| self.count(it, true));
    }

    fn next_to_join(&self) -> usize {
        self.nodes.iter().map(|it| it.joined + 1).max().unwrap_or(0)
    }

    fn end_growth(&mut self, container: ContainerKey) {
        self.asks.iter_mut().filter(|it| it.grows == Some(container)).for_each(|it| it.pending = 0);
    }

    fn change(&mut self, key: ContainerKey, edit: impl FnOnce(&mut Container)) {
        let Some(mut container) = self.containers[key.0].take() else { return };
        self.count(&container, false);
        edit(&mut container);
        self.count(&container, true);
        self.containers[key.0] = Some(container);
    }

    fn count(&mut self, container: &Container, is_added: bool) {
        let node = &mut self.nodes[container.node.0];
        for (kind, &amount) in container.size.iter().enumerate() {
            let of_app =
                &mut self.apps[container.app.0].used[node.traits.label * self.types + kind];
            for sum in [of_app, &mut node.used[kind]] {
                *sum = if is_added { *sum + amount } else { *sum - amount };
            }
        }
    }

    fn release_where(&mut self, is_doomed: impl Fn(&Container) -> bool) {
        for index in 0..self.containers.len() {
            if self.containers[index].as_ref().is_some_and(&is_doomed) {
                self.release(ContainerKey(index));
            }
        }
    }
}
