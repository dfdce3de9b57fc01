//! Amounts of memory, CPU and custom resources.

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
}

/// An exact amount of each resource type. A type that was never set is 0.
///
/// Memory and CPU are held inline; only a value with custom types allocates.
///
/// ```
/// use allotter::{ResourceType, Resources};
///
/// let quarter_core = Resources::new(512, 0).with(ResourceType::CPU, 250);
/// assert!(quarter_core.fits_in(&Resources::new(1024, 1)));
/// ```
#[derive(Clone, Default)]
pub struct Resources {
    memory: u64,
    cpu: u64,
    custom: Option<Box<[u64]>>,
}

impl Resources {
    /// Nothing of any type.
    pub const ZERO: Self = Self::new(0, 0);

    /// The most of one type in a node or a container: 2^43. With the cap on nodes, it keeps
    /// every sum within 63 bits.
    pub const MAX_AMOUNT: u64 = 1 << 43;

    /// Memory in MB and CPU in whole cores.
    pub const fn new(memory_mb: u64, vcores: u64) -> Self {
        Self { memory: memory_mb, cpu: vcores.saturating_mul(1000), custom: None }
    }

    /// Sets one type. CPU is given in thousandths of a core.
    #[must_use]
    pub fn with(mut self, kind: ResourceType, amount: u64) -> Self {
        self.set(kind, amount);
        self
    }

    /// The amount of one type. CPU is in thousandths of a core.
    #[inline]
    pub fn get(&self, kind: ResourceType) -> u64 {
        match kind {
            ResourceType::MEMORY => self.memory,
            ResourceType::CPU => self.cpu,
            _ => self.custom_at(kind.index() - BUILT_IN),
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
        (self.memory <= room.memory) & (self.cpu <= room.cpu)
            && self.custom().iter().enumerate().all(|(at, &amount)| amount <= room.custom_at(at))
    }

    /// Whether every type is 0.
    pub fn is_zero(&self) -> bool {
        self.fits_in(&Self::ZERO)
    }

    #[inline]
    fn custom(&self) -> &[u64] {
        self.custom.as_deref().unwrap_or_default()
    }

    #[inline]
    fn custom_at(&self, at: usize) -> u64 {
        self.custom().get(at).copied().unwrap_or(0)
    }

    /// Whether only memory and CPU are stored.
    #[inline]
    pub(crate) fn is_built_in(&self) -> bool {
        self.custom.is_none()
    }

    /// How many types are stored. Those beyond are 0.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        BUILT_IN + self.custom().len()
    }

    /// The types that are not 0, with their amounts.
    #[inline]
    pub(crate) fn amounts(&self) -> impl Iterator<Item = (ResourceType, u64)> {
        let all = ResourceType::first(self.width()).map(|kind| (kind, self.get(kind)));
        all.filter(|&(_, amount)| amount > 0)
    }

    #[inline]
    pub(crate) fn from_fn(types: usize, mut amount: impl FnMut(ResourceType) -> u64) -> Self {
        let mut built_in = |kind: ResourceType| if kind.index() < types { amount(kind) } else { 0 };
        let (memory, cpu) = (built_in(ResourceType::MEMORY), built_in(ResourceType::CPU));
        let custom = (BUILT_IN..types).map(ResourceType::at);
        custom.fold(Self { memory, cpu, custom: None }, |all, kind| all.with(kind, amount(kind)))
    }

    #[inline]
    pub(crate) fn set(&mut self, kind: ResourceType, amount: u64) {
        match kind {
            ResourceType::MEMORY => self.memory = amount,
            ResourceType::CPU => self.cpu = amount,
            _ if amount == 0 && kind.index() >= self.width() => {}
            _ => self.widen(kind.index() + 1)[kind.index() - BUILT_IN] = amount,
        }
    }

    fn widen(&mut self, width: usize) -> &mut [u64] {
        if width > self.width() {
            self.custom = Some((0..width - BUILT_IN).map(|at| self.custom_at(at)).collect());
        }
        self.custom.as_deref_mut().unwrap_or_default()
    }

    /// Applies `merge` to each type. It must give 0 for two zeros.
    #[inline(always)]
    pub(crate) fn combine(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        self.memory = merge(self.memory, other.memory);
        self.cpu = merge(self.cpu, other.cpu);
        if self.custom.is_some() || other.custom.is_some() {
            self.combine_custom(other, merge);
        }
    }

    /// As `combine`, for a `merge` that leaves an amount as it is when the other is 0.
    #[inline(always)]
    fn apply(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        self.memory = merge(self.memory, other.memory);
        self.cpu = merge(self.cpu, other.cpu);
        if other.custom.is_some() {
            self.combine_custom(other, merge);
        }
    }

    #[cold]
    #[inline(never)]
    fn combine_custom(&mut self, other: &Self, merge: impl Fn(u64, u64) -> u64) {
        for (at, mine) in self.widen(other.width()).iter_mut().enumerate() {
            *mine = merge(*mine, other.custom_at(at));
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

    /// Changes memory and CPU, neither to below 0.
    #[inline(always)]
    pub(crate) fn shift(&mut self, memory: i64, cpu: i64) {
        self.memory = self.memory.wrapping_add_signed(memory);
        self.cpu = self.cpu.wrapping_add_signed(cpu);
    }

    /// `other` must fit in `self`.
    #[inline]
    pub(crate) fn subtract(&mut self, other: &Self) {
        self.apply(other, |mine, theirs| mine - theirs);
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.combine(other, u64::saturating_add);
        sum
    }

    /// What is left after `other`, floored at 0.
    #[inline]
    pub(crate) fn less(&self, other: &Self) -> Self {
        if self.custom.is_none() {
            let (memory, cpu) =
                (self.memory.saturating_sub(other.memory), self.cpu.saturating_sub(other.cpu));
            return Self { memory, cpu, custom: None };
        }
        let mut rest = self.clone();
        rest.combine(other, u64::saturating_sub);
        rest
    }
}

impl PartialEq for Resources {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.fits_in(other) && other.fits_in(self)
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
    fn memory_and_cpu_alone_allocate_nothing() {
        let mut sum = Resources::from_fn(16, |kind| u64::from(kind.index() < BUILT_IN));
        sum.add(&Resources::new(5, 5));
        assert!(sum.custom.is_none());
        assert_eq!((sum.memory_mb(), sum.milli_cpu()), (6, 5001));
    }
}
