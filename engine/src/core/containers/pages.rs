//! Many unordered lists in one array. A list takes its cells a page at a time, and keeps its pages
//! until it is empty, so what it adds lies where it last removed something.

use crate::collections::prefetch_at;

/// In place of a cell or a page: no more. It leaves the top bit free.
pub(super) const END: u32 = u32::MAX >> 1;

/// A cell that is free names the next free one of its list.
pub(super) trait Cell: Default {
    /// Tells whether the cell can be used again.
    fn set_free(&mut self, next: u32) -> bool;
    fn next_free(&self) -> u32;
    fn is_used(&self) -> bool;
}

pub(super) struct List {
    pages: u32,
    free: u32,
    len: u32,
}

impl Default for List {
    fn default() -> Self {
        Self { pages: END, free: END, len: 0 }
    }
}

impl List {
    pub(super) fn len(&self) -> u32 {
        self.len
    }
}

#[derive(Default)]
pub(super) struct Pages<T, const PAGE: u32> {
    pub(super) cells: Vec<T>,
    /// By page: the next of its list.
    next: Vec<u32>,
    unused: Vec<u32>,
}

impl<T: Cell, const PAGE: u32> Pages<T, PAGE> {
    pub(super) fn pages_in_use(&self) -> usize {
        self.next.len() - self.unused.len()
    }

    pub(super) fn pages(&self, list: &List) -> impl Iterator<Item = u32> + use<'_, T, PAGE> {
        let present = |page| Some(page).filter(|&it| it != END);
        std::iter::successors(present(list.pages), move |&it| present(self.next[it as usize]))
    }

    /// The positions of the list's cells.
    pub(super) fn positions(&self, list: &List) -> impl Iterator<Item = u32> + use<'_, T, PAGE> {
        self.pages(list)
            .flat_map(|page| page * PAGE..(page + 1) * PAGE)
            .filter(|&at| self.cells[at as usize].is_used())
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, position: u32) {
        prefetch_at(&self.cells, position as usize);
    }

    #[inline(always)]
    pub(super) fn prefetch_free(&self, list: &List) {
        self.prefetch(list.free);
    }

    /// Gives a cell for the caller to fill, and its position. `on_page` hears of each new page.
    #[inline(always)]
    pub(super) fn insert(
        &mut self,
        list: &mut List,
        mut on_page: impl FnMut(u32),
    ) -> (u32, &mut T) {
        while list.free == END {
            on_page(self.add_page(list));
        }
        let (position, cell) = (list.free, &mut self.cells[list.free as usize]);
        (list.free, list.len) = (cell.next_free(), list.len + 1);
        (position, cell)
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, list: &mut List, position: u32) {
        self.free(list, position);
        list.len -= 1;
        if list.len == 0 {
            self.return_pages(list);
        }
    }

    #[inline(always)]
    fn free(&mut self, list: &mut List, position: u32) {
        if self.cells[position as usize].set_free(list.free) {
            list.free = position;
        }
    }

    #[inline(never)]
    fn add_page(&mut self, list: &mut List) -> u32 {
        let page = self.unused.pop().unwrap_or_else(|| {
            self.next.push(END);
            self.cells.resize_with(self.next.len() * PAGE as usize, T::default);
            self.next.len() as u32 - 1
        });
        self.next[page as usize] = std::mem::replace(&mut list.pages, page);
        (page * PAGE..(page + 1) * PAGE).rev().for_each(|position| self.free(list, position));
        page
    }

    #[inline(never)]
    fn return_pages(&mut self, list: &mut List) {
        let mut page = std::mem::take(list).pages;
        while page != END {
            self.unused.push(page);
            page = self.next[page as usize];
        }
    }
}
