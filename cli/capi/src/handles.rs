//! The builders and modules that callers hold by number.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use irtool::ir::{Builder, Module};

use crate::status::{Failure, IrtoolStatus};

pub type IrtoolBuilder = u64;
pub type IrtoolModule = u64;
/// A node of one builder. Where one is optional, 0 stands for none.
pub type IrtoolId = u64;

/// Each object has a lock of its own, so threads wait for each other only to look one up.
pub struct Table<T> {
    kind: &'static str,
    objects: Mutex<BTreeMap<u64, Arc<Mutex<Option<T>>>>>,
}

pub(crate) static BUILDERS: Table<Builder> = Table::new("builder");
pub(crate) static MODULES: Table<Module> = Table::new("module");

impl<T> Table<T> {
    const fn new(kind: &'static str) -> Table<T> {
        Table { kind, objects: Mutex::new(BTreeMap::new()) }
    }

    fn objects(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Mutex<Option<T>>>>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unknown(&self, handle: u64) -> Failure {
        IrtoolStatus::BadHandle.because(format!("{handle} is not a live {}", self.kind))
    }

    pub fn add(&self, object: T) -> u64 {
        // One counter for both tables, so that a builder's handle is never a module's.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.objects().insert(handle, Arc::new(Mutex::new(Some(object))));
        handle
    }

    /// An object that a panic has left half changed can only be freed.
    pub fn with<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> Result<R, Failure>) -> Result<R, Failure> {
        let object = self.objects().get(&handle).cloned().ok_or_else(|| self.unknown(handle))?;
        let mut locked = object.lock().map_err(|_| self.unknown(handle))?;
        work(locked.as_mut().ok_or_else(|| self.unknown(handle))?)
    }

    pub fn take(&self, handle: u64) -> Result<T, Failure> {
        let object = self.objects().remove(&handle);
        object
            .and_then(|object| object.lock().unwrap_or_else(PoisonError::into_inner).take())
            .ok_or_else(|| self.unknown(handle))
    }
}
