//! A short array that any thread can make longer, without moving its elements.

use super::OnceBox;

/// Its first elements are made with it, and later ones when they are first used. Wait-free.
pub struct Growing<T> {
    own: Box<[T]>,
    next: OnceBox<Self>,
}

impl<T> Growing<T> {
    /// `len` must be at least 1.
    pub fn new(len: usize, make: impl Fn() -> T) -> Self {
        Self { own: (0..len).map(|_| make()).collect(), next: OnceBox::default() }
    }

    /// Racing threads may each make the element; all get the first that is stored.
    #[inline]
    pub fn at(&self, index: usize, make: impl Fn() -> T) -> &T {
        self.own.get(index).unwrap_or_else(|| self.beyond(index - self.own.len(), &make))
    }

    #[cold]
    fn beyond(&self, index: usize, make: &dyn Fn() -> T) -> &T {
        let next = self.next.get_or_init(|| Self::new(2 * self.own.len(), make));
        next.own.get(index).unwrap_or_else(|| next.beyond(index - next.own.len(), make))
    }

    /// Those that have been made, which may be more than were used.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(Some(self), |it| it.next.get()).flat_map(|it| &it.own)
    }
}
