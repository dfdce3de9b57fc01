//! Amounts of memory, CPU and custom resources.

mod arithmetic;
#[cfg(feature = "serde")]
mod stored;
mod text;

pub use text::ParseSizeError;

use std::fmt;

pub(crate) const MAX_TYPES: usize = 64;
const BUILT_IN: usize = 2;

/// A kind of resource: memory, CPU, or one from [`Config::resource_type`](crate::Config::resource_type).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceType(u8);

impl ResourceType {
    /// Memory, in MB (2^20 bytes).
    pub const MEMORY: Self = Self(0);
    /// CPU, in thousandths of a core.
    pub const CPU: Self = Self(1);

    const THIRD: Self = Self(2);

    #[inline]
    pub(crate) fn at(index: usize) -> Self {
        Self(index as u8)
    }

    /// The first `count` types.
    #[inline]
    pub(crate) fn first(count: usize) -> impl Iterator<Item = Self> + Clone {
        (0..count).map(Self::at)
    }

    /// 0 for memory, 1 for CPU, then the custom types in the order of their declaration.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether it is neither memory nor CPU.
    pub(crate) fn is_custom(self) -> bool {
        self.index() >= 2
    }
}

/// Some of the resource types.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct TypeSet(u64);

impl TypeSet {
    pub(crate) const ALL: Self = Self(u64::MAX);

