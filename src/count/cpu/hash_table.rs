//! A small hash table of counts, with multiplicative hashing and linear probing. It is made to be
//! filled and emptied many times.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Zeroable)]
struct Slot<K> {
    key: K,
    /// 0 in a vacant slot.
    count: u32,
}

/// Counts keys that are a whole number of 64-bit words.
pub(super) struct HashTable<K> {
    slots: Vec<Slot<K>>,
    /// The slots in use, so that emptying the table does not depend on its size.
    used: Vec<u32>,
}

/// The part of a table that is large enough for some number of keys.
pub(super) struct ActiveSlots<'a, K> {
    slots: &'a mut [Slot<K>],
    used: &'a mut [u32],
    len: usize,
    shift: u32,
}

#[inline(always)]
fn words<K: Pod>(key: &K) -> &[u64] {
    bytemuck::cast_slice(std::slice::from_ref(key))
}

impl<K: Pod> HashTable<K> {
    /// A table of at most about this many bytes.
    pub fn new(bytes: usize) -> Self {
        let slots = 1 << (bytes / size_of::<Slot<K>>()).max(256).ilog2();
        Self { slots: bytemuck::zeroed_vec(slots), used: vec![0; slots / 2 + 1] }
    }

    /// The most keys that the table takes.
    pub fn capacity(&self) -> usize {
        self.slots.len() / 2
    }

    /// Makes ready for at most this many keys. The result must be drained.
    #[inline(always)]
    pub fn fill(&mut self, keys: usize) -> ActiveSlots<'_, K> {
        assert!(keys <= self.capacity());
        // Every collision is a mispredicted branch, so the table is kept sparse.
        let slots = (4 * keys).next_power_of_two().clamp(2, self.slots.len());
        ActiveSlots {
            slots: &mut self.slots[..slots],
            used: &mut self.used,
            len: 0,
            shift: 64 - slots.ilog2(),
        }
    }
}

impl<K: Pod> ActiveSlots<'_, K> {
    /// Adds a weight of at least 1 to a key's count, which saturates.
    #[inline(always)]
    pub fn add(&mut self, key: K, weight: u32) {
        self.update(key, |count, _| count.saturating_add(weight));
    }

    /// Adds each key with its weight. As a function of its own, the loop stays in registers.
    #[inline(never)]
    pub fn add_all(&mut self, keys: &[K], weights: &[u32]) {
        let mut own = ActiveSlots { slots: &mut *self.slots, used: &mut *self.used, ..*self };
        keys.iter().zip(weights).for_each(|(&key, &weight)| own.add(key, weight));
        self.len = own.len;
    }

    /// The number of keys that came before this one's first coming. It takes the place of a count.
    #[inline(always)]
    pub fn number(&mut self, key: K) -> usize {
        self.update(key, |count, keys| if count == 0 { keys } else { count }) as usize - 1
    }

    /// Replaces a key's count by `change` of it and of the number of keys, which must not be 0.
    #[inline(always)]
    fn update(&mut self, key: K, change: impl Fn(u32, u32) -> u32) -> u32 {
        let hash = words(&key).iter().fold(0_u64, |hash, word| {
            (hash.rotate_left(32) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        });
        let mut at = (hash >> self.shift) as usize;
        let mask = self.slots.len() - 1;
        loop {
            let slot = &mut self.slots[at & mask];
            let differs =
                words(&slot.key).iter().zip(words(&key)).fold(0, |bits, (a, b)| bits | a ^ b);
            // New and known keys take the same path, since no branch could tell them apart.
            if differs.min(slot.count.into()) == 0 {
                self.used[self.len] = (at & mask) as u32;
                self.len += usize::from(slot.count == 0);
                *slot = Slot { key, count: change(slot.count, self.len as u32) };
                return slot.count;
            }
            at += 1;
        }
    }

    /// Visits each key with its count, in the order of their coming, and leaves the table empty.
    #[inline(always)]
    pub fn drain(self, mut visit: impl FnMut(K, u32)) {
        for &at in &self.used[..self.len] {
            let slot = &mut self.slots[at as usize];
            visit(slot.key, std::mem::take(&mut slot.count));
        }
    }
}
