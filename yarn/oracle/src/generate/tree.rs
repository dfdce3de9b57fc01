//! The shape of a queue tree.

use super::Dice;

pub struct Queue {
    pub path: String,
    pub children: Vec<Queue>,
    /// Whether its children are not declared, and are created for their apps.
    pub creates: bool,
}

impl Queue {
    /// A root with leaves one to four levels beneath it.
    pub fn random(dice: &mut Dice) -> Self {
        let levels = dice.roll(1..=4);
        Self::parent(dice, "root".into(), levels)
    }

    fn parent(dice: &mut Dice, path: String, levels: u64) -> Self {
        let count = dice.roll(2..=if levels > 2 { 3 } else { 4 }) as usize;
        let child = |name| {
            let path = beneath(&path, name);
            if levels > 1 && dice.chance(45) {
                Self::parent(dice, path, levels - 1)
            } else {
                Self::leaf(path)
            }
        };
        let children = ('a'..).take(count).map(child).collect();
        Self { path, children, creates: false }
    }

    fn leaf(path: String) -> Self {
        Self { path, children: Vec::new(), creates: false }
    }

    /// Turns one leaf into a parent of created ones.
    pub fn create_some_leaves(&mut self, dice: &mut Dice) {
        if self.is_leaf() {
            let names = ('m'..).take(dice.roll(2..=3) as usize);
            self.children = names.map(|name| Self::leaf(beneath(&self.path, name))).collect();
            self.creates = true;
        } else {
            let at = dice.roll(0..=self.children.len() as u64 - 1);
            self.children[at as usize].create_some_leaves(dice);
        }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    pub fn leaves(&self) -> Vec<&str> {
        if self.is_leaf() {
            return vec![&self.path];
        }
        self.children.iter().flat_map(Self::leaves).collect()
    }
}

/// No two queues have one name, or YARN's preemption within a leaf throws.
fn beneath(parent: &str, letter: char) -> String {
    format!("{parent}.{}{letter}", parent.rsplit_once('.').map_or("", |it| it.1))
}
