//! Lent labels: an ask that names no label also waits in each lent partition, under an entry of its own.
//!
//! All entries claim from the one shared count. Those that borrow have size classes to themselves, so a
//! pass can serve them after the owners, and no limit or planner takes them for an owner.

use crate::core::{AskIndex, Core};

impl Core {
    /// For an open ask that has no borrowers. Read its count afterwards.
    #[inline(never)]
    pub(super) fn add_borrowers(&mut self, ask: AskIndex) {
        let open = self.requests[ask].shared.clone().filter(|it| it.may_borrow(self.cx.config()));
        let Some(open) = open else { return };
        for partition in self.cx.lent() {
            let local = self.entry_for(open.clone(), partition).for_borrowing(partition);
            let borrower = self.insert_ask(local);
            let next = self.requests.set_next_borrower(ask, borrower);
            self.requests.set_next_borrower(borrower, next);
        }
    }

    #[inline(never)]
    pub(super) fn count_borrowers(&mut self, ask: AskIndex, count: u32) {
        let mut borrower = self.requests[ask].next_borrower;
        while borrower != AskIndex::NONE {
            self.requests.copy_count(ask, borrower);
            self.requests.set_count(&mut self.order, borrower, count);
            borrower = self.requests[borrower].next_borrower;
        }
    }

    #[inline(never)]
    pub(super) fn forget_borrowers(&mut self, ask: AskIndex) {
        let mut next = self.requests.set_next_borrower(ask, AskIndex::NONE);
        while next != AskIndex::NONE {
            let after = self.requests.set_next_borrower(next, AskIndex::NONE);
            self.forget_ask(std::mem::replace(&mut next, after));
        }
    }

    /// After a reload has changed which labels are lent, or to whom.
    pub(super) fn renew_borrowers(&mut self) {
        let asks = self.cx.apps().flat_map(|app| self.requests.of_app(app).iter().copied());
        let is_open = |&ask: &AskIndex| {
            self.requests[ask].shared.is_some() && !self.requests[ask].is_borrowed()
        };
        for ask in asks.filter(is_open).collect::<Vec<_>>() {
            self.forget_borrowers(ask);
            self.add_borrowers(ask);
            self.recount(ask);
        }
    }
}
