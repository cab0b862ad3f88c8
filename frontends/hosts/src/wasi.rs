//! What WASI needs from outside the program: its arguments, the clocks, random bits and a way to exit.

use std::io::Write;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use irtool_ir::{Effects, Type};
use irtool_runtime::{Extern, Host, Machine, Stream, Trap, Value};

use crate::{Pace, RunOptions, RunReport, Runner, Streams, call_main};

static EXTERNS: LazyLock<Vec<Extern>> = LazyLock::new(|| {
    let (small, int) = (Type::SMALL, Type::INT);
    vec![
        Extern::hosted("wasi.argument_count", &[], small, Effects::IO),
        Extern::hosted("wasi.arguments_size", &[], small, Effects::IO),
        Extern::hosted("wasi.arguments_byte", &[int], small, Effects::IO),
        Extern::hosted("wasi.is_terminal", &[int], Type::BOOL, Effects::IO),
        Extern::hosted("wasi.now", &[int], int, Effects::IO),
        Extern::hosted("wasi.random_byte", &[], small, Effects::IO | Effects::TRAPS),
        // These two may end the run, whose final state is then read.
        Extern::hosted("wasi.sleep", &[int], Type::UNIT, Effects::IO | Effects::TRAPS | Effects::READS),
        Extern::hosted("wasi.exit", &[int], Type::NEVER, Effects::IO | Effects::TRAPS | Effects::READS),
    ]
});

/// WASI's number for the time of day. Its other clocks count from the start of the run.
const REALTIME: i64 = 0;
/// The virtual time of day starts with the year 2000.
const VIRTUAL_EPOCH: Duration = Duration::from_secs(946_684_800);
/// Each reading advances the virtual clock by this much, so that a loop which waits for it ends.
const VIRTUAL_TICK: Duration = Duration::from_millis(1);
/// A sleep notices an interruption within this time.
const NAP: Duration = Duration::from_millis(20);

pub struct WasiRunner;

impl WasiRunner {
    /// The entry point that a host must call first, in a module that is not a command and has anything to do at its start.
    pub const INSTANTIATE: &str = "wasm.instantiate";
}

impl Runner for WasiRunner {
    fn externs(&self) -> &[Extern] {
        &EXTERNS
    }

    fn why_no_main(&self) -> &'static str {
        "the module exports no function `_start` to run"
    }

    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        ensure!(machine.image().main().is_some(), self.why_no_main());
        let mut host = WasiHost::new(machine, options, output);
        let report = call_main(machine, Vec::new(), options, &mut host)?;
        Ok(match host.exit_status {
            Some(exit_status) => RunReport { trap: None, exit_status, ..report },
            None => report,
        })
    }
}

enum Clock {
    Real { start: Instant },
    Virtual { elapsed: Duration },
}

pub struct WasiHost<'a> {
    machine: &'a Machine,
    options: &'a RunOptions,
    streams: Streams<'a>,
    /// The program's name and then its arguments, each with a zero byte after it.
    arguments: Vec<u8>,
    clock: Clock,
    /// None if random bytes come from the system.
    seeded: Option<fastrand::Rng>,
    /// Bytes from the system that have not been given out.
    entropy: Vec<u8>,
    exit_status: Option<u8>,
}

impl<'a> WasiHost<'a> {
    pub fn new(machine: &'a Machine, options: &'a RunOptions, output: &'a mut dyn Write) -> WasiHost<'a> {
        let name = machine.image().host.as_ref().and_then(|host| host.text.lines().next()).unwrap_or_default();
        let words = [name].into_iter().chain(options.arguments.iter().map(String::as_str));
        let is_deterministic = options.pace == Pace::Deterministic;
        let seed = options.seed.or(is_deterministic.then_some(1));
        WasiHost {
            machine,
            options,
            streams: Streams::new(options, output),
            arguments: words.flat_map(|word| word.bytes().chain([0])).collect(),
            clock: match is_deterministic {
                true => Clock::Virtual { elapsed: Duration::ZERO },
                false => Clock::Real { start: Instant::now() },
            },
            seeded: seed.map(|seed| fastrand::Rng::with_seed(seed.into())),
            entropy: Vec::new(),
            exit_status: None,
        }
    }

    fn is_terminal(&self, descriptor: i64) -> bool {
        let is_replayed = self.options.pace == Pace::Deterministic || (descriptor == 0 && self.options.input.is_some());
        !is_replayed && self.options.console.as_ref().is_some_and(|console| console.is_terminal(descriptor))
    }

    fn now(&mut self, clock: i64) -> Duration {
        match &mut self.clock {
            Clock::Real { .. } if clock == REALTIME => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            Clock::Real { start } => start.elapsed(),
            Clock::Virtual { elapsed } => {
                *elapsed = elapsed.saturating_add(VIRTUAL_TICK);
                if clock == REALTIME { elapsed.saturating_add(VIRTUAL_EPOCH) } else { *elapsed }
            }
        }
    }

    fn sleep(&mut self, time: Duration) -> Result<(), Trap> {
        if let Clock::Virtual { elapsed } = &mut self.clock {
            *elapsed = elapsed.saturating_add(time);
            return Ok(());
        }
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()) {
            if self.machine.store().is_interrupted() {
                return Err(Trap::interrupted());
            }
            std::thread::sleep(left.min(NAP));
        }
        Ok(())
    }

    /// WASI promises bytes that are fit for keys, which a seeded generator's are not.
    fn random_byte(&mut self) -> Result<u8, Trap> {
        if let Some(generator) = &mut self.seeded {
            return Ok(generator.u8(..));
        }
        if self.entropy.is_empty() {
            let mut batch = [0; 256];
            getrandom::fill(&mut batch)
                .map_err(|error| Trap::new(format!("the system gives no random bytes: {error}")))?;
            self.entropy.extend(batch);
        }
        Ok(self.entropy.pop().expect("it has just been filled"))
    }
}

impl Host for WasiHost<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        self.streams.print(line)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Trap> {
        self.streams.write(stream, bytes)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Trap> {
        self.streams.read(buffer)
    }

    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap> {
        let argument = arguments.first().and_then(Value::as_int).unwrap_or_default();
        Ok(match EXTERNS[index].name {
            "wasi.argument_count" => (self.arguments.iter().filter(|&&byte| byte == 0).count() as i64).into(),
            "wasi.arguments_size" => (self.arguments.len() as i64).into(),
            "wasi.arguments_byte" => self.arguments.get(argument as usize).map_or(0, |&byte| i64::from(byte)).into(),
            "wasi.is_terminal" => self.is_terminal(argument).into(),
            "wasi.now" => (self.now(argument).as_nanos() as i64).into(),
            "wasi.random_byte" => i64::from(self.random_byte()?).into(),
            "wasi.sleep" => self.sleep(Duration::from_nanos(argument.cast_unsigned()))?.into(),
            _ => {
                self.exit_status = Some(argument as u8);
                return Err(Trap::interrupted());
            }
        })
    }
}
