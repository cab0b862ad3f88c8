//! Allocates a large stack and switches to it. Programs run on that stack, and so do front ends that recurse deeply.

use std::cell::Cell;

use bytesize::ByteSize;
use corosensei::stack::{DefaultStack, Stack};

use crate::Trap;

/// Address space only: pages are touched as calls nest.
const MOST_BYTES: usize = 512 << 20;
/// Holds the reserve, and the deepest nesting that a front end accepts.
const LEAST_BYTES: usize = 96 << 20;
/// Room below a program's limit for the frame that meets it, and for the runtime and the host.
const RESERVE: usize = 64 << 20;

/// The addresses of a stack. The default holds none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    lowest: usize,
    bytes: usize,
}

thread_local! {
    static CURRENT: Cell<Extent> = const { Cell::new(Extent { lowest: 0, bytes: 0 }) };
}

/// A stack that a machine runs on, with the lowest address that its calls may reach.
#[derive(Clone, Copy)]
pub(crate) struct StackUse {
    /// The large stack of the thread, which differs from the machine's while no program runs.
    pub of_thread: Extent,
    pub of_machine: Extent,
    pub limit: usize,
}

impl Extent {
    pub fn of(stack: &DefaultStack) -> Extent {
        let lowest = stack.limit().get();
        Extent { lowest, bytes: stack.base().get() - lowest }
    }

    pub fn make_current(self) {
        CURRENT.set(self);
    }

    /// For calls that start at the stack's base, and may take at most so many bytes.
    pub fn whole(self, most: usize) -> StackUse {
        let limit = (self.lowest + self.bytes).saturating_sub(most).max(self.lowest + RESERVE);
        StackUse { of_thread: self, of_machine: self, limit }
    }

    /// Of the large stack that this thread has switched to last.
    pub fn current() -> Extent {
        CURRENT.get()
    }

    #[inline]
    pub fn is_in_use(self) -> bool {
        pointer().wrapping_sub(self.lowest) < self.bytes
    }

    /// The lowest address that calls from here may reach, if they may take at most so many bytes.
    pub fn limit(self, most: usize) -> usize {
        pointer().saturating_sub(most).max(self.lowest + RESERVE)
    }
}

#[inline]
pub(crate) fn pointer() -> usize {
    let here = 0_u8;
    (&raw const here).addr()
}

/// Runs `work` on a stack that deep recursion, in a program or over one, has room on. It fails if the system grants none.
pub fn on_large_stack<R>(work: impl FnOnce() -> R) -> Result<R, Trap> {
    if Extent::current().is_in_use() {
        return Ok(work());
    }
    Ok(LargeStack::new()?.run(work))
}

/// The stack of [`on_large_stack`], for a caller that switches to it too often to allocate one each time.
pub struct LargeStack(DefaultStack);

impl LargeStack {
    pub fn new() -> Result<LargeStack, Trap> {
        allocate().map(LargeStack)
    }

    pub fn run<R>(&mut self, work: impl FnOnce() -> R) -> R {
        let outer = CURRENT.replace(Extent::of(&self.0));
        let _restore = scopeguard::guard(outer, |outer| CURRENT.set(outer));
        corosensei::on_stack(&mut self.0, work)
    }
}

pub(crate) fn allocate() -> Result<DefaultStack, Trap> {
    // Under a limit, most of the address space is left for the heap.
    let mut bytes = address_space_limit().map_or(MOST_BYTES, |limit| (limit / 4).clamp(LEAST_BYTES, MOST_BYTES));
    loop {
        match DefaultStack::new(bytes) {
            Ok(stack) => return Ok(stack),
            Err(_) if bytes > LEAST_BYTES => bytes = LEAST_BYTES.max(bytes / 2),
            Err(error) => {
                let least = ByteSize(LEAST_BYTES as u64);
                return Err(Trap::exhausted(format!("the system refuses a stack of {least}: {error}")));
            }
        }
    }
}

/// What `ulimit -v` has set, in bytes.
pub fn address_space_limit() -> Option<usize> {
    cfg_select! {
        unix => rustix::process::getrlimit(rustix::process::Resource::As).current.map(|bytes| bytes as usize),
        _ => None,
    }
}
