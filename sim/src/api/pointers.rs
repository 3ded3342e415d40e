//! Pointers that a C caller passed. Only a C caller can make one, and it promises that the
//! pointer is null or valid until its call returns; the simulator keeps none beyond that.

use std::ffi::{CStr, c_char};

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    /// For calls from one simulated library to another.
    pub fn null() -> Self {
        Self(std::ptr::null())
    }

    pub fn get(self) -> Option<T> {
        // SAFETY: null or valid, by the caller's promise.
        unsafe { self.0.as_ref().copied() }
    }
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct List<T>(*const T);

impl<T: Copy> List<T> {
    /// Lends `values` to one call, as a C caller would.
    pub fn lend<R>(values: &[T], call: impl FnOnce(Self) -> R) -> R {
        call(Self(values.as_ptr()))
    }

    /// The first `count` values, where the caller gave that count; none if the pointer is null.
    pub fn to_vec(self, count: usize) -> Vec<T> {
        if self.0.is_null() {
            return Vec::new();
        }
        // SAFETY: the caller promised that many values.
        unsafe { std::slice::from_raw_parts(self.0, count) }.to_vec()
    }
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    /// Lends a place to one call, as a C caller would, and returns what the call left there.
    pub fn receive(call: impl FnOnce(Self)) -> T
    where
        T: Default,
    {
        let mut value = T::default();
        call(Self(&raw mut value));
        value
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// What the caller put there, for parameters that go both ways.
    pub fn get(self) -> Option<T> {
        In(self.0).get()
    }

    /// Does nothing if the pointer is null.
    pub fn set(self, value: T) {
        self.fill([value]);
    }

    /// Fills an array, where the caller gave room for that many values.
    pub fn fill(self, values: impl IntoIterator<Item = T>) {
        if self.is_null() {
            return;
        }
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: not null, so valid and long enough by the caller's promise.
            unsafe { self.0.add(index).write(value) };
        }
    }

    /// The same place, for a parameter whose type depends on another.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Option<&CStr> {
        // SAFETY: null or a terminated string, by the caller's promise.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

impl From<&'static CStr> for Text {
    fn from(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }
}
