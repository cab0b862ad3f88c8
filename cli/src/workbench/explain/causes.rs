//! Describes types, values and the origins of types in the terms of the source language.

use irtool_frontends::Outline;
use irtool_ir::analysis::{Node, Site};
use irtool_ir::{Atom, Const, FuncId, Module, Op, Place, Symbol, Type};
use irtool_passes::analysis::types::{Origin, Origins, SORTS, Seed};

use super::landmarks::{Landmarks, last_part};
use super::{Cause, Held, Spot};

/// Of a line or a text that is quoted.
const MAX_QUOTED: usize = 120;

pub struct Words<'a> {
    pub module: &'a Module,
    pub outline: &'a Outline,
    pub landmarks: &'a Landmarks,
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

fn shortened(text: &str) -> String {
    let kept: String = text.chars().take(MAX_QUOTED).collect();
    if kept.len() < text.len() { kept + "…" } else { kept }
}

impl Words<'_> {
    /// Where a statement was written. A module with no source at all is its own.
    pub fn spot(&self, (func, id): Site) -> Option<(usize, Spot)> {
        let symbols = &self.module.symbols;
        if self.outline.lines().is_empty() {
            return Some((
                0,
                Spot { function: format!("`{}`", symbols.funcs[func].name), line: None, text: String::new() },
            ));
        }
        let (index, function) = self.outline.lines_of(symbols, self.module.bodies[func].location(id)).next()?;
        Some((index, self.spot_of_line(index, function)))
    }

    pub fn spot_of_line(&self, index: usize, function: &str) -> Spot {
        let line = &self.outline.lines()[index];
        let function = line.script.as_ref().map_or_else(|| format!("`{function}`"), |script| script.to_string());
        Spot { function, line: line.script.is_none().then_some(index + 1), text: shortened(line.text.trim()) }
    }

    /// A global's, a field's or an extern's name in the source.
    fn word_for(&self, symbol: Symbol) -> String {
        let name = self.module.symbols.name(symbol).unwrap_or_default();
        let plain = if let Symbol::Field(_) = symbol { last_part(name) } else { name };
        format!("`{}`", self.outline.names.get(name).map_or(plain, String::as_str))
    }

    /// The name of the function that this one is, or is a copy of.
    pub fn title(&self, func: FuncId) -> Option<String> {
        let (function, symbols) = (&self.module.bodies[func], &self.module.symbols);
        let outermost = |id| self.outline.lines_of(symbols, function.location(id)).last();
        match function.all_statements().find_map(outermost) {
            Some((index, name)) => Some(self.spot_of_line(index, name).function),
            None => self.outline.lines().is_empty().then(|| format!("`{}`", symbols.funcs[func].name)),
        }
    }

    /// The variable that a value is, or has just been read from.
    pub fn name_of_value(&self, func: FuncId, mut atom: Atom) -> Option<String> {
        let function = &self.module.bodies[func];
        loop {
            match (function.name(atom.as_value()?), function.made_by(atom)) {
                (_, Some((op, operands))) if let Some(place) = Place::accessed_by(op, operands) => {
                    return Some(self.word_for(place.into()));
                }
                // A variable that is kept in a register has its symbol's name.
                (Some(name), _) if let Some(place) = self.module.symbols.lookup(name).and_then(Place::named_by) => {
                    return Some(self.word_for(place.into()));
                }
                (Some(name), _) if name.parse::<usize>().is_err() => return Some(format!("`{name}`")),
                (_, Some((Op::Cast | Op::Assume | Op::Box, &[inner]))) => atom = inner,
                _ => return None,
            }
        }
    }

    /// `at` is a statement that reads or writes it.
    pub fn name_of(&self, node: Node, (func, id): Site) -> Option<String> {
        match node {
            Node::Place(place) => Some(self.word_for(place.into())),
            Node::Value(func, value) => self.name_of_value(func, value.into()),
            Node::Result(func) => Some(format!("the result of {}", self.title(func)?)),
            Node::Const(_) | Node::Outside => None,
            Node::Items(_) => {
                let list = self.name_of_value(func, self.module.bodies[func][id].operands().next()?);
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
        let cause = |(origin, kind): (Origin, Type)| {
            let (verb, (story, at, advice)) =
                (if Held::of(typ) == Held::Boxed { "is" } else { "can be" }, self.story(name, &origin));
            let mend = advice.filter(|_| typ.overlaps(Type::NUM)).map(String::from);
            Cause { message: format!("{name} {verb} {}: {story}", describe(kind)), at, mend }
        };
        origins.into_iter().map(cause).collect()
    }

    /// How it gets there, where that is written, and what to do about it.
    fn story(&self, name: &str, origin: &Origin) -> (String, Option<Spot>, Option<&'static str>) {
        let (advice, spot) = (self.outline.advice, |at| self.spot(at).map(|found| found.1));
        // A phi has a variable's name, but not the line of the assignment.
        let phi = origin.write.and_then(|write| match write {
            (Node::Value(func, value), _) if self.module.bodies[func].definition(value).is_some() => {
                self.module.bodies[func].name(value)
            }
            _ => None,
        });
        let written_or =
            |made_at| origin.write.filter(|_| phi.is_none()).and_then(|write| spot(write.1)).or_else(|| spot(made_at));
        let (source, spot, advice) = match origin.seed {
            Seed::Initial(place) => {
                let holder = Some(self.word_for(place.into())).filter(|holder| holder != name);
                let is_list = self.module.symbols.cell(place).typ == Type::LIST;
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
                    shortened(&self.module.symbols.show_const(constant).to_string())
                };
                let is_direct = origin.write.is_some_and(|write| write.1 == at);
                match phi
                    .map_or_else(|| spot(at), |variable| self.assignment(at, variable, constant))
                    .filter(|_| is_direct)
                {
                    Some(spot) => (format!("to {shown}"), Some(spot), "if a number will do, use one there"),
                    // Passes move a constant forwards, and it has no location of its own.
                    None => (format!("from what may be {shown}, before or"), written_or(at), advice.on_write),
                }
            }
            Seed::Missing(at) => {
                let item = self.name_of(self.origins.items_of(at.0, Atom::UNIT), at).unwrap_or_default();
                (format!("from {item} that may not be there,"), written_or(at), advice.on_write)
            }
            Seed::Made(at) => (format!("from {}", self.maker(at)), written_or(at), advice.on_write),
        };
        let holder = origin.write.and_then(|(node, at)| self.name_of(node, at)).filter(|holder| holder != name);
        let through = holder.map_or(String::new(), |holder| format!("it gets that from {holder}, which is "));
        let place = spot.as_ref().map_or(String::new(), |spot| format!(" in {spot}"));
        (format!("{through}set {source}{place}"), spot, Some(advice))
    }

    /// Where a constant is assigned to a variable, in the function that a statement comes from or is inlined in.
    fn assignment(&self, (func, id): Site, variable: &str, constant: Const) -> Option<Spot> {
        let body = &self.module.bodies[func];
        let nearby = body
            .statements_backwards(body.block_of(id))
            .chain(body.successors(body.block_of(id)).iter().map(|&next| body.terminator(next)));
        let mut functions = nearby.flat_map(|id| self.outline.lines_of(&self.module.symbols, body.location(id)));
        functions.find_map(|(_, name)| {
            Some(self.spot_of_line(self.landmarks.line_that_assigns(name, variable, constant)?, name))
        })
    }

    fn maker(&self, (func, id): Site) -> String {
        match self.module.bodies[func][id].as_op() {
            Some((Op::Call, &[Atom::Symbol(callee), ..])) => self.word_for(callee),
            found => {
                let name = found.map_or("phi", |(op, _)| op.info().name);
                format!("`{}`", self.outline.names.get(name).map_or(name, String::as_str))
            }
        }
    }
}

impl std::fmt::Display for Spot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.function)?;
        self.line.iter().try_for_each(|line| write!(f, ", line {line}"))
    }
}
