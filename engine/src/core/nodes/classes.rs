//! Asks grouped by size and GPU model, so that "what fits" and "who waits for what" are each one word.
//!
//! Up to 64 sizes have a class each. Further sizes join the nearest class, whose floor is then
//! the least of its members in each type. What has no room for the floor has none for a member.

use crate::collections::{bits, top_bits};
use crate::core::indices::Class;
use crate::model::{NameKey, ResourceType, Resources, Size};
use crate::sync::Arc;

const MOST: usize = 64;
/// So many are kept although no ask uses them, because defining one reopens the nodes.
const KEPT: usize = 8;
const ROW: usize = 4;
/// Room for any size.
const AMPLE: u64 = Resources::MAX_AMOUNT;

#[derive(Default)]
pub(crate) struct SizeClasses {
    /// The asks of a floor's size share it.
    floors: Vec<Arc<Size>>,
    /// The size that each was made for. Floors only fall, so they would draw ever more members.
    centres: Vec<Resources>,
    /// Their memory and CPU, four to a row and padded with what fits nowhere.
    rows: Vec<[[u64; ROW]; 2]>,
    members: Vec<u32>,
    /// The classes whose members may be larger than the floor.
    mixed: u64,
    /// The classes of application masters alone, which a limit on masters can refuse as a whole.
    masters: u64,
    /// The classes of the asks that borrow. No class has both those and others.
    borrowers: u64,
    /// The classes whose floor has more than memory and CPU.
    custom: u64,
    /// The GPU models that every member names. None stands for any.
    models: Vec<Box<[NameKey]>>,
    /// The classes that have some.
    with_models: u64,
}

impl SizeClasses {
    /// Gives the class for `size`, and whether its floor or its kind has changed.
    pub(super) fn join(
        &mut self,
        size: &Resources,
        models: &[NameKey],
        [is_master, is_borrower, may_be_lent]: [bool; 3],
    ) -> (Class, bool) {
        let (class, floor) = self.choose(size, models, [is_master, is_borrower, may_be_lent]);
        let kinds = (self.masters, self.borrowers);
        self.borrowers = self.borrowers & !(1 << class) | u64::from(is_borrower) << class;
        if class == self.floors.len() {
            self.floors.push(Arc::new(Size::new(Resources::ZERO)));
            self.centres.push(Resources::ZERO);
            self.members.push(0);
            self.models.push(Box::default());
            self.rows.resize(class / ROW + 1, [[AMPLE + 1; ROW]; 2]);
        }
        if self.members[class] == 0 {
            self.mixed &= !(1 << class);
            self.masters |= 1 << class;
            self.centres[class].assign(size);
        } else if *size != **self.floors[class] || *models != *self.models[class] {
            self.mixed |= 1 << class;
        }
        let is_alike = self.members[class] == 0 || *models == *self.models[class];
        let has_new_models = self.set_models(class, if is_alike { models } else { &[] });
        self.members[class] += 1;
        self.masters &= !(u64::from(!is_master) << class);
        let [memory, cpu] = &mut self.rows[class / ROW];
        (memory[class % ROW], cpu[class % ROW]) = (floor.memory_mb(), floor.milli_cpu());
        let has_changed = floor != **self.floors[class];
        if has_changed {
            self.custom = self.custom & !(1 << class) | u64::from(!floor.is_built_in()) << class;
            self.floors[class] = Arc::new(Size::new(floor));
        }
        (
            Class(class as u8),
            has_changed || has_new_models || kinds != (self.masters, self.borrowers),
        )
    }

    /// Tells whether they are new.
    fn set_models(&mut self, class: usize, models: &[NameKey]) -> bool {
        let are_new = *models != *self.models[class];
        if are_new {
            self.models[class] = models.into();
            self.with_models =
                self.with_models & !(1 << class) | u64::from(!models.is_empty()) << class;
        }
        are_new
    }

