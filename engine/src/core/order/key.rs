//! Scheduling attributes, as one integer that compares as the policy does.
//!
//! From the top, a key holds a tier (3 bits), the first ratio (61), and the second ratio, which
//! has a spare bit above it and the `INCOMPLETE` flag below. The last tie-break is not in the
//! key: seats are kept in that order.
//!
//! A ratio is one `f64` division of exact operands, so equal fractions give equal keys.

use std::cmp::Ordering;

use crate::model::{ResourceType, Resources};

pub(super) type Key = u128;

/// Set when the key leaves something out, such as a third share under drf, so that equal keys need more.
pub(super) const INCOMPLETE: Key = 1;

const NEEDY: u64 = 0;
const WEIGHTED: u64 = 1;
const WEIGHTLESS: u64 = 2;
const NO_DEMAND: u64 = 4;

/// What a key is made from.
pub(super) struct Attributes<'a> {
    pub(super) usage: &'a Resources,
    pub(super) weight: f64,
    pub(super) min: Option<&'a Resources>,
}

/// The cluster's size in each type. A type that no node has is infinite, which makes every
/// share of it 0.
#[derive(PartialEq)]
pub(super) struct Divisors {
    built_in: [f64; 2],
    scaled: Scales,
    custom: Vec<f64>,
}

impl Default for Divisors {
    fn default() -> Self {
        Self::new(&Resources::ZERO)
    }
}

impl Divisors {
    pub(super) fn new(total: &Resources) -> Self {
        let divisor = |kind| match total.get(kind) {
            0 => f64::INFINITY,
            amount => real(amount),
        };
        let built_in = [ResourceType::MEMORY, ResourceType::CPU].map(divisor);
        Self {
            built_in,
            scaled: Scales(std::array::from_fn(|at| {
                divisor(ResourceType::at(at)) * f64::from_bits((1023 + 768) << 52)
            })),
            custom: ResourceType::first(total.width()).skip(2).map(divisor).collect(),
        }
    }

    #[inline(always)]
    pub(super) fn scales(&self) -> Scales {
        self.scaled
    }

    #[inline]
    fn of(&self, kind: ResourceType) -> f64 {
        match kind.index() {
            index @ 0..2 => self.built_in[index],
            index => self.custom.get(index - 2).copied().unwrap_or(f64::INFINITY),
        }
    }
}

/// The first three divisors times 2^768, so that the bits of a quotient need no `squeeze`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scales([f64; 3]);

impl Scales {
    /// The drf key of one that has a weight, no minimum, and only the first three types.
    #[inline(always)]
    pub(super) fn drf_key(self, usage: &Resources, weight: f64) -> Key {
        let [first, second, last] = self.drf_ratios(usage, weight);
        let low = second.to_bits() << 1 | u64::from(last > 0.0);
        Key::from(WEIGHTED << 61 | first.to_bits()) << 64 | Key::from(low)
    }

    /// All three ratios of such a one, scaled, in falling order.
    #[inline(always)]
    pub(super) fn drf_ratios(self, usage: &Resources, weight: f64) -> [f64; 3] {
        // Not `f64::max`, which also tests for NaN.
        let sort = |a: f64, b: f64| (if a > b { a } else { b }, if a < b { a } else { b });
        let ([memory, cpu, third], [of_memory, of_cpu, of_third]) = (usage.first_three(), self.0);
        let [memory, cpu] = divide([memory, cpu].map(real), [of_memory * weight, of_cpu * weight]);
        let ((mut first, mut second), mut last) = (sort(memory, cpu), 0.0);
        if third != 0 {
            (second, last) = sort(second, real(third) / (of_third * weight));
            (first, second) = sort(first, second);
        }
        [first, second, last]
    }
}

/// Sums stay within 63 bits, and the signed conversion is one instruction.
#[inline]
pub(super) fn real(amount: u64) -> f64 {
    amount as i64 as f64
}

/// Two divisions for the price of one.
#[inline(always)]
fn divide(dividends: [f64; 2], divisors: [f64; 2]) -> [f64; 2] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE2.
    unsafe {
        use std::arch::x86_64::*;
        let [a, b] = [dividends, divisors].map(|[low, high]| _mm_set_pd(high, low));
        let quotients = _mm_div_pd(a, b);
        [quotients, _mm_unpackhi_pd(quotients, quotients)].map(|it| _mm_cvtsd_f64(it))
    }
    #[cfg(not(target_arch = "x86_64"))]
    [dividends[0] / divisors[0], dividends[1] / divisors[1]]
}

