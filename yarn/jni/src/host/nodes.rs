//! Nodes, by Java's key and by the names that apps use, and what they report.

use std::collections::HashMap;
use std::time::Duration;

use allotter::{
    AppId, AskId, AskSpec, Handle, NodeId, NodeReport, NodeSpec, Resources, RunningContainer,
    Utilization,
};

use super::terms::Terms;
use super::{Host, put};
use crate::wire::{Reader, Writer};

pub struct Node {
    pub id: NodeId,
    pub name: String,
    pub rack: String,
    is_draining: bool,
    /// Whether the engine has refused its label, and so has it under its old one.
    has_wrong_label: bool,
}

impl Node {
    pub fn new(id: NodeId, name: &str, rack: &str) -> Self {
        Self {
            id,
            name: name.into(),
            rack: rack.into(),
            is_draining: false,
            has_wrong_label: false,
        }
    }

    fn follow_state(&self, handle: &Handle) {
        match self.is_draining || self.has_wrong_label {
            true => handle.drain_node(self.id).expect(INBOX),
            false => handle.resume_node(self.id).expect(INBOX),
        }
    }
}

/// A node that the engine has refused is not here, and calls on it do nothing.
#[derive(Default)]
pub struct Nodes {
    by_key: HashMap<i64, Node>,
    /// One host can run several NodeManagers.
    by_name: HashMap<String, Vec<i64>>,
    keys: Vec<i64>,
}

impl Nodes {
    pub fn get(&self, key: i64) -> Option<&Node> {
        self.by_key.get(&key)
    }

    pub fn key_of(&self, node: NodeId) -> i64 {
        self.keys[node.index()]
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Node> {
        self.by_name.get(name).into_iter().flatten().map(|key| &self.by_key[key])
    }

    pub fn insert(&mut self, key: i64, node: Node) {
        put(&mut self.keys, node.id.index(), key);
        self.by_name.entry(node.name.clone()).or_default().push(key);
        self.by_key.insert(key, node);
    }

    fn remove(&mut self, key: i64) -> Option<Node> {
        let node = self.by_key.remove(&key)?;
        let mut namesakes = self.by_name.remove(&node.name)?;
        namesakes.retain(|&other| other != key);
        self.by_name.extend((!namesakes.is_empty()).then(|| (node.name.clone(), namesakes)));
        Some(node)
    }
}

/// Stands for the app of a container that has ended for YARN, and that its node has yet to stop.
pub const NO_APP: AppId = AppId::from_bits(0);
const INBOX: &str = "a pass follows each call on a node, so the inbox has room";

impl Host {
    /// Each running container is tagged with its place in the list.
    pub(super) fn add_node(&mut self, input: &mut Reader, _: &mut Writer) {
        let (key, name, rack, label) = (input.long(), input.text(), input.text(), input.text());
        let mut spec = NodeSpec::new(self.sizes.read(input)).rack(rack).label(label);
        spec = read_attributes(input)
            .into_iter()
            .fold(spec, |spec, (name, value)| spec.attribute(name, value));
        for tag in 0..input.int() as u64 {
            let (app, size) = (input.optional(Reader::long), self.sizes.read(input));
            let bearer =
                app.zip(Some(input.texts())).and_then(|(app, tags)| self.bearer_of(app, tags));
            let container =
                RunningContainer::new(app.map_or(NO_APP, |key| self.apps.get(key).id), size);
            let container = bearer
                .into_iter()
                .fold(container, RunningContainer::ask)
                .tag(tag)
                .priority(input.int())
                .age(Duration::from_millis(input.long() as u64));
            spec = spec.running(if input.flag() { container.master() } else { container });
        }
        match self.handle.add_node(&spec) {
            Ok(id) => {
                self.nodes.insert(key, Node::new(id, name, rack));
                self.follow_host(name);
            }
            Err(error) => self.complaints.push(format!("node {name} gets no containers: {error}")),
        }
    }

    /// An ask of the app's with these allocation tags, unless there are none.
    fn bearer_of(&mut self, app: i64, tags: Vec<String>) -> Option<AskId> {
        let app = self.apps.get(app);
        if !tags.is_empty() && !app.tag_bearers.contains_key(&tags) {
            let spec =
                Terms::of_tags(tags.clone()).add_to(AskSpec::new(Resources::new(1, 0)).count(0));
            app.tag_bearers
                .insert(tags.clone(), self.handle.ask(app.id, &spec, self.clock.now()).ok()?);
        }
        app.tag_bearers.get(&tags).copied()
    }

    pub(super) fn set_label(&mut self, input: &mut Reader, _: &mut Writer) {
        let (Some(node), label) = (self.nodes.by_key.get_mut(&input.long()), input.text()) else {
            return;
        };
        let refusal = self.handle.set_label(node.id, label).err();
        node.has_wrong_label = refusal.is_some();
        self.complaints
            .extend(refusal.map(|error| format!("node {} gets no containers: {error}", node.name)));
        node.follow_state(&self.handle);
    }

    pub(super) fn set_attributes(&mut self, input: &mut Reader, _: &mut Writer) {
        if let (Some(node), attributes) = (self.nodes.get(input.long()), read_attributes(input)) {
            self.handle.set_attributes(node.id, attributes).expect(INBOX);
        }
    }

    pub(super) fn remove_node(&mut self, input: &mut Reader, _: &mut Writer) {
        if let Some(node) = self.nodes.remove(input.long()) {
            self.handle.remove_node(node.id).expect(INBOX);
            self.follow_host(&node.name);
        }
    }

    pub(super) fn resize_node(&mut self, input: &mut Reader, _: &mut Writer) {
        let (node, size) = (self.nodes.get(input.long()), self.sizes.read(input));
        if let Some(node) = node
            && let Err(error) = self.handle.resize_node(node.id, size)
        {
            self.complaints.push(format!("node {} keeps its size: {error}", node.name));
        }
    }

    pub(super) fn drain_node(&mut self, input: &mut Reader, _: &mut Writer) {
        if let (Some(node), is_draining) = (self.nodes.by_key.get_mut(&input.long()), input.flag())
        {
            node.is_draining = is_draining;
            node.follow_state(&self.handle);
        }
    }

    pub(super) fn report(&mut self, input: &mut Reader, _: &mut Writer) {
        let node = self.nodes.get(input.long());
        let mut report = NodeReport::new(read_utilization(input), self.clock.now());
        if let Some(containers) = input.optional(read_utilization) {
            report = report.with_containers(containers);
        }
        // Ignored: a NodeManager reports -1 for a figure that it has yet to measure.
        let _ = node.map(|node| self.handle.report_utilization(node.id, report));
    }

    pub(super) fn utilization(&mut self, _: &mut Reader, output: &mut Writer) {
        let cluster = self.handle.cluster_utilization(self.clock.now());
        let total = cluster.total();
        output.long(total.physical_mb()).float(total.vcores());
        output.float(total.custom(Utilization::GPU).unwrap_or(0.0));
    }
}

fn read_utilization(input: &mut Reader) -> Utilization {
    let mut record = Utilization::new(input.int().into(), input.int().into(), input.float());
    for (name, value) in input.list(|input| (input.text(), input.float())) {
        // A NodeManager sums its GPUs' percentages, and the engine counts GPUs.
        record.set_custom(name, if name == Utilization::GPU { value / 100.0 } else { value });
    }
    record
}

fn read_attributes<'a>(input: &mut Reader<'a>) -> Vec<(&'a str, &'a str)> {
    input.list(|input| (input.text(), input.text()))
}
