//! Runs a `.wast` script, the form of the specification's tests: modules, and assertions about them.
//!
//! No directive is passed over. One that needs what irtool lacks, such as linking two modules, fails by name.

use std::fmt;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use irtool_hosts::WasiHost;
use irtool_ir::{Module, Symbol};
use irtool_runtime::{Machine, Trap, Value};
use rustc_hash::FxHashMap;
use wasmparser::ValType;
use wast::core::{AbstractHeapType, HeapType, NanPattern, WastArgCore, WastRetCore};
use wast::token::Id;
use wast::{QuoteWat, QuoteWatTest, Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet, parser};

use super::encoding::{Encoding, Text};
use super::lower::{self, Export, Lowered, Role};
use super::sections::Sections;
use crate::{Pace, RunOptions};

/// The specification's words for the traps that the runtime words otherwise.
const TRAP_WORDS: [(&str, &str); 2] =
    [("division by zero", "integer divide by zero"), ("calls are nested too deeply", "call stack exhausted")];

/// A script's failures beyond this many are only counted.
const MAX_REPORTED: usize = 20;

/// Runs a WebAssembly test script, with `compile` for each of its modules. The error lists the directives that fail.
pub fn run_wast(script: &str, compile: &dyn Fn(Module) -> Result<Rc<Machine>>) -> Result<()> {
    let text = Text::new(script)?;
    let tokens = text.tokens()?;
    let script: Wast<'_> = parser::parse(&tokens).map_err(|error| text.diagnose(&error))?;
    let total = script.directives.len();
    ensure!(total > 0, "the script has no directive");
    let mut runner = Runner { text: &text, compile, current: None, named: FxHashMap::default() };
    let mut failures = Vec::new();
    for directive in script.directives {
        let line = text.span(directive.span()).line;
        failures.extend(runner.run(directive).err().map(|error| format!("line {line}: {error:#}")));
    }
    let reported = failures[..failures.len().min(MAX_REPORTED)].join("\n");
    ensure!(failures.is_empty(), "{} of {total} directive(s) failed\n{reported}", failures.len());
    Ok(())
}

struct Runner<'a> {
    text: &'a Text<'a>,
    compile: &'a dyn Fn(Module) -> Result<Rc<Machine>>,
    current: Option<Rc<Instance>>,
    named: FxHashMap<&'a str, Rc<Instance>>,
}

struct Instance {
    machine: Rc<Machine>,
    exports: FxHashMap<String, Export>,
}

#[derive(Clone, Copy, PartialEq)]
struct Typed {
    typ: ValType,
    bits: i64,
}

/// How code ends that could be started.
type Outcome = Result<Vec<Typed>, Trap>;

impl<'a> Runner<'a> {
    fn run(&mut self, directive: WastDirective<'a>) -> Result<()> {
        match directive {
            WastDirective::Module(module) => {
                self.current = None;
                let name = module.name();
                let instance = Rc::new(self.instantiate(module)??);
                self.named.extend(name.map(|name| (name.name(), instance.clone())));
                self.current = Some(instance);
            }
            WastDirective::ModuleDefinition(module) => self.validate(module)?,
            WastDirective::Invoke(call) => _ = self.invoke(&call)??,
            WastDirective::AssertReturn { exec, results: expected, .. } => {
                let results = self.execute(exec)?.context("it traps")?;
                let are_expected = results.len() == expected.len()
                    && results.iter().zip(&expected).all(
                        |(result, expected)| matches!(expected, WastRet::Core(pattern) if result.matches(pattern)),
                    );
                ensure!(are_expected, "it gives {results:?}, and not {expected:?}");
            }
            WastDirective::AssertTrap { exec, message, .. } => expect_trap(self.execute(exec)?, message)?,
            WastDirective::AssertExhaustion { call, message, .. } => expect_trap(self.invoke(&call)?, message)?,
            // The specification does not fix the wording of these errors.
            WastDirective::AssertMalformed { module, message, .. }
            | WastDirective::AssertInvalid { module, message, .. } => {
                ensure!(self.validate(module).is_err(), "the module is accepted, and not refused with {message:?}");
            }
            WastDirective::AssertUnlinkable { module, message, .. } => {
                let encoding = self.encode(QuoteWat::Wat(module))?;
                Sections::read(&encoding.bytes).map_err(|refusal| encoding.locate(refusal))?;
                ensure!(
                    lower::lower(&encoding, Role::Script).is_err(),
                    "the module links, and does not fail with {message:?}"
                );
            }
            WastDirective::Register { .. } => bail!("`register` is not supported: a module cannot import from another"),
            WastDirective::ModuleInstance { .. } => bail!("`module instance` is not supported"),
            WastDirective::AssertInvalidCustom { .. } => bail!("`assert_invalid_custom` is not supported"),
            WastDirective::AssertMalformedCustom { .. } => bail!("`assert_malformed_custom` is not supported"),
            WastDirective::AssertException { .. } => bail!("`assert_exception` is not supported"),
            WastDirective::AssertSuspension { .. } => bail!("`assert_suspension` is not supported"),
            WastDirective::Thread(_) | WastDirective::Wait { .. } => bail!("`thread` and `wait` are not supported"),
        }
        Ok(())
    }

