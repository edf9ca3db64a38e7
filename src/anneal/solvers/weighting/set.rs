//! A set of small numbers that inserts, removes and draws in constant time.

use crate::seed::Random;
use rand::RngExt;
use std::ops::Deref;

const ABSENT: u32 = u32::MAX;

pub(super) struct Set {
    members: Vec<u32>,
    places: Vec<u32>,
}

impl Set {
    /// An empty set, for numbers below `limit`.
    pub fn new(limit: usize) -> Self {
        Self { members: Vec::new(), places: vec![ABSENT; limit] }
    }

    #[inline(always)]
    pub fn insert(&mut self, member: u32) {
        if self.places[member as usize] == ABSENT {
            self.places[member as usize] = self.members.len() as u32;
            self.members.push(member);
        }
    }

    /// The last member takes its place.
    #[inline(always)]
    pub fn remove(&mut self, member: u32) {
        let place = self.places[member as usize];
        if place != ABSENT {
            self.places[self.members[self.members.len() - 1] as usize] = place;
            self.places[member as usize] = ABSENT;
            self.members.swap_remove(place as usize);
        }
    }

    #[inline(always)]
    pub fn put(&mut self, member: u32, is_in: bool) {
        if is_in { self.insert(member) } else { self.remove(member) }
    }
}

impl Deref for Set {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.members
    }
}

/// One of some items, if there are any.
#[inline(always)]
pub(super) fn draw<T: Copy>(items: &[T], random: &mut Random) -> Option<T> {
    (!items.is_empty()).then(|| items[random.random_range(0..items.len() as u32) as usize])
}
