//! An app's `ResourceRequest`s, each kept in line with the engine's asks.

use std::collections::BTreeMap;
use std::mem::take;

use allotter::{AppId, AskId, AskSpec, Clock, Error, Handle, Resources};

use super::nodes::Nodes;
use super::places::{Part, Places};
use super::terms::Terms;
use super::{Host, put};
use crate::wire::{Reader, Writer};

const ANY: &str = "*";
/// The engine's own limit. A larger count cannot be told from it.
const MOST: i32 = (1 << 30) - 1;
const OPEN: &str = "a request's asks are open until it is dropped";

/// A priority and an allocation request id.
pub type Key = (i32, i64);

#[derive(Clone, PartialEq)]
pub struct Shape {
    size: Resources,
    label: Option<String>,
    pub terms: Terms,
}

impl Shape {
    pub fn spec(&self, priority: i32) -> AskSpec {
        let spec = AskSpec::new(self.size.clone()).priority(priority);
        self.terms.add_to(self.label.iter().fold(spec, AskSpec::label))
    }
}

/// What one of the engine's asks is for.
#[derive(Clone, Copy, Default)]
pub enum Purpose {
    Request(Key),
    #[default]
    Member,
    /// With Java's ticket.
    Promotion(i64),
}

pub struct Request {
    pub count: u32,
    pub places: Places,
    pub shape: Shape,
    /// For the containers that prefer no place.
    plain: AskId,
    parts: BTreeMap<Part, AskId>,
}

/// One `ResourceRequest`.
struct Line<'a> {
    name: &'a str,
    count: u32,
    relaxes: bool,
    shape: Shape,
}

/// Opens and closes the engine's asks, and knows whose each is.
pub struct Asker {
    pub handle: Handle,
    pub clock: Clock,
    purposes: Vec<Purpose>,
}

impl Asker {
    pub fn new(handle: Handle, clock: Clock) -> Self {
        Self { handle, clock, purposes: Vec::new() }
    }

    pub fn purpose_of(&self, ask: AskId) -> Purpose {
        self.purposes[ask.index()]
    }

    pub fn note(&mut self, ask: AskId, purpose: Purpose) {
        put(&mut self.purposes, ask.index(), purpose);
    }

    fn open(&mut self, app: AppId, key: Key, shape: &Shape, part: &Part) -> Result<AskId, Error> {
        let mut spec = shape.spec(key.0).count(0).relax_locality(!part.is_strict);
        spec = part.hosts.iter().copied().fold(spec, AskSpec::prefer_host);
        spec = part.racks.iter().fold(spec, |spec, rack| spec.prefer_rack(rack));
        let ask = self.handle.ask(app, &spec, self.clock.now())?;
        self.note(ask, Purpose::Request(key));
        Ok(ask)
    }

    pub fn cancel(&self, asks: impl IntoIterator<Item = AskId>) {
        asks.into_iter().for_each(|ask| _ = self.handle.cancel(ask).expect(OPEN));
    }

    pub fn close(&self, request: Request) {
        self.cancel(request.parts.into_values().chain([request.plain]));
    }

    /// Makes the asks add up to the request. Those whose places are unchanged keep their delays.
    pub fn align(&mut self, app: AppId, key: Key, request: &mut Request, nodes: &Nodes) {
        if request.shape.terms.gang.is_some() {
            return;
        }
        let (mut old, now, mut plain) = (take(&mut request.parts), self.clock.now(), request.count);
        if !request.places.is_empty() || request.places.is_strict {
            let mut counts = request.places.split(request.count, nodes);
            plain = counts.remove(&Part::default()).unwrap_or(0);
            for (part, count) in counts {
                let ask = old
                    .remove(&part)
                    .map_or_else(|| self.open(app, key, &request.shape, &part), Ok);
                match ask {
                    Ok(ask) => {
                        self.handle.set(ask, count, now).expect(OPEN);
                        request.parts.insert(part, ask);
                    }
                    // A reload or a move has barred the size since. Open asks keep theirs.
                    Err(_) if !part.is_strict => plain += count,
                    Err(_) => {}
                }
            }
        }
        self.cancel(old.into_values());
        self.handle.set(request.plain, plain, now).expect(OPEN);
    }
}

impl Host {
    /// Applies all of an allocate call's requests, or none. Answers with each key's new terms.
    pub(super) fn ask(&mut self, input: &mut Reader, output: &mut Writer) {
        let app = input.long();
        let mut lines: BTreeMap<Key, Vec<Line>> = BTreeMap::new();
        for _ in 0..input.int() {
            let (key, name) = ((input.int(), input.long()), input.text());
            let (count, relaxes) = (input.int().clamp(0, MOST) as u32, input.flag());
            let (size, label) = (self.sizes.read(input), input.optional(|it| it.text().into()));
            let terms = input.optional(Terms::read).unwrap_or_default();
            let line = Line { name, count, relaxes, shape: Shape { size, label, terms } };
            lines.entry(key).or_default().push(line);
        }
        let opened =
            self.open_new_shapes(app, &lines).and_then(|opened| match self.regroup(app, &lines) {
                Ok(()) => Ok(opened),
                Err(error) => {
                    self.asker.cancel(opened.into_values().map(|(_, ask)| ask));
                    Err(error)
                }
            });
        output.result(opened, |output, mut opened| {
            output.int(lines.len() as i32);
            for (key, lines) in lines {
                output.int(key.0).long(key.1);
                self.update(app, key, &lines, opened.remove(&key), output);
            }
        });
    }

