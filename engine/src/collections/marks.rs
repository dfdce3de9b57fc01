//! A set of indices that is read in ascending order, as the tables behind it are laid out.

use std::marker::PhantomData;

use super::{Index, bits};

#[derive(Default)]
pub(crate) struct Marks<I> {
    words: Vec<u64>,
    used_words: Vec<usize>,
    kind: PhantomData<I>,
}

impl<I: Index> Marks<I> {
    #[inline(always)]
    pub(crate) fn mark(&mut self, index: I) {
        let (at, bit) = (index.position() / 64, 1 << (index.position() % 64));
        match self.words.get_mut(at) {
            Some(word) if *word != 0 => *word |= bit,
            _ => self.start_word(at, bit),
        }
    }

    #[inline(never)]
    fn start_word(&mut self, at: usize, bit: u64) {
        self.words.resize(self.words.len().max(at + 1), 0);
        self.words[at] = bit;
        self.used_words.push(at);
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.used_words.is_empty()
    }

    /// In no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = I> {
        let word = |&at: &usize| bits(self.words[at]).map(move |bit| I::new(at * 64 + bit));
        self.used_words.iter().flat_map(word)
    }

    /// Empties the set. The iterator must be run to its end.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = I> {
        self.used_words.sort_unstable();
        self.used_words.drain(..).flat_map(|at| {
            bits(std::mem::take(&mut self.words[at])).map(move |bit| I::new(at * 64 + bit))
        })
    }
}
