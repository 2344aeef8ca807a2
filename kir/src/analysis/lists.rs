//! A list for each index, all in one allocation.

use std::marker::PhantomData;
use std::ops::Index;

use index_vec::Idx;

#[derive(Clone, Debug)]
pub struct Lists<K, T> {
    /// List `k` is `items[bounds[k]..bounds[k + 1]]`.
    bounds: Vec<u32>,
    items: Vec<T>,
    key: PhantomData<K>,
}

impl<K: Idx, T: Copy> Lists<K, T> {
    /// Asks for each of `count` lists in turn.
    pub fn build<I: IntoIterator<Item = T>>(count: usize, mut list: impl FnMut(K) -> I) -> Self {
        let (mut bounds, mut items) = (Vec::with_capacity(count + 1), Vec::with_capacity(2 * count));
        bounds.push(0);
        for key in 0..count {
            items.extend(list(K::from_usize(key)));
            bounds.push(items.len() as u32);
        }
        Self { bounds, items, key: PhantomData }
    }

    /// Groups `pairs` by their keys, which are below `count`. Each list keeps the order of `pairs`.
    pub fn group(count: usize, pairs: &[(K, T)]) -> Self {
        let mut bounds = vec![0u32; count + 1];
        pairs.iter().for_each(|(key, _)| bounds[key.index()] += 1);
        for key in 0..count {
            bounds[key + 1] += bounds[key];
        }
        // Each bound is now the end of its list, and filling backwards moves it to the start.
        let mut items = pairs.first().map_or(Vec::new(), |&(_, filler)| vec![filler; pairs.len()]);
        for &(key, item) in pairs.iter().rev() {
            bounds[key.index()] -= 1;
            items[bounds[key.index()] as usize] = item;
        }
        Self { bounds, items, key: PhantomData }
    }

    pub fn key_count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> {
        self.bounds.windows(2).map(|bounds| &self.items[bounds[0] as usize..bounds[1] as usize])
    }
}

impl<K: Idx, T> Index<K> for Lists<K, T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: K) -> &[T] {
        &self.items[self.bounds[key.index()] as usize..self.bounds[key.index() + 1] as usize]
    }
}