    fn choose(
        &self,
        size: &Resources,
        models: &[NameKey],
        [is_master, is_borrower, may_be_lent]: [bool; 3],
    ) -> (usize, Resources) {
        let is_on_its_side = |&class: &usize| (self.borrowers >> class & 1 == 1) == is_borrower;
        let count = self.floors.len();
        let unused = || self.members.iter().position(|&members| members == 0);
        let is_alien = |class: usize| {
            (self.masters >> class & 1 == 1) != is_master || *self.models[class] != *models
        };
        // One class is left for the other side.
        let may_add = || {
            !may_be_lent
                || (0..count).filter(is_on_its_side).filter(|&it| self.members[it] > 0).count()
                    < MOST - 1
        };
        let same = (0..count).find(|class| {
            **self.floors[*class] == *size && !is_alien(*class) && is_on_its_side(class)
        });
        let new = || unused().filter(|_| count >= KEPT).or((count < MOST).then_some(count));
        let own = same
            .filter(|&it| self.members[it] > 0)
            .or_else(|| same.or_else(new).filter(|_| may_add()));
        if let Some(class) = own {
            return (class, size.clone());
        }
        let nearest = (0..count)
            .filter(|it| is_on_its_side(it) && self.members[*it] > 0)
            .min_by_key(|&class| (is_alien(class), distance(&self.centres[class], size)));
        let class = nearest.expect("each side has a class, or room for one");
        let mut floor = Resources::clone(&self.floors[class]);
        floor.combine(size, u64::min);
        (class, floor)
    }

    pub(crate) fn masters(&self) -> u64 {
        self.masters
    }

    #[inline]
    pub(crate) fn borrowers(&self) -> u64 {
        self.borrowers
    }

    pub(super) fn leave(&mut self, class: Class) {
        self.members[usize::from(class.0)] -= 1;
    }

    /// Those that some open ask is in.
    pub(crate) fn in_use(&self) -> impl Iterator<Item = Class> {
        (0..).zip(&self.members).filter(|it| *it.1 > 0).map(|(class, _)| Class(class))
    }

    /// Whether every member is of the floor's size.
    #[inline]
    pub(crate) fn is_uniform(&self, class: Class) -> bool {
        !class.is_in(self.mixed)
    }

    #[inline]
    pub(crate) fn floor(&self, class: Class) -> &Arc<Size> {
        &self.floors[usize::from(class.0)]
    }

    #[inline]
    pub(super) fn models(&self, class: Class) -> &[NameKey] {
        &self.models[usize::from(class.0)]
    }

    /// The classes that may run on a node of this GPU model.
    #[inline]
    pub(super) fn accepting(&self, model: NameKey) -> u64 {
        let accepting = bits(self.with_models).filter(|&it| model.is_among(&self.models[it]));
        accepting.fold(!self.with_models, |all, class| all | 1 << class)
    }

    /// The classes whose floor fits in `room`.
    #[inline(always)]
    pub(crate) fn fitting(&self, room: &Resources) -> u64 {
        // Amounts stay within 63 bits, so a difference has its top bit set just if it is negative.
        let [memory, cpu] = [room.memory_mb(), room.milli_cpu()].map(|it| it.min(AMPLE));
        let mut refused = u64::MAX;
        for [memories, cpus] in self.rows.iter().rev() {
            let spare = std::array::from_fn(|at| {
                memory.wrapping_sub(memories[at]) | cpu.wrapping_sub(cpus[at])
            });
            refused = refused << ROW | top_bits(spare);
        }
        let fitting = !refused;
        if fitting & self.custom == 0 { fitting } else { self.check_custom(fitting, room) }
    }

    #[inline(never)]
    fn check_custom(&self, fitting: u64, room: &Resources) -> u64 {
        let refused =
            bits(fitting & self.custom).filter(|&class| !self.floors[class].fits_in(room));
        refused.fold(fitting, |mask, class| mask ^ 1 << class)
    }
}

/// How far apart two sizes are, by ratio: a float's bits grow as its logarithm does.
fn distance(a: &Resources, b: &Resources) -> u64 {
    let magnitude = |amount: u64| u64::from((amount as f32).to_bits());
    ResourceType::first(a.width().max(b.width()))
        .map(|kind| magnitude(a.get(kind)).abs_diff(magnitude(b.get(kind))))
        .sum()
}
