//! A set of indices that is quick to change, to clear and to walk (Briggs and Torczon).

use index_vec::{Idx, IndexVec, index_vec};

pub struct SparseSet<I: Idx> {
    members: Vec<I>,
    /// Where each member is in `members`. Anything, for the others.
    places: IndexVec<I, u32>,
}

impl<I: Idx> SparseSet<I> {
    /// An empty set for the indices below `count`.
    pub fn new(count: usize) -> Self {
        Self { members: Vec::new(), places: index_vec![0; count] }
    }

    pub fn members(&self) -> &[I] {
        &self.members
    }

    pub fn contains(&self, index: I) -> bool {
        self.members.get(self.places[index] as usize) == Some(&index)
    }

    pub fn insert(&mut self, index: I) {
        if !self.contains(index) {
            self.places[index] = self.members.len() as u32;
            self.members.push(index);
        }
    }

    /// Tells whether it was there.
    pub fn remove(&mut self, index: I) -> bool {
        let was_member = self.contains(index);
        if was_member {
            let place = self.places[index];
            self.places[self.members[self.members.len() - 1]] = place;
            self.members.swap_remove(place as usize);
        }
        was_member
    }

    pub fn clear(&mut self) {
        self.members.clear();
    }
}