    /// The first `count` types.
    pub(crate) const fn first(count: usize) -> Self {
        Self(!u64::MAX.unbounded_shl(count as u32))
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn contains(self, kind: ResourceType) -> bool {
        self.0 >> kind.0 & 1 == 1
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

impl Extend<ResourceType> for TypeSet {
    fn extend<I: IntoIterator<Item = ResourceType>>(&mut self, kinds: I) {
        kinds.into_iter().for_each(|kind| self.0 |= 1 << kind.0);
    }
}

impl FromIterator<ResourceType> for TypeSet {
    fn from_iter<I: IntoIterator<Item = ResourceType>>(kinds: I) -> Self {
        let mut set = Self::default();
        set.extend(kinds);
        set
    }
}

/// An exact amount of each resource type. A type that was never set is 0.
///
/// Memory, CPU and the first custom type are held inline; only a value with later types, or with
/// a custom type that is set to 0, allocates.
///
/// ```
/// use allotter::{ResourceType, Resources};
///
/// let small = Resources::new(512, 0).with_cores(0.25);
/// assert_eq!(small.get(ResourceType::CPU), 250);
/// assert_eq!(&small * 4, "2 GB, 1 core".parse()?);
/// assert!(small.fits_in(&(&small * 4 - &small)));
/// assert_eq!(small.to_string(), "512 MB, 0.25 cores");
/// # Ok::<(), allotter::ParseSizeError>(())
/// ```
#[derive(Default)]
pub struct Resources {
    memory: u64,
    cpu: u64,
    /// The first custom type, which is mostly GPUs.
    third: u64,
    later: Option<Box<Later>>,
}

/// Boxed again, so that a `Resources` is four words.
#[derive(Clone, Default)]
struct Later {
    amounts: Box<[u64]>,
    /// A bit for each custom type that `with` has set to 0. Only a `Limit` tells those from types
    /// that were never named.
    zeros: u64,
}

/// How many types need no allocation.
const INLINE: usize = 3;

impl Resources {
    /// Nothing of any type.
    pub const ZERO: Self = Self::new(0, 0);

    /// The most of one type in a node or a container: 2^43. With the cap on nodes, it keeps
    /// every sum within 63 bits.
    pub const MAX_AMOUNT: u64 = 1 << 43;

    /// Memory in MB and CPU in whole cores.
    pub const fn new(memory_mb: u64, vcores: u64) -> Self {
        Self { memory: memory_mb, cpu: vcores.saturating_mul(1000), third: 0, later: None }
    }

    /// Sets the CPU, in cores, to the nearest thousandth.
    #[must_use]
    pub fn with_cores(self, cores: f64) -> Self {
        self.with(ResourceType::CPU, thousandths(cores))
    }

    /// Sets the GPUs, in devices: 0.5 is half of one. `gpu` is from [`Config::gpus`](crate::Config::gpus).
    #[must_use]
    pub fn with_gpus(self, gpu: ResourceType, devices: f64) -> Self {
        self.with(gpu, thousandths(devices))
    }

    /// Sets one type in its own unit. For CPU and GPUs that is a thousandth, so prefer
    /// [`with_cores`](Self::with_cores) and [`with_gpus`](Self::with_gpus).
    ///
    /// As a [`Limit`](crate::Limit), a type that is set to 0 allows none.
    #[must_use]
    pub fn with(mut self, kind: ResourceType, amount: u64) -> Self {
        if amount == 0 && kind.index() >= BUILT_IN {
            self.later.get_or_insert_default().zeros |= 1 << kind.index();
        }
        self.set(kind, amount);
        self
    }

    /// The amount of one type. CPU is in thousandths of a core.
    #[inline]
    pub fn get(&self, kind: ResourceType) -> u64 {
        match kind {
            ResourceType::MEMORY => self.memory,
            ResourceType::CPU => self.cpu,
            ResourceType::THIRD => self.third,
            _ => self.later_at(kind.index() - INLINE),
        }
    }

    /// Memory in MB.
    #[inline]
    pub fn memory_mb(&self) -> u64 {
        self.memory
    }

    /// CPU in thousandths of a core.
    #[inline]
    pub fn milli_cpu(&self) -> u64 {
        self.cpu
    }

    /// Whether no type exceeds its amount in `room`.
    #[inline]
    pub fn fits_in(&self, room: &Self) -> bool {
        (self.memory <= room.memory) & (self.cpu <= room.cpu) & (self.third <= room.third)
            && self.later().iter().enumerate().all(|(at, &amount)| amount <= room.later_at(at))
    }

    /// Whether every type is 0.
    pub fn is_zero(&self) -> bool {
        self.fits_in(&Self::ZERO)
    }

    #[inline]
    fn later(&self) -> &[u64] {
        self.later.as_ref().map_or(&[], |later| &later.amounts)
    }

    #[inline]
    fn later_at(&self, at: usize) -> u64 {
        self.later().get(at).copied().unwrap_or(0)
    }

    #[cold]
    fn has_same_later(&self, other: &Self) -> bool {
        self.fits_in(other) && other.fits_in(self)
    }

    /// Whether it has only memory and CPU.
    #[inline]
    pub(crate) fn is_built_in(&self) -> bool {
        self.third == 0 && self.is_inline()
    }

    /// Whether it has only the first three types.
    #[inline]
    pub(crate) fn is_inline(&self) -> bool {
        self.later.is_none()
    }

    #[inline]
    pub(crate) fn first_three(&self) -> [u64; INLINE] {
        [self.memory, self.cpu, self.third]
    }

    /// How many types, from the first, may be above 0.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        if self.is_built_in() { BUILT_IN } else { INLINE + self.later().len() }
    }

    /// The types that are not 0, with their amounts.
    #[inline]
    pub(crate) fn amounts(&self) -> impl Iterator<Item = (ResourceType, u64)> {
        let all = ResourceType::first(self.width()).map(|kind| (kind, self.get(kind)));
        all.filter(|&(_, amount)| amount > 0)
    }

    /// Memory, CPU, and each custom type that is not 0 or was set to 0.
    pub(crate) fn named_types(&self) -> impl Iterator<Item = ResourceType> {
        let zeros = self.later.as_ref().map_or(0, |later| later.zeros);
        ResourceType::first(MAX_TYPES).filter(move |&kind| {
            kind.index() < BUILT_IN || self.get(kind) > 0 || zeros >> kind.index() & 1 == 1
        })
    }

    #[inline]
    pub(crate) fn from_fn(types: usize, mut amount: impl FnMut(ResourceType) -> u64) -> Self {
        let mut inline = |index| if index < types { amount(ResourceType::at(index)) } else { 0 };
        let mut all = Self { memory: inline(0), cpu: inline(1), third: inline(2), later: None };
        (INLINE..types).map(ResourceType::at).for_each(|kind| all.set(kind, amount(kind)));
        all
    }

    #[inline]
    pub(crate) fn set(&mut self, kind: ResourceType, amount: u64) {
        match kind {
            ResourceType::MEMORY => self.memory = amount,
            ResourceType::CPU => self.cpu = amount,
            ResourceType::THIRD => self.third = amount,
            _ if amount == 0 && kind.index() >= self.width() => {}
            _ => self.widen(kind.index() + 1 - INLINE)[kind.index() - INLINE] = amount,
        }
    }

    fn widen(&mut self, len: usize) -> &mut [u64] {
        if len > self.later().len() {
            self.later.get_or_insert_default().amounts =
                (0..len).map(|at| self.later_at(at)).collect();
        }
        self.later.as_mut().map_or(&mut [], |later| &mut later.amounts)
    }

    /// Applies `merge` to each type. It must give 0 for two zeros.
    #[inline(always)]
    pub(crate) fn combine(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        self.combine_inline(other, &merge);
        if self.later.is_some() || other.later.is_some() {
            self.combine_later(other, merge);
        }
    }

    /// As `combine`, for a `merge` that leaves an amount as it is when the other is 0.
    #[inline(always)]
    fn apply(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        self.combine_inline(other, &merge);
        if other.later.is_some() {
            self.combine_later(other, merge);
        }
    }

    #[inline(always)]
    fn combine_inline(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        self.memory = merge(self.memory, other.memory);
        self.cpu = merge(self.cpu, other.cpu);
        self.third = merge(self.third, other.third);
    }

    #[cold]
    #[inline(never)]
    fn combine_later(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        for (at, mine) in self.widen(other.later().len()).iter_mut().enumerate() {
            *mine = merge(*mine, other.later_at(at));
        }
    }

    /// Like `clone_from`, but keeps the allocation.
    #[inline]
    pub(crate) fn assign(&mut self, other: &Self) {
        self.combine(other, |_, theirs| theirs);
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        self.apply(other, |mine, theirs| mine + theirs);
    }

    /// Changes the first three types, none to below 0.
    #[inline(always)]
    pub(crate) fn shift(&mut self, [memory, cpu, third]: [i64; INLINE]) {
        self.memory = self.memory.wrapping_add_signed(memory);
        self.cpu = self.cpu.wrapping_add_signed(cpu);
        self.third = self.third.wrapping_add_signed(third);
    }

    /// `other` must fit in `self`.
    #[inline]
    pub(crate) fn subtract(&mut self, other: &Self) {
        self.apply(other, |mine, theirs| mine - theirs);
    }

    #[inline(always)]
    pub(crate) fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.apply(other, u64::saturating_add);
        sum
    }

    /// So many containers of this size, or the most that can be held.
    #[inline]
    pub(crate) fn times(&self, count: u32) -> Self {
        let mut all = self.clone();
        all.apply(self, |amount, _| amount.saturating_mul(count.into()));
        all
    }

    /// What is left after `other`, floored at 0.
    #[inline(always)]
    pub(crate) fn less(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.reduce(other);
        rest
    }

    /// As `less`, in place.
    #[inline(always)]
    pub(crate) fn reduce(&mut self, other: &Self) {
        self.combine_inline(other, u64::saturating_sub);
        if self.later.is_some() {
            self.combine_later(other, u64::saturating_sub);
        }
    }
}

/// What is negative or no number becomes too large for any call, which then refuses it.
fn thousandths(amount: f64) -> u64 {
    if amount >= 0.0 {
        ((amount * 1000.0).round() as u64).max((amount > 0.0).into())
    } else {
        u64::MAX
    }
}

impl Clone for Resources {
    /// The rare allocation is out of line, so that a copy is a few moves.
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { later: self.later.as_deref().map(Later::boxed), ..*self }
    }
}

