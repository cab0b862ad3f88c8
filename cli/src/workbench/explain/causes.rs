//! Types, values and their origins in the words of the source.

use irtool_frontends::Outline;
use irtool_ir::{Atom, Const, FuncId, Module, Op, Place, Symbol, Type};
use irtool_passes::{At, Fact, Origin, Origins, SORTS, Seed};

use super::{Cause, Held, Spot};

/// Of a line or a text that is quoted.
const MAX_QUOTED: usize = 120;

pub struct Words<'a> {
    pub module: &'a Module,
    pub outline: &'a Outline,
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
    if typ == Type::ANY { "anything".into() } else { sorts(typ).map(word).collect::<Vec<_>>().join(" or ") }
}

fn shortened(text: &str) -> String {
    let kept: String = text.chars().take(MAX_QUOTED).collect();
    if kept.len() < text.len() { kept + "…" } else { kept }
}

impl Words<'_> {
    /// Where a statement was written. A module with no source at all is its own.
    pub fn spot(&self, (func, id): At) -> Option<(usize, Spot)> {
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
        let plain = if let Symbol::Field(_) = symbol { name.rsplit('.').next().unwrap_or(name) } else { name };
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
    pub fn name_of(&self, fact: Fact, (func, id): At) -> Option<String> {
        match fact {
            Fact::Place(place) => Some(self.word_for(place.into())),
            Fact::Value(func, value) => self.name_of_value(func, value.into()),
            Fact::Result(func) => Some(format!("the result of {}", self.title(func)?)),
            Fact::Items(_) => {
                let list = self.name_of_value(func, self.module.bodies[func][id].operands().next()?);
                Some(format!("an item of {}", list.as_deref().unwrap_or("a list")))
            }
        }
    }

    /// Why something is not just a number.
    pub fn causes(&self, name: &str, fact: Fact, typ: Type) -> Vec<Cause> {
        let odd =
            SORTS.into_iter().filter(|&sort| sort.overlaps(typ) && !(sort == Type::NUM || typ.is_within(Type::INT)));
        let mut origins: Vec<_> =
            odd.flat_map(|sort| self.origins.of(fact, sort).iter().map(move |it| (sort, it))).collect();
        // All lists that reach the host count as one, so what is put in the others is beside the point.
        if origins.iter().any(|(_, origin)| origin.seed == Seed::Outside) {
            origins.retain(|(_, origin)| origin.seed == Seed::Outside);
        }
        if Held::of(typ) != Held::Dynamic {
            origins.sort_by_key(|(_, origin)| !matches!(origin.seed, Seed::Made(_)));
            origins.truncate(usize::from(Held::of(typ) == Held::Boxed));
        }
        let mut causes: Vec<Cause> = Vec::new();
        for (sort, origin) in origins {
            let kind = if origin.seed == Seed::Outside { typ } else { sort.meet(typ) };
            let (verb, (story, at)) =
                (if Held::of(typ) == Held::Boxed { "is" } else { "can be" }, self.story(name, origin));
            let advice = match origin.seed {
                Seed::Initial(_) => Some(self.outline.advice.on_start),
                Seed::Constant(..) => Some("if a number will do, use one there"),
                Seed::Made(_) | Seed::Missing(_) => Some(self.outline.advice.on_write),
                Seed::Outside => None,
            };
            let mend = advice.filter(|_| typ.overlaps(Type::NUM)).map(String::from);
            let cause = Cause { message: format!("{name} {verb} {}: {story}", describe(kind)), at, mend };
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
        causes
    }

    fn story(&self, name: &str, origin: &Origin) -> (String, Option<Spot>) {
        let (source, made_at) = match origin.seed {
            Seed::Initial(place) => {
                let holder = Some(self.word_for(place.into())).filter(|holder| holder != name);
                let verb = if self.module.symbols.cell(place).typ == Type::LIST {
                    "starts with such an item"
                } else {
                    "starts as that"
                };
                return (format!("{} {verb}", holder.as_deref().unwrap_or("it")), None);
            }
            Seed::Outside => return ("it comes from the host or a task, or from a list that reaches one".into(), None),
            Seed::Constant(Const::Unit, at) => ("to nothing".into(), at),
            Seed::Constant(constant, at) => {
                (format!("to {}", shortened(&self.module.symbols.show_const(constant).to_string())), at)
            }
            Seed::Missing(at) => {
                let item = self.name_of(self.origins.items_of(at.0, Atom::UNIT), at).unwrap_or_default();
                (format!("from {item} that may not be there,"), at)
            }
            Seed::Made(at) => (format!("from {}", self.maker(at)), at),
        };
        let spot =
            origin.write.and_then(|write| self.spot(write.1)).or_else(|| self.spot(made_at)).map(|found| found.1);
        let holder = origin.write.and_then(|(fact, at)| self.name_of(fact, at)).filter(|holder| holder != name);
        let through = holder.map_or(String::new(), |holder| format!("it gets that from {holder}, which is "));
        (format!("{through}set {source}{}", spot.as_ref().map_or(String::new(), |spot| format!(" in {spot}"))), spot)
    }

    fn maker(&self, (func, id): At) -> String {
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
