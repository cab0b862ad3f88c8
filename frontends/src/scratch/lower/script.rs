//! Lowers the blocks of one script or custom block. Blocks' own lowerings are written with these methods.

use anyhow::{Result, anyhow};
use irtool_ir::{Arg, Id, Op, Site, Type};

use super::literals::{Holder, Scope, Sink};
use super::procedures::{Frame, Traits};
use super::{Cares, Lowering, Storage, declare_extern};
use crate::scratch::blocks::{Body, In, Waits};
use crate::scratch::project::{DatumId, Input, Node, Project, constant};

/// A slot for a stack to set if the last thing that it does is to be woken from a promise.
///
/// Scratch then finds the next block by a path of its own. That path skips the yield at the end of a loop, and loses
/// "run without screen refresh" if it comes out at the top level of the custom block that turned it on.
pub type Tail = Option<Id>;

/// Whether the script runs without screen refresh.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Warp {
    Off,
    On,
    /// Until it is lost: see [`Tail`].
    While(Id),
}

pub struct Script<'m, 'p> {
    pub b: irtool_ir::Body<'m>,
    pub(super) shared: &'m mut Lowering<'p>,
    pub(super) target: usize,
    pub(super) warp: Warp,
    /// If this is a custom block.
    pub(super) frame: Option<Frame>,
    /// How many C-blocks are around the current one.
    pub(super) depth: usize,
    /// How many of those are loops.
    pub(super) loops: usize,
    /// Where the value of the current reporter goes.
    sink: Sink,
    /// Calls that stand in the current block's inputs, each with its arguments. Scratch makes them after the block.
    pub(super) late_calls: Vec<(usize, Vec<Arg>)>,
}

impl<'m, 'p> Script<'m, 'p> {
    pub(super) fn new(b: irtool_ir::Body<'m>, shared: &'m mut Lowering<'p>, target: usize) -> Script<'m, 'p> {
        let this = b.params()[0];
        b.builder.name(this, "self");
        let sink = Sink::Use(Cares::all());
        Script { b, shared, target, warp: Warp::Off, frame: None, depth: 0, loops: 0, sink, late_calls: Vec::new() }
    }

    pub(super) fn finish(mut self, result: Arg) {
        self.b.ret(result);
    }

