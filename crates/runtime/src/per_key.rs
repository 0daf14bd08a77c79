//! One shared value for each key, such as a tenant's name, that is in use.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

/// A value lives as long as someone holds it, so idle keys cost nothing.
pub struct PerKey<T>(Mutex<HashMap<Box<str>, Weak<T>>>);

impl<T> Default for PerKey<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerKey<T> {
    /// The value of `key`, if someone holds it.
    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        self.0.lock().get(key)?.upgrade()
    }

    /// The value of `key`, which is made unless someone holds it.
    pub fn get_or_make(&self, key: &str, make: impl FnOnce() -> Arc<T>) -> Arc<T> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(key).and_then(Weak::upgrade) {
            return value;
        }
        // Sweeping only when the map would grow keeps the cost constant on average.
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            let live = values.len();
            values.reserve(live);
        }
        let value = make();
        values.insert(key.into(), Arc::downgrade(&value));
        value
    }
}
