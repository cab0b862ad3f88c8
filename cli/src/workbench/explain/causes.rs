//! Describes types and the origins of types in the terms of the source language.

use irtool_ir::analysis::{Node, Site};
use irtool_ir::{Atom, Const, Op, Type};
use irtool_passes::analysis::types::{Origin, Origins, SORTS, Seed};

use super::names::{Names, shortened};
use super::{Cause, Held, Spot};

pub struct Words<'a> {
    pub names: Names<'a>,
    pub origins: Origins<'a>,
}

fn sorts(typ: Type) -> impl Iterator<Item = Type> {
    SORTS.into_iter().filter(move |sort| sort.overlaps(typ)).map(move |sort| sort.meet(typ))
}

impl Held {
    pub fn of(typ: Type) -> Held {
        match sorts(typ).count() {
            2.. => Held::Dynamic,
            _ if typ.overlaps(Type::STR) => Held::Boxed,
            _ => Held::Unboxed,
        }
    }
}

pub fn describe(typ: Type) -> String {
    let words = [
        (Type::WHOLE, "a whole number"),
        (Type::NUM, "a number"),
        (Type::INT, "an integer"),
        (Type::BOOL, "a boolean"),
        (Type::EMPTY, "empty text"),
        (Type::STR, "text"),
        (Type::UNIT, "nothing"),
        (Type::LIST, "a list"),
    ];
    let word = |sort: Type| words.iter().find(|word| sort.is_within(word.0)).map_or("a record", |word| word.1);
    // What is left out of so many is not worth telling.
    if sorts(typ).count() > 3 { "anything".into() } else { sorts(typ).map(word).collect::<Vec<_>>().join(" or ") }
}

