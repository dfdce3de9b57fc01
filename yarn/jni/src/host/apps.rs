//! Apps: their submission, their masters and their blacklists.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::take;

use allotter::{
    AppId, AppSpec, AppStatus, AskId, AskSpec, Blacklist, NodeId, Reason, Resources, Workers,
};

use super::gangs::Gangs;
use super::places::is_rack;
use super::requests::{Key, Request};
use super::{Host, put};
use crate::wire::{Reader, Writer};

pub const LISTED: &str = "Java names only apps that are submitted and not finished";

pub struct WantedMaster {
    /// The places that the ResourceManager bars for it.
    blacklist: Vec<String>,
    preferred: Vec<String>,
    relaxes: bool,
}

pub struct App {
    pub id: AppId,
    pub requests: BTreeMap<Key, Request>,
    pub gangs: Gangs,
    /// By Java's ticket.
    pub promotions: HashMap<i64, AskId>,
    /// They want nothing, and give recovered containers their allocation tags.
    pub tag_bearers: HashMap<Vec<String>, AskId>,
    pub wanted_master: Option<WantedMaster>,
    /// Those that the present attempt has asked for, with its master's.
    labels: BTreeSet<String>,
    /// Whether it has asked for no label too. That needs no look at the set.
    wants_unlabelled: bool,
    blacklist: Vec<String>,
    in_force: Blacklist,
}

impl App {
    fn new(id: AppId) -> Self {
        Self {
            id,
            requests: BTreeMap::new(),
            gangs: Gangs::default(),
            promotions: HashMap::new(),
            tag_bearers: HashMap::new(),
            wanted_master: None,
            labels: BTreeSet::new(),
            wants_unlabelled: false,
            blacklist: Vec::new(),
            in_force: Blacklist::default(),
        }
    }

    pub fn note_label(&mut self, label: &str) {
        match label {
            "" => self.wants_unlabelled = true,
            _ => _ = self.labels.insert(label.into()),
        }
    }

    fn forget_labels(&mut self) {
        (self.labels, self.wants_unlabelled) = Default::default();
    }
}

#[derive(Default)]
pub struct Apps {
    /// Java's keys are dense.
    by_key: Vec<Option<App>>,
    keys: Vec<i64>,
    /// Those that have named a place, and so must follow the nodes that come and go.
    pub with_preferences: HashSet<i64>,
}

impl Apps {
    fn insert(&mut self, key: i64, app: App) {
        put(&mut self.keys, app.id.index(), key);
        self.by_key.resize_with(self.by_key.len().max(key as usize + 1), || None);
        self.by_key[key as usize] = Some(app);
    }

    pub fn get(&mut self, key: i64) -> &mut App {
        self.by_key.get_mut(key as usize).and_then(Option::as_mut).expect(LISTED)
    }

    pub fn key_of(&self, app: AppId) -> i64 {
        self.keys[app.index()]
    }
}

impl Host {
    fn read_spec(&self, input: &mut Reader) -> AppSpec {
        let mut spec = AppSpec::new().queue(input.text()).user(input.text());
        spec = spec.groups(input.texts()).name(input.text());
        spec = input.optional(Reader::int).into_iter().fold(spec, AppSpec::priority);
        spec = input.optional(Reader::text).into_iter().fold(spec, AppSpec::label);
        spec = input.optional(|it| self.sizes.read(it)).into_iter().fold(spec, AppSpec::master);
        spec = input.optional(Reader::text).into_iter().fold(spec, AppSpec::workflow);
        // As in `Submission.Stage`.
        match input.byte() {
            0 => spec,
            1 => spec.placed(),
            _ => spec.recovered(),
        }
    }

    fn write_status(&self, output: &mut Writer, status: &AppStatus) {
        output.text(status.queue()).int(status.priority()).flag(status.master().is_some());
        status.master().iter().for_each(|size| self.sizes.write(output, size));
    }

    pub(super) fn preview(&mut self, input: &mut Reader, output: &mut Writer) {
        let status = self.handle.preview(&self.read_spec(input));
        output.result(status, |output, status| self.write_status(output, &status));
    }

    pub(super) fn queue_by_rules(&mut self, input: &mut Reader, output: &mut Writer) {
        let path = self.handle.queue_by_rules(&self.read_spec(input));
        output.result(path, |output, path| _ = output.text(&path.unwrap_or_default()));
    }

    pub(super) fn submit(&mut self, input: &mut Reader, output: &mut Writer) {
        let (key, spec) = (input.long(), self.read_spec(input).defer_master());
        let status = self.handle.submit(&spec, self.clock.now()).and_then(|id| {
            self.apps.insert(key, App::new(id));
            self.handle.status(id)
        });
        output.result(status, |output, status| self.write_status(output, &status));
    }

    pub(super) fn finish(&mut self, input: &mut Reader, _: &mut Writer) {
        let key = input.long();
        self.apps.with_preferences.remove(&key);
        self.handle.finish(self.apps.by_key[key as usize].take().expect(LISTED).id).expect(LISTED);
    }

    pub(super) fn move_app(&mut self, input: &mut Reader, output: &mut Writer) {
        let app = self.apps.get(input.long()).id;
        let status = self.handle.move_app(app, input.text()).and_then(|()| self.handle.status(app));
        output.result(status, |output, status| self.write_status(output, &status));
    }

