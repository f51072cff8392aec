//! Lists of items by key, in two flat arrays.

use std::marker::PhantomData;

use cranelift_entity::EntityRef;

/// An immutable map from each key to a list.
#[derive(Clone, Debug)]
pub struct Groups<K, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    key: PhantomData<K>,
}

impl<K: EntityRef, T: Copy> Groups<K, T> {
    /// Groups `pairs`, whose keys are below `keys`. Each list keeps the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(K, T)]) -> Groups<K, T> {
        let mut starts = vec![0u32; keys + 2];
        for (key, _) in pairs {
            starts[key.index() + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = pairs.first().map_or_else(Vec::new, |&(_, item)| vec![item; pairs.len()]);
        for &(key, item) in pairs {
            let next = &mut starts[key.index() + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Groups { starts, items, key: PhantomData }
    }
}

impl<K: EntityRef, T> std::ops::Index<K> for Groups<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
