//! A shared counter for each resource type, however many a reload adds.

use crate::lockfree::OnceBox;
use crate::model::{MAX_TYPES, ResourceType, Resources};
use crate::sync::{AtomicU64, Ordering};

/// As many as a `Resources` holds inline. The models have two types.
const BLOCK: usize = if cfg!(loom) { 2 } else { 3 };

/// A chain of blocks, each made when one of its types is first counted.
#[derive(Default)]
pub(super) struct Counters {
    own: [AtomicU64; BLOCK],
    next: OnceBox<Self>,
}

impl Counters {
    #[inline]
    pub(super) fn of(&self, kind: ResourceType) -> &AtomicU64 {
        let block =
            (0..kind.index() / BLOCK).fold(self, |it, _| it.next.get_or_init(Self::default));
        &block.own[kind.index() % BLOCK]
    }

    /// Visits every counter that there is, and at least the first `width`.
    #[inline(always)]
    pub(super) fn each(&self, width: usize, mut visit: impl FnMut(ResourceType, &AtomicU64)) {
        ResourceType::first(BLOCK).zip(&self.own).for_each(|(kind, cell)| visit(kind, cell));
        if width > BLOCK || self.next.get().is_some() {
            self.each_later(BLOCK, width, &mut visit);
        }
    }

    #[cold]
    fn each_later(
        &self,
        first: usize,
        width: usize,
        visit: &mut dyn FnMut(ResourceType, &AtomicU64),
    ) {
        let next = if first < width {
            Some(self.next.get_or_init(Self::default))
        } else {
            self.next.get()
        };
        if let Some(block) = next {
            (first..MAX_TYPES).zip(&block.own).for_each(|(at, it)| visit(ResourceType::at(at), it));
            block.each_later(first + BLOCK, width, visit);
        }
    }

    #[inline(always)]
    pub(super) fn read(&self, ordering: Ordering) -> Resources {
        let mut all = Resources::ZERO;
        self.each(0, |kind, cell| all.set(kind, cell.load(ordering)));
        all
    }
}
