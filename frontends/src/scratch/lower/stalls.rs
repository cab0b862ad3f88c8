//! Finds the loops and recursions that may not end by themselves. Without screen refresh these can be cut off wherever
//! they stand.
//!
//! A loop ends by itself if the way out depends on something that *moves*: a variable or list that the loop goes on
//! changing, or changes when something else that moves says so. This is a guess, and one that errs towards the cut-off.

use rustc_hash::FxHashSet;

use crate::scratch::project::{DatumId, Input, Node, Procedure, walk};
use crate::scratch::values::number;

/// A loop whose way out hangs on a longer chain of variables than this is taken to be waiting.
const MAX_ROUNDS: usize = 16;
/// Only the innermost conditions count, so that deep nests stay cheap.
const MAX_GUARDS: usize = 8;
/// No more custom blocks are looked into once so many writes are known.
const MAX_WRITES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Changing {
    Datum(DatumId),
    /// A custom block moves if it goes on being called.
    Calls(usize),
    Arguments(usize),
}

/// A condition, and the value that it must have.
type Guard<'n> = (Option<&'n Input>, bool);

struct Write<'n> {
    changes: Changing,
    /// The custom block that it stands in, unless it stands in the loop itself.
    within: Option<usize>,
    guards: Vec<Guard<'n>>,
    /// What decides the new value. None if that builds on the old one.
    sources: Option<Vec<&'n Input>>,
}

#[derive(Default)]
struct Survey<'n> {
    within: Option<usize>,
    /// The conditions around the block that is being looked at, each with whether it has an `else`.
    around: Vec<(Guard<'n>, bool)>,
    callees: indexmap::IndexSet<usize>,
    writes: Vec<Write<'n>>,
    exits: Vec<Vec<Guard<'n>>>,
    moving: FxHashSet<Changing>,
}

fn is_endless(times: Option<&Input>) -> bool {
    let is = |input: Option<&Input>, wanted| matches!(input, Some(Input::Literal(value)) if number(value) == wanted);
    match times {
        Some(Input::Reporter(node)) => node.opcode == "operator_divide" && is(node.input("NUM2"), 0.0),
        times => is(times, f64::INFINITY),
    }
}

pub fn may_stall(procedures: &[Procedure], node: &Node) -> bool {
    let own_exit = match node.opcode.as_str() {
        "control_forever" => None,
        "control_while" => Some((node.input("CONDITION"), false)),
        "control_repeat_until" => Some((node.input("CONDITION"), true)),
        _ if is_endless(node.input("TIMES")) => None,
        _ => return false,
    };
    let mut survey = Survey { exits: own_exit.into_iter().map(|exit| vec![exit]).collect(), ..Survey::default() };
    survey.stack(node.stack("SUBSTACK"));
    survey.look_into_callees(procedures);
    survey.moving = survey.writes.iter().map(|write| write.changes).collect();
    let settles = (0..MAX_ROUNDS).any(|_| {
        let moving = survey.writes.iter().filter(|write| survey.goes_on(write)).map(|write| write.changes).collect();
        std::mem::replace(&mut survey.moving, moving).len() == survey.moving.len()
    });
    !(settles && survey.exits.iter().any(|guards| guards.iter().all(|&guard| survey.can_come(guard, None))))
}

/// Whether some custom blocks that call each other test nothing that they change, not even an argument.
pub fn recursion_may_stall(procedures: &[Procedure], members: &[usize]) -> bool {
    let mut survey = Survey { callees: members.iter().copied().collect(), ..Survey::default() };
    survey.look_into_callees(procedures);
    survey.moving = survey.writes.iter().map(|write| write.changes).collect();
    !members.iter().any(|&member| {
        let blocks = walk(&procedures[member].body);
        let mut tests = blocks.flat_map(|node| ["CONDITION", "TIMES"].map(|name| node.input(name))).flatten();
        tests.any(|test| survey.moves(test, Some(member)))
    })
}

