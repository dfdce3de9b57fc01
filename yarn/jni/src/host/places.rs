//! YARN gives a request a count for each host and rack. The engine's ask has one count and a set
//! of places, so a request becomes several asks.

use std::collections::BTreeMap;

use allotter::NodeId;

use super::nodes::{Node, Nodes};

pub fn is_rack(name: &str) -> bool {
    name.starts_with('/')
}

/// In the order of YARN's `NodeType`.
#[derive(Clone, Copy)]
pub enum Locality {
    Host,
    Rack,
    Anywhere,
}

/// The places of one of the engine's asks.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub hosts: Vec<NodeId>,
    pub racks: Vec<String>,
    pub is_strict: bool,
}

struct Entry {
    count: u32,
    relaxes: bool,
}

#[derive(Default)]
pub struct Places {
    by_name: BTreeMap<String, Entry>,
    /// Whether no other place will do.
    pub is_strict: bool,
}

impl Places {
    pub fn set(&mut self, name: &str, count: u32, relaxes: bool) {
        match count {
            0 => self.by_name.remove(name),
            _ => self.by_name.insert(name.into(), Entry { count, relaxes }),
        };
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// The narrowest kind of place that it names. Racks sort first, by their slash.
    pub fn wanted(&self) -> Locality {
        match self.by_name.last_key_value() {
            Some((name, _)) if is_rack(name) => Locality::Rack,
            Some(_) => Locality::Host,
            None => Locality::Anywhere,
        }
    }

    /// Counts a grant on the node.
    pub fn take(&mut self, node: &Node) -> Locality {
        let mut take = |name| {
            let entry = self.by_name.get_mut(name).filter(|it| it.count > 0);
            entry.map(|it| it.count -= 1).is_some()
        };
        match (take(&node.name), take(&node.rack)) {
            (true, _) => Locality::Host,
            (false, true) => Locality::Rack,
            (false, false) => Locality::Anywhere,
        }
    }

    /// For a grant that was lost before the app heard of it.
    pub fn give_back(&mut self, node: &Node) {
        for name in [&node.name, &node.rack] {
            self.by_name.get_mut(name).into_iter().for_each(|entry| entry.count += 1);
        }
    }

    /// Each place that can be named now, with how many containers may go there.
    fn offers(&self, nodes: &Nodes) -> Vec<(Part, u32)> {
        let racks = self.by_name.iter().filter(|(name, it)| is_rack(name) && it.relaxes);
        let mut spare: BTreeMap<_, _> = racks.map(|(name, it)| (name, it.count)).collect();
        let mut offers = Vec::new();
        for (name, entry) in &self.by_name {
            let Some(first) = nodes.named(name).next() else { continue };
            let mut part = Part::default();
            part.hosts.extend(nodes.named(name).map(|node| node.id));
            // A rack's count includes those of its hosts.
            if let Some(spare) = spare.get_mut(&first.rack) {
                *spare = spare.saturating_sub(entry.count);
                part.racks.push(first.rack.clone());
            }
            offers.push((part, entry.count));
        }
        let of_rack = |name: &String| Part { racks: vec![name.clone()], ..Part::default() };
        offers.extend(spare.into_iter().map(|(name, count)| (of_rack(name), count)));
        offers
    }

    /// Splits `total` containers into parts, so that no place is named for more than its count.
    ///
    /// The containers stand in a ring, and each place takes the next stretch of it. There are no
    /// more parts than places, and one more, with no place, for what is left over.
    pub fn split(&self, total: u32, nodes: &Nodes) -> BTreeMap<Part, u32> {
        let (mut stretches, mut start, total) = (Vec::new(), 0, u64::from(total));
        let offers = self.offers(nodes);
        for (part, count) in offers.iter().filter(|_| total > 0) {
            let end = start + total.min((*count).into());
            stretches.extend([(start..end.min(total), part), (0..end.saturating_sub(total), part)]);
            start = end % total;
        }
        let mut cuts: Vec<_> = stretches.iter().map(|(it, _)| it.end).chain([0, total]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut parts = vec![Part::default(); cuts.len() - 1];
        for (stretch, offer) in stretches {
            let at = |end| cuts.partition_point(|&cut| cut < end);
            for part in &mut parts[at(stretch.start)..at(stretch.end)] {
                part.hosts.extend(&offer.hosts);
                part.racks.extend_from_slice(&offer.racks);
            }
        }
        let mut counts = BTreeMap::new();
        for (part, ends) in parts.into_iter().zip(cuts.windows(2)) {
            if !self.is_strict || part != Part::default() {
                let part = Part { is_strict: self.is_strict, ..part };
                *counts.entry(part).or_default() += (ends[1] - ends[0]) as u32;
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hosts `h0` to `h3`, two to a rack.
    fn nodes() -> Nodes {
        let mut nodes = Nodes::default();
        for key in 0..4 {
            let (name, rack) = (format!("h{key}"), format!("/r{}", key / 2));
            nodes.insert(key, Node::new(NodeId::from_bits(key as u64), &name, &rack));
        }
        nodes
    }

    /// Each part as its places and its count.
    fn split(total: u32, is_strict: bool, entries: &[(&str, u32, bool)]) -> Vec<String> {
        let mut places = Places { is_strict, ..Places::default() };
        entries.iter().for_each(|&(name, count, relaxes)| places.set(name, count, relaxes));
        let describe = |(part, count): (Part, u32)| {
            let hosts = part.hosts.iter().map(|it| format!("h{}", it.index()));
            format!("{}={count}", hosts.chain(part.racks).collect::<Vec<_>>().join(" "))
        };
        places.split(total, &nodes()).into_iter().map(describe).collect()
    }

    #[test]
    fn what_no_place_covers_may_go_anywhere_unless_it_is_strict() {
        let entries = [("h0", 2, true), ("/r0", 3, true), ("absent", 1, true)];
        assert_eq!(split(5, false, &entries), ["=2", "/r0=1", "h0 /r0=2"]);
        assert_eq!(split(5, true, &entries), ["/r0=1", "h0 /r0=2"]);
        assert!(split(0, false, &entries).is_empty());
    }

    #[test]
    fn a_rack_that_does_not_relax_offers_only_its_named_hosts() {
        let entries = [("h0", 1, true), ("h1", 1, true), ("/r0", 2, false)];
        assert_eq!(split(2, true, &entries), ["h0=1", "h1=1"]);
    }

    #[test]
    fn replicas_overlap_and_no_host_is_named_for_more_than_its_count() {
        let entries = [("h0", 2, true), ("h1", 2, true), ("h2", 1, true), ("h3", 9, true)];
        assert_eq!(split(3, false, &entries), ["h0 h1 h3=1", "h0 h2 h3=1", "h1 h3=1"]);
    }
}