    pub(super) fn set_priority(&mut self, input: &mut Reader, output: &mut Writer) {
        let app = self.apps.get(input.long()).id;
        let status =
            self.handle.set_priority(app, input.int()).and_then(|()| self.handle.status(app));
        output.result(status, |output, status| self.write_status(output, &status));
    }

    /// The ResourceManager releases an old attempt's containers itself, so the engine keeps them.
    pub(super) fn ask_for_master(&mut self, input: &mut Reader, _: &mut Writer) {
        let (key, label) = (input.long(), input.text());
        let app = self.apps.get(key);
        app.forget_labels();
        app.note_label(label);
        app.wanted_master = Some(WantedMaster {
            blacklist: input.texts(),
            preferred: input.texts(),
            relaxes: input.flag(),
        });
        self.start_attempt(key);
        self.apply_blacklist(key);
    }

    /// It closes all of the app's asks.
    fn start_attempt(&mut self, key: i64) {
        let app = self.apps.get(key);
        let WantedMaster { preferred, relaxes, .. } =
            app.wanted_master.as_ref().expect("a master is wanted");
        let prefer = |spec: AskSpec, name: &String| match is_rack(name) {
            true => spec.prefer_rack(name),
            false => self.nodes.named(name).fold(spec, |spec, node| spec.prefer_host(node.id)),
        };
        let mut near = preferred.iter().fold(AskSpec::new(Resources::ZERO), prefer);
        if !relaxes {
            // An id of no node, so that it waits if none of its hosts has joined.
            near = near.relax_locality(false).prefer_host(NodeId::from_bits(0));
        }
        let has_preferences = !preferred.is_empty();
        (app.requests, app.gangs, app.promotions, app.tag_bearers) = Default::default();
        self.handle.new_attempt_near(app.id, Workers::Keep, &near, self.clock.now()).expect(LISTED);
        self.apps.with_preferences.extend(has_preferences.then_some(key));
    }

    pub(super) fn end_attempt(&mut self, input: &mut Reader, _: &mut Writer) {
        let app = self.apps.get(input.long());
        app.wanted_master = None;
        take(&mut app.gangs).values().for_each(|gang| self.asker.close_gang(gang));
        self.asker.cancel(take(&mut app.promotions).into_values());
        app.forget_labels();
        take(&mut app.requests).into_values().for_each(|request| self.asker.close(request));
    }

    pub(super) fn set_blacklist(&mut self, input: &mut Reader, _: &mut Writer) {
        let key = input.long();
        self.apps.get(key).blacklist = input.texts();
        self.apply_blacklist(key);
    }

    pub(super) fn apply_blacklist(&mut self, key: i64) {
        let app = self.apps.get(key);
        let names = app.wanted_master.as_ref().map_or(&app.blacklist, |it| &it.blacklist);
        let bar = |list: Blacklist, name: &String| match is_rack(name) {
            true => list.rack(name),
            false => self.nodes.named(name).fold(list, |list, node| list.node(node.id)),
        };
        let (blacklist, has_preferences) =
            (names.iter().fold(Blacklist::new(), bar), !names.is_empty());
        if blacklist != app.in_force {
            self.handle.set_blacklist(app.id, blacklist.clone()).expect(LISTED);
            app.in_force = blacklist;
        }
        self.apps.with_preferences.extend(has_preferences.then_some(key));
    }

    /// After a node of this name has come or gone.
    pub(super) fn follow_host(&mut self, name: &str) {
        for key in self.apps.with_preferences.clone() {
            if self
                .apps
                .get(key)
                .wanted_master
                .as_ref()
                .is_some_and(|it| it.preferred.iter().any(|it| it == name))
            {
                self.start_attempt(key);
            }
            self.apply_blacklist(key);
            let app = self.apps.get(key);
            for (&of, request) in app.requests.iter_mut().filter(|(_, it)| it.places.has(name)) {
                self.asker.align(app.id, of, request, &self.nodes);
            }
        }
    }

    /// As in YARN, it is the sum over the labels that the attempt has asked for. A pass must have
    /// seen the app.
    pub(super) fn headroom(&mut self, input: &mut Reader, output: &mut Writer) {
        let (app, mut sum) = (self.apps.get(input.long()), Resources::ZERO);
        let labels = app.labels.iter().map(String::as_str);
        for label in labels.chain((app.wants_unlabelled || app.labels.is_empty()).then_some("")) {
            // A recovered master's label may be gone from the queue file.
            let Ok(room) = self.shard.label_headroom(app.id, label) else { continue };
            sum = self.sizes.add(&sum, &room);
        }
        self.sizes.write(output, &sum);
    }

    pub(super) fn why_pending(&mut self, input: &mut Reader, output: &mut Writer) {
        let reason = self.handle.why_pending(self.apps.get(input.long()).id).expect(LISTED);
        output.text(&self.in_words(&reason));
    }

    /// With YARN's name for a node.
    pub(super) fn in_words(&self, reason: &Reason) -> String {
        let mut text = reason.to_string();
        if let Reason::NoRoom { node: closest, .. }
        | Reason::NoNodeLargeEnough { node: closest, .. } = *reason
            && let Some(node) = self.nodes.get(self.nodes.key_of(closest))
        {
            text = text.replace(&closest.to_string(), &node.name);
        }
        text
    }
}