    fn encode(&self, module: QuoteWat<'_>) -> Result<Encoding<'static>> {
        Ok(match module {
            QuoteWat::Wat(mut wat) => self.text.assemble(&mut wat)?,
            mut quoted => match quoted.to_test()? {
                QuoteWatTest::Text(text) => Encoding::of_text(std::str::from_utf8(&text)?)?,
                QuoteWatTest::Binary(bytes) => Encoding::of_binary(bytes),
            },
        })
    }

    fn validate(&self, module: QuoteWat<'_>) -> Result<()> {
        let encoding = self.encode(module)?;
        Sections::read(&encoding.bytes).map(drop).map_err(|refusal| encoding.locate(refusal))
    }

    fn instantiate(&self, module: QuoteWat<'_>) -> Result<Result<Instance, Trap>> {
        let Lowered { module, exports } = lower::lower(&self.encode(module)?, Role::Script)?;
        let has_start = module.symbols.function_named(lower::INSTANTIATE).is_some();
        let instance = Instance { machine: (self.compile)(module)?, exports };
        let started = if has_start { instance.call(lower::INSTANTIATE, Vec::new())? } else { Ok(Value::UNIT) };
        Ok(started.map(|_| instance))
    }

    fn instance(&self, name: Option<Id<'_>>) -> Result<&Instance> {
        let instance = name.map_or(self.current.as_ref(), |name| self.named.get(name.name()));
        instance.map(Rc::as_ref).context("its module has not been instantiated")
    }

    fn execute(&self, action: WastExecute<'_>) -> Result<Outcome> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(module) => Ok(self.instantiate(QuoteWat::Wat(module))?.map(|_| Vec::new())),
            WastExecute::Get { module, global, .. } => {
                let instance = self.instance(module)?;
                let Some(Export::Global(name, typ)) = instance.exports.get(global) else {
                    bail!("the module exports no global {global:?}")
                };
                Ok(Ok(vec![Typed::of(*typ, &instance.global(name)?)?]))
            }
        }
    }

    fn invoke(&self, call: &WastInvoke<'_>) -> Result<Outcome> {
        let instance = self.instance(call.module)?;
        let Some(Export::Function(name, typ)) = instance.exports.get(call.name) else {
            bail!("the module exports no function {:?}", call.name)
        };
        let arguments: Vec<Typed> = call.args.iter().map(Typed::of_argument).collect::<Result<_>>()?;
        let fits = arguments.iter().map(|argument| &argument.typ).eq(typ.params());
        ensure!(fits, "the arguments {arguments:?} do not fit the type {typ}");
        let first = match instance.call(name, arguments.iter().map(|argument| argument.bits.into()).collect())? {
            Ok(first) => first,
            Err(trap) => return Ok(Err(trap)),
        };
        let result = |(position, &typ): (usize, &ValType)| match position {
            0 => Typed::of(typ, &first),
            _ => Typed::of(typ, &instance.global(&lower::result_name(position))?),
        };
        typ.results().iter().enumerate().map(result).collect::<Result<_>>().map(Ok)
    }
}

impl Instance {
    fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Result<Value, Trap>> {
        let function = self.machine.image().symbols.function_named(name).context("a pass has lost the function")?;
        let options = RunOptions { pace: Pace::Deterministic, ..RunOptions::default() };
        let mut output = std::io::sink();
        Ok(self.machine.call(function, arguments, &mut WasiHost::new(&self.machine, &options, &mut output)))
    }

