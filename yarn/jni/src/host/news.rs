//! A pass, and the events that Java must act on.

use std::hint::black_box;

use allotter::{Command, Container, Event, ReleaseReason};

use super::Host;
use super::apps::LISTED;
use super::nodes::NO_APP;
use super::requests::Purpose;
use crate::wire::{Reader, Writer};

/// As in `Engine.NewsKind`.
enum Kind {
    End,
    Complaint,
    Worker,
    Master,
    Adopted,
    Warned,
    Spared,
    Preempted,
    GangStarted,
    Resized,
    NotResized,
    Promoted,
}

impl Host {
    /// Passes until nothing is left to do.
    pub(super) fn pass(&mut self, _: &mut Reader, output: &mut Writer) {
        let (mut events, now) = (Vec::new(), self.clock.now());
        loop {
            let has_work = self.shard.pass(now).has_work();
            events.extend(self.shard.events());
            self.prefetch_requests(&events);
            let mut has_acted = false;
            events.drain(..).for_each(|event| has_acted |= self.tell(event, output));
            if !has_work && !has_acted {
                break;
            }
        }
        for complaint in self.complaints.drain(..) {
            output.byte(Kind::Complaint as u8).text(&complaint);
        }
        output.byte(Kind::End as u8);
    }

    /// In a large cluster none of the granted requests is cached. In loops this short, the misses overlap.
    fn prefetch_requests(&mut self, events: &[Event]) {
        let granted = events.iter().filter_map(|event| match event {
            Event::Granted(it) if !it.is_master() => {
                black_box(it.ask().map(|ask| self.asker.purpose_of(ask)));
                Some(self.apps.key_of(it.app()))
            }
            _ => None,
        });
        let apps: Vec<_> = granted.collect();
        for &app in &apps {
            black_box(self.apps.get(app).requests.len());
        }
        for &app in &apps {
            let first = self.apps.get(app).requests.first_key_value();
            black_box(first.map(|(&key, it)| (key, it.count, it.places.is_empty())));
        }
    }

    /// Tells whether it gave the engine more to do.
    fn tell(&mut self, event: Event, output: &mut Writer) -> bool {
        match event {
            Event::Granted(it) if it.is_master() => {
                self.tell_of_master(&it, output);
                return true;
            }
            Event::Granted(it) => return self.tell_of_worker(&it, output),
            Event::GangStarted(members) => {
                output.byte(Kind::GangStarted as u8).long(self.close_started_gang(&members[0]));
                return true;
            }
            Event::Resized(it, size) => {
                self.sizes.write(self.name(Kind::Resized, &it, output), &size)
            }
            Event::Adopted(it) => _ = self.name(Kind::Adopted, &it, output).int(it.tag() as i32),
            Event::PreemptionWarning(it, _) => _ = self.name(Kind::Warned, &it, output),
            Event::PreemptionWithdrawn(it) => _ = self.name(Kind::Spared, &it, output),
            Event::MustStop(it, _) if it.app() == NO_APP => {
                _ = self.name(Kind::Adopted, &it, output).int(it.tag() as i32)
            }
            Event::MustStop(it, ReleaseReason::Preempted | ReleaseReason::GangBroken) => {
                _ = self.name(Kind::Preempted, &it, output)
            }
            Event::Refused(command, error) => match *command {
                Command::Resize(container, _) => {
                    output
                        .byte(Kind::NotResized as u8)
                        .long(container.to_bits() as i64)
                        .text(&error.to_string());
                }
                _ => self.complaints.push(format!("{command:?}: {error}")),
            },
            // Java has caused the other stops, the releases and the changes of nodes.
            _ => {}
        }
        false
    }

    fn name<'a>(
        &self,
        kind: Kind,
        container: &Container,
        output: &'a mut Writer,
    ) -> &'a mut Writer {
        output.byte(kind as u8).long(self.nodes.key_of(container.node()));
        output.long(container.id().to_bits() as i64)
    }

    fn tell_of_master(&mut self, master: &Container, output: &mut Writer) {
        let key = self.apps.key_of(master.app());
        if self.apps.get(key).wanted_master.take().is_some() {
            self.name(Kind::Master, master, output).long(key);
            self.apply_blacklist(key);
        } else {
            // Its attempt has ended meanwhile.
            self.shard.release(master.id()).expect("it was just granted");
        }
    }

    /// As `tell`.
    fn tell_of_worker(&mut self, worker: &Container, output: &mut Writer) -> bool {
        let (app, ask) =
            (self.apps.key_of(worker.app()), worker.ask().expect("a worker has an ask"));
        let key = match self.asker.purpose_of(ask) {
            Purpose::Request(key) => key,
            Purpose::Member => self.apps.get(app).request_of(ask),
            Purpose::Promotion(ticket) => {
                self.name(Kind::Promoted, worker, output).long(app).long(ticket);
                self.asker.cancel(self.apps.get(app).promotions.remove(&ticket));
                return true;
            }
        };
        self.name(Kind::Worker, worker, output).long(app).int(key.0).long(key.1);
        let request = self.apps.get(app).requests.get_mut(&key).expect(LISTED);
        let node = self.nodes.get(self.nodes.key_of(worker.node())).expect("its node is listed");
        request.count -= 1;
        output.byte(request.places.wanted() as u8).byte(request.places.take(node) as u8);
        false
    }
}