impl Later {
    #[cold]
    #[inline(never)]
    fn boxed(&self) -> Box<Self> {
        Box::new(self.clone())
    }
}

impl PartialEq for Resources {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.memory == other.memory) & (self.cpu == other.cpu) & (self.third == other.third)
            && ((self.is_inline() && other.is_inline()) || self.has_same_later(other))
    }
}

impl Eq for Resources {}

impl fmt::Debug for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} MB, {} vcores", self.memory, self.cpu as f64 / 1000.0)?;
        for (kind, amount) in self.amounts().filter(|(kind, _)| kind.index() >= BUILT_IN) {
            write!(f, ", {amount} of type {}", kind.index())?;
        }
        write!(f, ">")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_was_never_set_equals_one_set_back_to_zero() {
        let gpu = ResourceType::at(5);
        let plain = Resources::new(1, 1);
        assert_eq!(plain.clone().with(gpu, 3).with(gpu, 0), plain);
        assert_ne!(plain.clone().with(gpu, 3), plain);
    }

    #[test]
    fn the_first_three_types_allocate_nothing() {
        let mut sum = Resources::from_fn(16, |kind| u64::from(kind.index() < INLINE));
        sum.add(&Resources::new(5, 5));
        assert!(sum.is_inline());
        assert_eq!((sum.memory_mb(), sum.milli_cpu()), (6, 5001));
    }
}
