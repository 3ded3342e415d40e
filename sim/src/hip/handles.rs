//! Handles that look like addresses and, like addresses, are given out again after a destroy.

use crate::api::Ptr;

const STRIDE: usize = 0x100;

pub struct Handles<T> {
    base: usize,
    slots: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Handles<T> {
    /// Each `space` has addresses of its own.
    pub const fn new(space: u8) -> Self {
        Self {
            base: 0x5100_0000_0000 + ((space as usize) << 32),
            slots: Vec::new(),
            free: Vec::new(),
        }
    }

    pub fn insert(&mut self, value: T) -> Ptr {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[index] = Some(value);
        Ptr(self.base + index * STRIDE)
    }

    pub fn get(&self, handle: Ptr) -> Option<&T> {
        self.slots.get(self.index(handle)?)?.as_ref()
    }

    pub fn get_mut(&mut self, handle: Ptr) -> Option<&mut T> {
        let index = self.index(handle)?;
        self.slots.get_mut(index)?.as_mut()
    }

    pub fn remove(&mut self, handle: Ptr) -> Option<T> {
        let index = self.index(handle)?;
        let value = self.slots.get_mut(index)?.take()?;
        self.free.push(index);
        Some(value)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().flatten()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().flatten()
    }

    fn index(&self, handle: Ptr) -> Option<usize> {
        Some(handle.0.checked_sub(self.base)? / STRIDE)
    }
}
