//! Runs an object file's module as a whole program, with the command line of one that `irtool build` has made.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::time::Instant;

use anyhow::{Result, anyhow};
use irtool_hosts::{BrilRunner, Compiled, PlainRunner, RunOptions, Runner, TinyRunner, WasiRunner};
use irtool_ir::HostSection;
use irtool_player::{Program, failure, run_command};
use irtool_runtime::artifact::object;
use irtool_runtime::native::NativeCode;
use irtool_runtime::{Executable, Extern};
use irtool_scratch_host::Primitives;

use crate::Table;
use crate::stdout::CStdout;

struct Linked {
    name: String,
    code: NativeCode,
    c_functions: Vec<Extern>,
}

impl Program for Linked {
    fn name(&self) -> &str {
        &self.name
    }

    fn host(&self) -> Option<&HostSection> {
        self.code.image().host.as_ref()
    }

    fn has_memory(&self) -> bool {
        self.code.image().symbols.memory.max_size > 0
    }

    fn load(self, runner: &'static dyn Runner, _: &mut RunOptions) -> Result<Compiled> {
        let externs = [runner.externs(), &self.c_functions].concat();
        Compiled::new(Box::new(self.code), &externs, |machine, options, output| runner.run(machine, options, output))
    }
}

/// # Safety
/// The arguments are an object's table, and those of C's `main`.
unsafe fn main(runner: &'static dyn Runner, table: Table, count: c_int, words: *const *const c_char) -> c_int {
    let start = Instant::now();
    // SAFETY: by the caller's promise.
    let word = |index: usize| unsafe { CStr::from_ptr(words.add(index).read()) };
    let words: Vec<OsString> =
        (0..count as usize).map(|index| OsStr::from_bytes(word(index).to_bytes()).into()).collect();
    let name = words.first().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default();
    // SAFETY: by the caller's promise.
    let status = match unsafe { object::bind(table) } {
        Ok((code, c_functions)) => {
            run_command(Linked { name, code, c_functions }, runner, words, &mut CStdout::new(), start)
        }
        Err(reason) => failure::report(&anyhow!("{name}: {reason}")),
    };
    status.into()
}

macro_rules! mains {
    ($($symbol:ident: $runner:expr,)*) => {$(
        /// What an object's `main` calls, if its module has this host.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol(table: Table, count: c_int, words: *const *const c_char) -> c_int {
            // SAFETY: the object's `main` passes just these.
            unsafe { main($runner, table, count, words) }
        }
    )*};
}

mains! {
    irtool_rt_main_plain: &PlainRunner,
    irtool_rt_main_tiny: &TinyRunner,
    irtool_rt_main_bril: &BrilRunner,
    irtool_rt_main_wasm: &WasiRunner,
    irtool_rt_main_scratch: Primitives::standard(),
}
