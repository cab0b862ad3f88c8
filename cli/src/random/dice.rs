//! The source of a generator's random choices.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use fastrand::Rng;

/// Its methods take a shared reference, so that one choice can be an argument of another.
pub struct Dice(RefCell<Rng>);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(Rng::with_seed(seed).into())
    }

    pub fn below(&self, end: usize) -> usize {
        self.0.borrow_mut().u64(..end as u64) as usize
    }

    pub fn between(&self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    /// A number from 0 up to 1.
    pub fn fraction(&self) -> f64 {
        self.0.borrow_mut().f64()
    }

    pub fn chance(&self, probability: f64) -> bool {
        self.fraction() < probability
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// None if there is nothing to pick.
    pub fn pick_any<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len())))
    }

    /// Picks `count` times, and may pick one choice again.
    pub fn picks<T: Clone>(&self, choices: &[T], count: usize) -> Vec<T> {
        (0..count).map(|_| self.pick(choices)).collect()
    }

    /// Up to `count` choices from different positions, in a random order.
    pub fn sample<T: Clone>(&self, choices: &[T], count: usize) -> Vec<T> {
        let mut left = choices.to_vec();
        (0..count.min(choices.len())).map(|_| left.swap_remove(self.below(left.len()))).collect()
    }

    pub fn shuffled<T: Clone>(&self, items: &[T]) -> Vec<T> {
        self.sample(items, items.len())
    }
}
