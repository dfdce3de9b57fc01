//! A set of indices that is read in ascending order, as the tables behind it are laid out.

use crate::lockfree::bits;

#[derive(Default)]
pub(crate) struct Marks {
    words: Vec<u64>,
    used_words: Vec<u32>,
}

impl Marks {
    #[inline]
    pub(crate) fn mark(&mut self, index: u32) {
        let at = index as usize / 64;
        if self.words.len() <= at {
            self.words.resize(at + 1, 0);
        }
        if self.words[at] == 0 {
            self.used_words.push(at as u32);
        }
        self.words[at] |= 1 << (index % 64);
    }

    /// Moves the indices to `out`.
    pub(crate) fn drain(&mut self, out: &mut Vec<u32>) {
        self.used_words.sort_unstable();
        for at in self.used_words.drain(..) {
            let word = std::mem::take(&mut self.words[at as usize]);
            out.extend(bits(word).map(|bit| at * 64 + bit as u32));
        }
    }
}