    pub fn project(&self) -> &'p Project {
        self.shared.project
    }

    fn place_of(&self, node: &Node) -> String {
        self.project().targets[self.target].place_of(node)
    }

    pub(super) fn error(&self, node: &Node, problem: &str) -> anyhow::Error {
        anyhow!("{} ({}) {problem}", node.opcode.escape_debug(), self.place_of(node))
    }

    /// The text of a field, which must not be computed.
    pub fn choice(&self, node: &Node, field: &str) -> Result<String> {
        node.choice(field).ok_or_else(|| self.error(node, &format!("computes its {field}, which must be a field")))
    }

    fn datum_of_kind(&self, node: &Node, list: Option<bool>) -> Result<DatumId> {
        let fits = |&datum: &DatumId| list.is_none_or(|list| self.project().data[datum].is_list() == list);
        node.datum.filter(fits).ok_or_else(|| self.error(node, "does not name its variable or list"))
    }

    pub fn datum(&self, node: &Node) -> Result<DatumId> {
        self.datum_of_kind(node, None)
    }

    pub fn variable(&self, node: &Node) -> Result<DatumId> {
        self.datum_of_kind(node, Some(false))
    }

    pub fn read(&mut self, datum: DatumId) -> Arg {
        match self.shared.places[datum].0 {
            Storage::Global(global) => self.b.op(Op::Load, &[global.into()]),
            Storage::Field(field) => self.b.op(Op::Get, &[self.b.params()[0].into(), field.into()]),
        }
    }

    /// Reads a variable of any target's original.
    pub fn read_original(&mut self, datum: DatumId) -> Arg {
        let Storage::Field(field) = self.shared.places[datum].0 else { return self.read(datum) };
        let original = self.b.op(Op::Load, &[self.shared.instances[self.shared.project.data[datum].owner].1.into()]);
        self.b.op(Op::Get, &[original, field.into()])
    }

    pub fn write(&mut self, datum: DatumId, value: Arg) -> Arg {
        match self.shared.places[datum].0 {
            Storage::Global(global) => self.b.op(Op::Store, &[global.into(), value]),
            Storage::Field(field) => self.b.op(Op::Set, &[self.b.params()[0].into(), field.into(), value]),
        }
    }

    /// An operation on a slot's value and one other.
    pub fn with_slot(&mut self, op: Op, slot: Id, other: Arg) -> Arg {
        let value = self.b.op(Op::Load, &[slot.into()]);
        self.b.op(op, &[value, other])
    }

    /// Calls a function of the prelude, or an extern of the table.
    pub fn call(&mut self, name: &str, arguments: &[Arg]) -> Arg {
        let callee = self
            .b
            .builder
            .lookup(name)
            .unwrap_or_else(|| declare_extern(self.b.builder, self.shared.project.table.external(name)));
        self.b.call(callee, arguments)
    }

    pub fn number(&mut self, value: Arg) -> Arg {
        if self.b.has_type(value, Type::ORDERED) { value } else { self.b.op(Op::ToNum, &[value, 0.0.into()]) }
    }

    pub fn text(&mut self, value: Arg) -> Arg {
        if self.b.has_type(value, Type::STR) { value } else { self.b.op(Op::ToStr, &[value]) }
    }

    pub(super) fn literal(&mut self, value: &irtool_runtime::Value, sink: Sink) -> Arg {
        constant(&self.shared.literals.simplest(value, sink), self.b.builder)
    }

    /// Whether an input of a block is likely to give a number at times.
    pub(crate) fn is_likely_number(&self, node: &Node, input: &str) -> bool {
        let scope = Scope { target: self.target, procedure: self.frame.as_ref().map(|frame| frame.procedure) };
        node.input(input).is_some_and(|input| self.shared.numbers.is_likely(self.project(), scope, input))
    }

    /// Whether any use of the current reporter's value can tell such numbers from their text.
    pub(crate) fn result_cares_for(&self, numbers: Cares) -> bool {
        self.shared.literals.cares(self.sink).intersects(numbers)
    }

    /// Whether the current reporter's value is only converted to a number.
    pub(crate) fn result_is_converted(&self) -> bool {
        matches!(self.sink, Sink::Number)
    }

    /// Whether the current reporter's value is bound for this variable or list.
    pub(crate) fn result_goes_to(&self, datum: DatumId) -> bool {
        matches!(self.sink, Sink::Holder(holder) if holder == Holder::Datum(datum))
    }

    /// Evaluates all of a block's inputs, in Scratch's order.
    pub(super) fn evaluate<'n>(&mut self, node: &'n Node) -> Result<Vec<(&'n str, Arg)>> {
        let mut values = Vec::new();
        for (name, input) in &node.inputs {
            let sink = Sink::of(self.project(), self.target, node, name);
            match input {
                Input::Literal(value) => values.push((name.as_str(), self.literal(value, sink))),
                Input::Reporter(reporter) => {
                    // The parts of a join count as stored where the join is.
                    let is_part = node.opcode == "operator_join" && matches!(self.sink, Sink::Holder(_));
                    let outer = self.sink;
                    self.sink = if is_part { outer } else { sink };
                    values.push((name.as_str(), self.reporter(reporter)?));
                    self.sink = outer;
                }
                Input::Stack(_) => {}
            }
        }
        Ok(values)
    }

    /// Evaluates a block's inputs, and gives the wanted ones as they are wanted. A missing one is `unit`.
    pub fn inputs(&mut self, node: &Node, wanted: &[In]) -> Result<Vec<Arg>> {
        let values = self.evaluate(node)?;
        let raw = |name: &str| values.iter().rfind(|value| value.0 == name).map_or(Arg::Unit, |value| value.1);
        let convert = |input: &In| {
            Ok(match *input {
                In::Num(name) => self.number(raw(name)),
                In::Text(name) => self.text(raw(name)),
                In::Bool(name) if !self.b.has_type(raw(name), Type::BOOL) => self.call("scratch_truth", &[raw(name)]),
                In::Bool(name) | In::Any(name, _) | In::Stored(name) => raw(name),
                In::List => self.read(self.datum_of_kind(node, Some(true))?),
            })
        };
        wanted.iter().map(convert).collect()
    }

    pub(super) fn reporter(&mut self, node: &Node) -> Result<Arg> {
        match node.callee.filter(|_| self.depth > 0) {
            Some(procedure) => self.put_off_call(node, procedure).map(|()| Arg::Unit),
            None => self.block(node, None),
        }
    }

    pub(super) fn edge_test(&mut self, hat: &Node) -> Result<Arg> {
        let inputs = self.inputs(hat, self.project().table.get(&hat.opcode).map_or(&[], |block| block.inputs))?;
        Ok(self.call(&hat.opcode, &inputs))
    }

    /// The body of a script or of a C-block.
    pub fn stack(&mut self, nodes: &[Node], tail: Tail) -> Result<()> {
        self.depth += 1;
        let outer_calls = std::mem::take(&mut self.late_calls);
        for (index, node) in nodes.iter().enumerate() {
            let outer = self.b.locate(Site::Label(self.place_of(node).into()));
            match self.warp {
                _ if index + 1 == nodes.len() => _ = self.block(node, tail)?,
                Warp::While(warp) if self.depth == 1 => {
                    let woken =
                        self.watch(std::slice::from_ref(node), |script, tail| script.block(node, tail).map(drop))?;
                    self.when(woken, |script| script.b.assign(warp, false.into()));
                }
                _ => _ = self.block(node, None)?,
            }
            while let Some((procedure, arguments)) = self.late_calls.pop() {
                self.call_with(procedure, &arguments, None)?;
            }
            self.b.restore(outer);
        }
        self.late_calls = outer_calls;
        self.depth -= 1;
        Ok(())
    }

    /// Lowers `nodes` by `work`, and gives whether they ended by being woken.
    pub(super) fn watch(&mut self, nodes: &[Node], work: impl FnOnce(&mut Self, Tail) -> Result<()>) -> Result<Arg> {
        let parks = self.shared.procedures.traits(self.target, nodes).contains(Traits::PARKS);
        let tail = parks.then(|| self.b.slot("woken", Type::BOOL));
        tail.inspect(|&slot| self.b.assign(slot, false.into()));
        work(self, tail)?;
        Ok(tail.map_or(false.into(), |slot| self.b.op(Op::Load, &[slot.into()])))
    }

    fn block(&mut self, node: &Node, tail: Tail) -> Result<Arg> {
        let Some(block) = self.project().table.get(&node.opcode) else {
            // Scratch skips a block that it does not have, but evaluates its inputs.
            return self.evaluate(node).map(|_| Arg::Unit);
        };
        match block.body {
            Body::Control(lower) => return lower(self, node, tail).map(|()| Arg::Unit),
            // Scratch has nothing to run for such a hat, wherever it stands.
            Body::Hat(_) => return Ok(Arg::Unit),
            Body::Primitive(ref primitive) if primitive.is_hat() => {
                return Err(self.error(node, "is a hat, but is not at the top of its script"));
            }
            _ => {}
        }
        let mut inputs = self.inputs(node, block.inputs)?;
        match (&block.body, block.waits) {
            (Body::Constant(value), _) => return Ok(*value),
            (Body::Op(op), _) => return Ok(self.b.op(*op, &inputs)),
            (Body::Lowered(lower), _) => return lower(self, node, &inputs),
            (_, Waits::Never) => return Ok(self.call(block.opcode, &inputs)),
            (_, Waits::Sometimes) => {
                inputs.push(self.in_warp());
                let must_wait = self.call(block.opcode, &inputs);
                match block.waiting_code {
                    Some(wait) => {
                        self.either(must_wait, |script, waits| if waits { wait(script, node) } else { Ok(()) })?
                    }
                    None => self.when(must_wait, Script::give_way),
                }
            }
            (_, Waits::Parked) => {
                let (result, is_parked) = (self.call(block.opcode, &inputs), self.call("scratch_is_parked", &[]));
                self.when(is_parked, Script::give_way);
                tail.inspect(|&slot| self.b.assign(slot, is_parked));
                return Ok(result);
            }
        }
        Ok(Arg::Unit)
    }

    pub(crate) fn never_refreshes(&self) -> bool {
        self.warp == Warp::On
    }

    pub(super) fn in_warp(&mut self) -> Arg {
        match self.warp {
            Warp::While(slot) => self.b.op(Op::Load, &[slot.into()]),
            known => (known == Warp::On).into(),
        }
    }

    /// Ends the script's turn.
    pub fn give_way(&mut self) {
        self.b.op(Op::Yield, &[Arg::Unit]);
    }

    /// Returns from the script or custom block. What is lowered next cannot be reached.
    pub fn leave(&mut self) {
        self.b.ret(if self.frame.as_ref().is_some_and(|frame| frame.reports_waking) {
            false.into()
        } else {
            Arg::Unit
        });
        let rest = self.b.block("stopped");
        self.b.enter(rest);
    }

    /// Lowers `arm` for each value that the condition can have.
    pub fn either(&mut self, condition: Arg, mut arm: impl FnMut(&mut Self, bool) -> Result<()>) -> Result<()> {
        let [yes, no, done] = ["then", "else", "endif"].map(|label| self.b.block(label));
        self.b.branch(condition, yes, no);
        for (block, holds) in [(yes, true), (no, false)] {
            self.b.enter(block);
            arm(self, holds)?;
            self.b.jump(done);
        }
        self.b.enter(done);
        Ok(())
    }

    pub(super) fn when(&mut self, condition: Arg, work: impl FnOnce(&mut Self)) {
        if condition == true.into() {
            work(self);
        } else if condition != false.into() {
            let [then, done] = ["then", "endif"].map(|label| self.b.block(label));
            self.b.branch(condition, then, done);
            self.b.enter(then);
            work(self);
            self.b.jump(done);
            self.b.enter(done);
        }
    }

    pub(super) fn not(&mut self, truth: Arg) -> Arg {
        if let Arg::Bool(known) = truth { (!known).into() } else { self.b.op(Op::Not, &[truth]) }
    }
}