impl Words<'_> {
    /// `at` is a statement that reads or writes it.
    pub fn name_of(&self, node: Node, (func, id): Site) -> Option<String> {
        match node {
            Node::Place(place) => Some(self.names.word_for(place.into())),
            Node::Value(func, value) => self.names.name_of_value(func, value.into()),
            Node::Result(func) => Some(format!("the result of {}", self.names.title(func)?)),
            Node::Const(_) | Node::Outside => None,
            Node::Items(_) => {
                let list = self.names.name_of_value(func, self.names.module.bodies[func][id].operands().next()?);
                Some(format!("an item of {}", list.as_deref().unwrap_or("a list")))
            }
        }
    }

    /// Why something is not just a number.
    pub fn causes(&self, name: &str, node: Node, typ: Type) -> Vec<Cause> {
        let mut origins: Vec<(Origin, Type)> = Vec::new();
        for sort in SORTS.into_iter().filter(|&sort| sort.overlaps(typ) && sort != Type::NUM) {
            for &origin in self.origins.of(node, sort) {
                match origins.iter_mut().find(|known| known.0 == origin) {
                    Some(known) => known.1 = known.1.join(sort.meet(typ)),
                    None => origins.push((origin, sort.meet(typ))),
                }
            }
        }
        // All lists that reach the host count as one, so what is put in the others is beside the point.
        if origins.iter().any(|(origin, _)| origin.seed == Seed::Outside) {
            origins.retain(|(origin, _)| origin.seed == Seed::Outside);
        }
        if Held::of(typ) != Held::Dynamic {
            origins.sort_by_key(|(origin, _)| !matches!(origin.seed, Seed::Made(_)));
            origins.truncate(usize::from(Held::of(typ) == Held::Boxed));
        }
        // No conversion makes a number of a list or a record, so a variable that holds one stays dynamic.
        let holds_objects = origins.iter().any(|(_, kind)| kind.overlaps(Type::LIST.or(Type::RECORD)));
        let could_be_a_number = typ.overlaps(Type::NUM) && !holds_objects;
        let verb = if Held::of(typ) == Held::Boxed { "is" } else { "can be" };
        let cause = |(origin, kind): (Origin, Type)| {
            let (story, at, advice) = self.story(name, &origin, kind);
            let mend = advice.filter(|_| could_be_a_number).map(String::from);
            Cause { message: format!("{name} {verb} {}: {story}", describe(kind)), at, mend }
        };
        origins.into_iter().map(cause).collect()
    }

    /// How it gets there, where that is written, and what to do about it.
    fn story(&self, name: &str, origin: &Origin, kind: Type) -> (String, Option<Spot>, Option<&'static str>) {
        let (advice, spot) = (self.names.outline.advice, |at| self.names.spot(at).map(|found| found.1));
        let conversion = kind.is_within(advice.convertible).then_some(advice.on_write);
        // A phi has a variable's name, but not the line of the assignment.
        let phi = origin.write.and_then(|write| match write {
            (Node::Value(func, value), _) if self.names.module.bodies[func].definition(value).is_some() => {
                self.names.module.bodies[func].name(value)
            }
            _ => None,
        });
        let written_or =
            |made_at| origin.write.filter(|_| phi.is_none()).and_then(|write| spot(write.1)).or_else(|| spot(made_at));
        let (source, spot, advice) = match origin.seed {
            Seed::Initial(place) => {
                let holder = Some(self.names.word_for(place.into())).filter(|holder| holder != name);
                let is_list = self.names.module.symbols.cell(place).typ == Type::LIST;
                let verb = if is_list { "starts with such an item" } else { "starts as that" };
                return (format!("{} {verb}", holder.as_deref().unwrap_or("it")), None, Some(advice.on_start));
            }
            Seed::Outside => {
                return ("it comes from the host or a task, or from a list that reaches one".into(), None, None);
            }
            Seed::Constant(constant, at) => {
                let shown = if constant == Const::Unit {
                    "nothing".into()
                } else {
                    shortened(&self.names.module.symbols.show_const(constant).to_string())
                };
                let is_direct = origin.write.is_some_and(|write| write.1 == at);
                let assigned = match phi {
                    Some(variable) => self.assignment(at, variable, constant),
                    None => self.mention(at, constant).or_else(|| self.folded_store(at, constant)).or_else(|| spot(at)),
                };
                match assigned.filter(|_| is_direct) {
                    Some(spot) => (format!("to {shown}"), Some(spot), Some("if a number will do, use one there")),
                    // Passes move a constant forwards, and it has no location of its own.
                    None => {
                        let write = origin.write.filter(|_| phi.is_none()).map(|(_, write)| write);
                        let spot = self.mention(at, constant).or_else(|| spot(write?)).or_else(|| self.outermost(at));
                        (format!("from what may be {shown}, before or"), spot, conversion)
                    }
                }
            }
            Seed::Missing(at) => {
                let item = self.name_of(self.origins.items_of(at.0, Atom::UNIT), at).unwrap_or_default();
                (format!("from {item} that may not be there,"), written_or(at), conversion)
            }
            Seed::Made(at) => (format!("from {}", self.maker(at)), written_or(at), conversion),
        };
        let holder = origin.write.and_then(|(node, at)| self.name_of(node, at)).filter(|holder| holder != name);
        let through = holder.map_or(String::new(), |holder| format!("it gets that from {holder}, which is "));
        let place = spot.as_ref().map_or(String::new(), |spot| format!(" in {spot}"));
        (format!("{through}set {source}{place}"), spot, advice)
    }

    /// The innermost line that has a constant in it, among that of a statement and the calls that it was inlined at.
    fn mention(&self, at: Site, constant: Const) -> Option<Spot> {
        let (line, function) =
            self.names.lines_of(at).find(|&(line, _)| self.names.landmarks.mentions(line, constant))?;
        Some(self.names.spot_of_line(line, function))
    }

    /// `peval` folds a store into the allocation of its record, which loses the store's line. For an allocation, this is
    /// the only line that has a constant in it, in the functions that the allocation comes from or is inlined in.
    fn folded_store(&self, at @ (func, id): Site, constant: Const) -> Option<Spot> {
        let Some((Op::New | Op::Local, _)) = self.names.module.bodies[func][id].as_op() else { return None };
        let functions: Vec<&str> = self.names.lines_of(at).map(|(_, function)| function).collect();
        let mut lines = self.names.landmarks.lines_with(constant).filter(|(_, function)| functions.contains(function));
        let (line, function) = lines.next()?;
        lines.next().is_none().then(|| self.names.spot_of_line(line, function))
    }

    /// The line of the outermost call that a statement was inlined at, or else its own. A statement that only happens
    /// to precede a phi may come from a callee that has nothing to do with the phi's value.
    fn outermost(&self, at: Site) -> Option<Spot> {
        match self.names.lines_of(at).last() {
            Some((line, function)) => Some(self.names.spot_of_line(line, function)),
            None => self.names.spot(at).map(|(_, spot)| spot),
        }
    }

    /// Where a constant is assigned to a variable, in the function that a statement comes from or is inlined in.
    fn assignment(&self, (func, id): Site, variable: &str, constant: Const) -> Option<Spot> {
        let body = &self.names.module.bodies[func];
        let nearby = body
            .statements_backwards(body.block_of(id))
            .chain(body.successors(body.block_of(id)).iter().map(|&next| body.terminator(next)));
        let mut functions =
            nearby.flat_map(|id| self.names.outline.lines_of(&self.names.module.symbols, body.location(id)));
        functions.find_map(|(_, name)| {
            Some(self.names.spot_of_line(self.names.landmarks.line_that_assigns(name, variable, constant)?, name))
        })
    }

    fn maker(&self, (func, id): Site) -> String {
        match self.names.module.bodies[func][id].as_op() {
            Some((Op::Call, &[Atom::Symbol(callee), ..])) => self.names.word_for(callee),
            found => {
                let name = found.map_or("phi", |(op, _)| op.info().name);
                format!("`{}`", self.names.outline.names.get(name).map_or(name, String::as_str))
            }
        }
    }
}