    /// Brings the app's gangs in line with what its requests want after these lines.
    fn regroup(&mut self, app: i64, lines: &BTreeMap<Key, Vec<Line>>) -> Result<(), Error> {
        let names_gang = lines.values().flatten().any(|it| it.shape.terms.gang.is_some());
        if self.apps.get(app).gangs.is_empty() && !names_gang {
            return Ok(());
        }
        self.reopen_gangs(app, lines)
    }

    fn reopen_gangs(&mut self, app: i64, lines: &BTreeMap<Key, Vec<Line>>) -> Result<(), Error> {
        let app = self.apps.get(app);
        let of_any = |key: &Key| lines.get(key)?.iter().rfind(|it| it.name == ANY);
        let kept = app
            .requests
            .iter()
            .filter(|it| of_any(it.0).is_none())
            .map(|(&key, it)| (key, &it.shape, it.count));
        let changed =
            lines.keys().filter_map(|key| of_any(key).map(|it| (*key, &it.shape, it.count)));
        let opened = self.asker.open_gangs(app, kept.chain(changed))?;
        self.asker.replace_gangs(app, opened);
        Ok(())
    }

    /// The engine can refuse this and `regroup`, and no later step.
    fn open_new_shapes(
        &mut self,
        app: i64,
        lines: &BTreeMap<Key, Vec<Line>>,
    ) -> Result<BTreeMap<Key, (Shape, AskId)>, Error> {
        let (app, mut opened) = (self.apps.get(app), BTreeMap::new());
        for (&key, lines) in lines {
            let known = app.requests.get(&key).map(|it| &it.shape);
            let of_any = lines.iter().rfind(|it| it.name == ANY);
            let first = known.is_none().then(|| lines.iter().find(|it| it.count > 0)).flatten();
            let line = of_any.or(first).filter(|it| it.count > 0 && known != Some(&it.shape));
            let Some(Line { shape, .. }) = line else { continue };
            match self.asker.open(app.id, key, shape, &Part::default()) {
                Ok(ask) => _ = opened.insert(key, (shape.clone(), ask)),
                Err(error) => {
                    self.asker.cancel(opened.into_values().map(|(_, ask)| ask));
                    return Err(error);
                }
            }
        }
        Ok(opened)
    }

    /// Answers with the count and, unless that is 0, the size that the engine grants.
    fn update(
        &mut self,
        app_key: i64,
        key: Key,
        lines: &[Line],
        opened: Option<(Shape, AskId)>,
        output: &mut Writer,
    ) {
        let app = self.apps.get(app_key);
        if let Some((shape, plain)) = opened {
            let (count, places, parts) = Default::default();
            app.note_label(shape.label.as_deref().unwrap_or_default());
            let mut request = Request { count, places, shape, plain, parts };
            if let Some(mut old) = app.requests.remove(&key) {
                request.places = take(&mut old.places);
                self.asker.close(old);
            }
            app.requests.insert(key, request);
        }
        if lines.iter().rfind(|it| it.name == ANY).is_some_and(|it| it.count == 0) {
            app.requests.remove(&key).into_iter().for_each(|it| self.asker.close(it));
        }
        let Some(request) = app.requests.get_mut(&key) else {
            output.int(0);
            return;
        };
        for line in lines {
            match line.name {
                ANY => (request.count, request.places.is_strict) = (line.count, !line.relaxes),
                name => request.places.set(name, line.count, line.relaxes),
            }
        }
        self.asker.align(app.id, key, request, &self.nodes);
        output.int(request.count as i32);
        if request.count > 0 {
            self.sizes.write(output, &self.handle.size_of(request.plain).expect(OPEN));
        }
        if !request.places.is_empty() {
            self.apps.with_preferences.insert(app_key);
        }
    }

    /// For a container that was lost before its app heard of it.
    pub(super) fn ask_again(&mut self, input: &mut Reader, _: &mut Writer) {
        let (app_key, key) = (input.long(), (input.int(), input.long()));
        let app = self.apps.get(app_key);
        let request = app.requests.get_mut(&key).expect("Java names only requests that it has");
        request.count = (request.count + 1).min(MOST as u32);
        self.nodes.get(input.long()).inspect(|node| request.places.give_back(node));
        self.asker.align(app.id, key, request, &self.nodes);
        // The gang was closed as it started.
        if request.shape.terms.gang.is_some()
            && let Err(error) = self.reopen_gangs(app_key, &BTreeMap::new())
        {
            // Left raised, it would fail each later call too.
            self.apps.get(app_key).requests.get_mut(&key).expect(OPEN).count -= 1;
            self.complaints.push(format!("a gang's lost member is not asked for again: {error}"));
        }
    }
}