    fn global(&self, name: &str) -> Result<Value> {
        match self.machine.image().symbols.lookup(name) {
            Some(Symbol::Global(id)) => Ok(self.machine.store().global(id)),
            _ => bail!("a pass has lost the global @{name}"),
        }
    }
}

fn expect_trap(outcome: Outcome, expected: &str) -> Result<()> {
    let trap = match outcome {
        Ok(results) => bail!("it gives {results:?}, and does not trap with {expected:?}"),
        Err(trap) => trap,
    };
    let message =
        TRAP_WORDS.iter().find(|&&(ours, _)| ours == trap.message()).map_or(trap.message(), |&(_, theirs)| theirs);
    // A script may add the index of an element to the message, or give only its first words.
    let expected_words = expected.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end();
    ensure!(message.starts_with(expected_words), "it traps with {message:?}, and not with {expected:?}");
    Ok(())
}

impl Typed {
    fn of(typ: ValType, value: &Value) -> Result<Typed> {
        Ok(Typed { typ, bits: value.as_int().ok_or_else(|| anyhow!("it gives {value}, which is not an integer"))? })
    }

    fn of_argument(argument: &WastArg<'_>) -> Result<Typed> {
        let (typ, bits) = match argument {
            WastArg::Core(WastArgCore::I32(value)) => (ValType::I32, value.cast_unsigned().into()),
            WastArg::Core(WastArgCore::I64(value)) => (ValType::I64, *value),
            WastArg::Core(WastArgCore::F32(value)) => (ValType::F32, value.bits.into()),
            WastArg::Core(WastArgCore::F64(value)) => (ValType::F64, value.bits.cast_signed()),
            WastArg::Core(WastArgCore::RefExtern(number)) => (ValType::EXTERNREF, i64::from(*number) + 1),
            WastArg::Core(WastArgCore::RefNull(heap)) if let Some(typ) = reference_type(heap) => (typ, 0),
            _ => bail!("the argument {argument:?} is not supported"),
        };
        Ok(Typed { typ, bits })
    }

    fn matches(self, pattern: &WastRetCore<'_>) -> bool {
        let bits = self.bits.cast_unsigned();
        match (pattern, self.typ) {
            (WastRetCore::I32(value), ValType::I32) => bits == u64::from(value.cast_unsigned()),
            (WastRetCore::I64(value), ValType::I64) => self.bits == *value,
            (WastRetCore::F32(NanPattern::Value(value)), ValType::F32) => bits == u64::from(value.bits),
            (WastRetCore::F64(NanPattern::Value(value)), ValType::F64) => bits == value.bits,
            (WastRetCore::F32(nan), ValType::F32) => is_nan(nan, bits & !(1 << 31), 0x7fc0_0000),
            (WastRetCore::F64(nan), ValType::F64) => is_nan(nan, bits & !(1 << 63), 0x7ff8 << 48),
            (WastRetCore::RefNull(heap), ValType::Ref(_)) => {
                bits == 0 && heap.as_ref().is_none_or(|heap| reference_type(heap) == Some(self.typ))
            }
            (WastRetCore::RefExtern(Some(number)), ValType::EXTERNREF) => bits == u64::from(*number) + 1,
            (WastRetCore::RefExtern(None), ValType::EXTERNREF) | (WastRetCore::RefFunc(None), ValType::FUNCREF) => {
                bits != 0
            }
            (WastRetCore::Either(patterns), _) => patterns.iter().any(|pattern| self.matches(pattern)),
            _ => false,
        }
    }
}

/// An arithmetic NaN has the bits of the canonical one, and any payload.
fn is_nan<T>(pattern: &NanPattern<T>, magnitude: u64, canonical: u64) -> bool {
    match pattern {
        NanPattern::ArithmeticNan => magnitude >> canonical.trailing_zeros() == canonical >> canonical.trailing_zeros(),
        _ => magnitude == canonical,
    }
}

fn reference_type(heap: &HeapType<'_>) -> Option<ValType> {
    match heap {
        HeapType::Abstract { shared: false, ty: AbstractHeapType::Func } => Some(ValType::FUNCREF),
        HeapType::Abstract { shared: false, ty: AbstractHeapType::Extern } => Some(ValType::EXTERNREF),
        _ => None,
    }
}

impl fmt::Debug for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:#x}", self.typ, self.bits)
    }
}