impl<'n> Survey<'n> {
    /// Looks into the custom blocks that are called so far, and into those that they call.
    fn look_into_callees(&mut self, procedures: &'n [Procedure]) {
        for index in 0.. {
            let Some(&callee) = self.callees.get_index(index).filter(|_| self.writes.len() < MAX_WRITES) else { break };
            self.within = Some(callee);
            self.stack(&procedures[callee].body);
        }
    }

    fn guards(&self, with_else: bool) -> Vec<Guard<'n>> {
        let counted = self.around.iter().rev().take(MAX_GUARDS).filter(|around| with_else || !around.1);
        counted.map(|around| around.0).collect()
    }

    fn write(&mut self, changes: Changing, sources: Option<Vec<&'n Input>>) {
        // Steps that are taken in one arm are most likely taken in the other too.
        let is_fixed = sources.as_ref().is_some_and(|all| all.iter().all(|input| matches!(input, Input::Literal(_))));
        self.writes.push(Write { changes, within: self.within, guards: self.guards(is_fixed), sources });
    }

    fn block(&mut self, node: &'n Node) {
        let inputs = || Some(node.inputs.iter().map(|input| &input.1).collect());
        match (node.opcode.as_str(), node.datum.map(Changing::Datum), node.callee) {
            ("data_setvariableto" | "data_replaceitemoflist" | "data_deletealloflist", Some(datum), _) => {
                self.write(datum, inputs());
            }
            (
                "data_changevariableby"
                | "data_addtolist"
                | "data_insertatlist"
                | "data_deleteoflist"
                | "control_for_each",
                Some(datum),
                _,
            ) => self.write(datum, None),
            // In a custom block, it ends only that.
            ("control_stop", ..) => match node.choice("STOP_OPTION").as_deref() {
                Some("all" | "this script") if self.within.is_none() => self.exits.push(self.guards(true)),
                _ => {}
            },
            (.., Some(callee)) => {
                self.callees.insert(callee);
                self.write(Changing::Calls(callee), None);
                self.write(Changing::Arguments(callee), inputs());
            }
            _ => {}
        }
    }

    fn stack(&mut self, nodes: &'n [Node]) {
        for node in nodes {
            self.block(node);
            for (name, holds) in [("SUBSTACK", true), ("SUBSTACK2", false)] {
                let (depth, has_else) = (self.around.len(), node.opcode == "control_if_else");
                if has_else || node.opcode == "control_if" {
                    self.around.push(((node.input("CONDITION"), holds), has_else));
                }
                self.stack(node.stack(name));
                self.around.truncate(depth);
            }
        }
    }

    fn goes_on(&self, Write { within, guards, sources, .. }: &Write<'_>) -> bool {
        let moves = |sources: &Vec<&Input>| sources.iter().any(|source| self.moves(source, *within));
        within.is_none_or(|procedure| self.moving.contains(&Changing::Calls(procedure)))
            && (!guards.is_empty() || sources.as_ref().is_none_or(moves))
            && guards.iter().all(|&guard| self.can_come(guard, *within))
    }

    fn can_come(&self, (condition, wanted): Guard<'_>, within: Option<usize>) -> bool {
        let Some(input @ Input::Reporter(node)) = condition else { return false };
        let operands = || ["OPERAND1", "OPERAND2"].map(|name| self.can_come((node.input(name), wanted), within));
        match (node.opcode.as_str(), wanted) {
            ("operator_not", _) => self.can_come((node.input("OPERAND"), !wanted), within),
            ("operator_and", true) | ("operator_or", false) => operands() == [true; 2],
            ("operator_and" | "operator_or", _) => operands().contains(&true),
            _ => self.moves(input, within),
        }
    }

    /// What is sensed never counts: however a sprite moves, it may be waiting for another.
    fn moves(&self, input: &Input, within: Option<usize>) -> bool {
        let Input::Reporter(reporter) = input else { return false };
        walk(std::slice::from_ref(reporter)).any(|node| {
            let argument = within.filter(|_| node.opcode.starts_with("argument_reporter")).map(Changing::Arguments);
            node.datum.map(Changing::Datum).or(argument).is_some_and(|read| self.moving.contains(&read))
        })
    }
}