/// Maps 0, infinity and the ratios from 2^-255 to 2^256 onto 61 bits, keeping their order and
/// every digit. The bounds on weights and amounts keep ratios well inside.
#[inline]
pub(super) fn squeeze(ratio: f64) -> u64 {
    const SMALLEST: u64 = (1023 - 255) << 52;
    ratio.to_bits().saturating_sub(SMALLEST).min((1 << 61) - 1)
}

#[inline]
pub(super) fn pack(tier: u64, first: f64, low: u64) -> Key {
    Key::from(tier << 61 | squeeze(first)) << 64 | Key::from(low)
}

/// The order of arrival decides among those whose users have used as much lately.
pub(super) fn fifo_key(factor: f64) -> Key {
    pack(WEIGHTED, 1.0 / factor, 0)
}

/// An app's key, with a priority other than 0 put before it. No app has the first or the last tier, so
/// the keys of those with no priority stay as they are.
pub(super) fn with_priority(key: Key, priority: i32) -> Key {
    const TAKEN: u32 = 35;
    let top = match priority {
        1.. => Key::from(i32::MAX.abs_diff(priority)),
        _ => 7 << 32 | Key::from(priority.abs_diff(-1)),
    };
    let is_cut = key & ((2 << TAKEN) - 1) != 0;
    top << (128 - TAKEN) | key >> TAKEN & !INCOMPLETE | Key::from(is_cut)
}

impl Attributes<'_> {
    /// The tier of one that has its minimum, and what its usage is divided by.
    #[inline]
    fn tier_and_weight(&self) -> (u64, f64) {
        if self.weight > 0.0 { (WEIGHTED, self.weight) } else { (WEIGHTLESS, 1.0) }
    }

    /// `demand` is in memory. It need be exact only up to the minimum, or to 1 if there is none.
    #[inline]
    pub(super) fn fair_key(&self, demand: u64) -> Key {
        let usage = self.usage.memory_mb();
        let floor = self.min.map_or(0, |min| min.memory_mb().min(demand));
        let (tier, weight) = self.tier_and_weight();
        let for_weight = real(usage) / weight;
        if usage < floor {
            let then = u64::from(tier == WEIGHTLESS) << 62 | squeeze(for_weight) << 1;
            pack(NEEDY, real(usage) / floor as f64, then)
        } else {
            pack(if demand == 0 { NO_DEMAND | tier } else { tier }, for_weight, 0)
        }
    }

    #[inline(never)]
    pub(super) fn drf_key(&self, cluster: &Divisors) -> Key {
        let (tier, mut ratios) = self.drf_ratios(cluster);
        let (first, second) = (ratios.next().unwrap_or(0.0), ratios.next().unwrap_or(0.0));
        pack(tier, first, squeeze(second) << 1 | u64::from(ratios.next().is_some()))
    }

    /// The tier, and the ratios that drf compares, for the types in use by descending share.
    fn drf_ratios(&self, cluster: &Divisors) -> (u64, impl Iterator<Item = f64>) {
        let mut types = by_descending_share(self.usage, cluster).peekable();
        let unmet_min = self.min.filter(|min| {
            let first_present =
                || ResourceType::first(min.width()).find(|&it| cluster.of(it).is_finite());
            let dominant = types.peek().copied().or_else(first_present);
            dominant.is_some_and(|kind| self.usage.get(kind) < min.get(kind))
        });
        let (tier, weight) = self.tier_and_weight();
        let ratios = types.map(move |kind| {
            let divisor = unmet_min.map_or(cluster.of(kind) * weight, |min| min.get(kind) as f64);
            real(self.usage.get(kind)) / divisor
        });
        (if unmet_min.is_some() { NEEDY } else { tier }, ratios)
    }

    /// The order of two whose keys are equal and `INCOMPLETE`.
    pub(super) fn compare_later_shares(&self, other: &Self, cluster: &Divisors) -> Ordering {
        let (mine, theirs) = (self.drf_ratios(cluster).1, other.drf_ratios(cluster).1);
        // Ratios are positive, so their bits order them, and a list that ends sooner is lower.
        mine.map(f64::to_bits).cmp(theirs.map(f64::to_bits))
    }
}

/// The types with a share above 0. Equal shares go by index. It selects instead of sorting,
/// because a key needs only the first three.
fn by_descending_share(
    usage: &Resources,
    cluster: &Divisors,
) -> impl Iterator<Item = ResourceType> {
    let mut listed = 0u64;
    std::iter::from_fn(move || {
        let (mut largest, mut share_of_largest) = (None, 0.0);
        for (kind, amount) in usage.amounts().filter(|(kind, _)| listed >> kind.index() & 1 == 0) {
            let share = real(amount) / cluster.of(kind);
            if share > share_of_largest {
                (largest, share_of_largest) = (Some(kind), share);
            }
        }
        largest.inspect(|kind| listed |= 1 << kind.index())
    })
}
