//! Chooses operands, and makes results observable.

use irtool_ir::{Access, Atom, Cell, Const, Init, Op, Statement, Type};

use super::style::{Family, SCALAR};
use super::{Generator, Sort, Value, Variable};
use crate::random::edge_values::{DOUBLES, HALVES, INTEGERS, SINGLES, STRINGS};

/// The types that have constants.
pub const CONSTANT: Type = SCALAR.or(Type::STR).or(Type::UNIT);

const MAX_EXPRESSION_DEPTH: usize = 3;

/// The values on which most wrong rewrites fail. A program has them far more often than the other edge values.
const NOTORIOUS_INTEGERS: [i64; 6] = [0, 1, -1, 2, i64::MIN, i64::MAX];
const NOTORIOUS_DOUBLES: [f64; 7] = [0.0, -0.0, 1.0, -1.0, 2.0, f64::NAN, f64::INFINITY];

impl Generator<'_> {
    pub(super) fn any_type(&self) -> Type {
        self.dice.pick(&self.style.types)
    }

    /// For a union, mostly one of the program's own types within it.
    fn narrowed(&self, typ: Type) -> Type {
        let typ = if self.options.scalar && typ == Type::ANY { SCALAR } else { typ };
        let is_union = [Type::BOOL, Type::INT, Type::NUM, Type::STR].into_iter().all(|kind| !typ.is_within(kind));
        if !is_union || (!self.options.scalar && self.dice.chance(0.3)) {
            return typ;
        }
        self.dice.pick_any(self.style.types.iter().copied().filter(|own| own.is_within(typ))).unwrap_or(typ)
    }

    /// None if the type has no constant.
    pub(super) fn constant(&mut self, typ: Type) -> Option<Const> {
        let typ = self.narrowed(typ.meet(if self.options.scalar && typ != Type::UNIT { SCALAR } else { CONSTANT }));
        let fits = |constant: &Const| constant.typ().is_within(typ);
        let numbers = |integers: &[i64], doubles: &[f64]| -> Vec<Const> {
            integers.iter().copied().map(Const::Int).chain(doubles.iter().copied().map(Const::num)).collect()
        };
        let is_number = typ.is_within(Type::INT.or(Type::NUM));
        let likely = match self.dice.below(10) {
            0..=1 => self.constants.iter().map(|&earlier| self.near(earlier)).collect(),
            2..=5 if is_number => numbers(&NOTORIOUS_INTEGERS, &NOTORIOUS_DOUBLES),
            6 if is_number => numbers(&[1, 2, 3, 4, 5, 8], &[1.0, 2.0, 3.0, 4.0, 5.0, 8.0]),
            7..=8 if is_number && self.style.has(Family::Bits) => numbers(&HALVES, &SINGLES),
            _ => Vec::new(),
        };
        let constant = self.dice.pick_any(likely.into_iter().filter(fits)).or_else(|| {
            let mut all = numbers(&INTEGERS, &DOUBLES);
            all.extend([Const::Unit, Const::Bool(false), Const::Bool(true)].repeat(4));
            if typ.overlaps(Type::STR) {
                all.extend(STRINGS.map(|text| Const::Str(self.module.symbols.intern_str(text))));
            }
            self.dice.pick_any(all.into_iter().filter(fits))
        })?;
        self.constants.push(constant);
        Some(constant)
    }

    /// The inputs of one parameter. Most of the notorious values are among them.
    pub(super) fn inputs(&mut self, typ: Type, count: usize) -> Vec<Const> {
        let notorious = NOTORIOUS_INTEGERS.map(Const::Int).into_iter().chain(NOTORIOUS_DOUBLES.map(Const::num));
        let fitting: Vec<Const> = notorious.filter(|constant| constant.typ().is_within(typ)).collect();
        let is_number = typ.is_within(Type::INT.or(Type::NUM));
        let mut inputs = self.dice.sample(&fitting, if is_number { count / 2 + 1 } else { 1 });
        inputs.extend((inputs.len()..count).filter_map(|_| self.constant(typ)));
        self.dice.shuffled(&inputs)
    }

    fn near(&self, constant: Const) -> Const {
        let step = self.dice.pick(&[0, 0, 1, -1]);
        match constant {
            Const::Int(integer) => Const::Int(integer.wrapping_add(step)),
            Const::Num(bits) if step != 0 => Const::num(f64::from_bits(bits) + step as f64),
            other => other,
        }
    }

    /// A value that no pass can know, because it comes from a global that the host may write.
    pub(super) fn unknown(&mut self, typ: Type) -> Option<Atom> {
        let constant = self.constant(typ)?;
        Some(self.hidden(constant, typ))
    }

    /// As [`Generator::unknown`], with a given value.
    pub(super) fn hidden(&mut self, constant: Const, typ: Type) -> Atom {
        let init = Some(Init::Const(constant));
        let global = self.module.symbols.add_global(Cell::new("unknown", Access::Shared, typ, init));
        let loaded = self.define_as(typ, Op::Load, &[global.into()]);
        self.offer(loaded)
    }

    fn fits(&self, found: Sort, wanted: Sort) -> bool {
        match wanted {
            Sort::Plain(typ) => self.type_of_sort(found).is_within(typ),
            _ => found == wanted,
        }
    }

    /// An earlier value. It is often the latest, so that operations form chains.
    pub(super) fn earlier(&self, wanted: Sort) -> Option<Atom> {
        let fitting = self.body.values.iter().rev().filter(|value| self.fits(value.sort, wanted));
        let reach = self.dice.pick(&[1, 3, usize::MAX]);
        self.dice.pick_any(fitting.take(reach)).map(|value| value.atom)
    }

    pub(super) fn load_variable(&mut self, wanted: Sort) -> Option<Atom> {
        let fitting = self.body.variables.iter().copied().filter(|variable| self.fits(variable.sort, wanted));
        let Variable { slot, sort } = self.dice.pick_any(fitting)?;
        let loaded = self.define_as(self.type_of_sort(sort), Op::Load, &[slot.into()]);
        Some(self.offer_as(loaded, sort))
    }

    pub(super) fn value_of(&mut self, sort: Sort) -> Atom {
        match sort {
            Sort::Plain(typ) => self.value(typ),
            Sort::Closure => self.existing(sort).unwrap_or_else(|| self.new_closure()),
            Sort::Task => self.existing(sort).unwrap_or_else(|| self.new_task()),
            Sort::Environment(owner) => self.environment(owner),
        }
    }

    fn existing(&mut self, sort: Sort) -> Option<Atom> {
        match self.dice.below(5) {
            0 => None,
            1..=2 => self.load_variable(sort).or_else(|| self.earlier(sort)),
            _ => self.earlier(sort).or_else(|| self.load_variable(sort)),
        }
    }

    /// An operand of a type. It may take statements and blocks of its own.
    pub(super) fn value(&mut self, typ: Type) -> Atom {
        let typ = self.narrowed(typ);
        let found = match self.dice.below(20) {
            0..=3 => self.constant(typ).map(Atom::from),
            4..=7 => self.load_variable(Sort::Plain(typ)),
            8..=12 => self.computed(typ),
            _ => None,
        };
        found.unwrap_or_else(|| self.leaf(typ))
    }

    /// As [`Generator::value`], but it is seldom a constant.
    pub(super) fn varying(&mut self, typ: Type) -> Atom {
        let value = self.value(typ);
        if value.as_const().is_some() && self.dice.chance(0.8) { self.leaf(typ) } else { value }
    }

    /// An operand whose statements have no branch, and write no memory that exists already.
    pub(super) fn leaf(&mut self, typ: Type) -> Atom {
        let typ = self.narrowed(typ);
        let wants_fresh_object = !typ.overlaps(CONSTANT) && self.dice.chance(0.2);
        if let Some(earlier) = self.earlier(Sort::Plain(typ)).filter(|_| !wants_fresh_object) {
            return earlier;
        }
        self.unknown(typ).unwrap_or_else(|| self.new_object(typ))
    }

    fn new_object(&mut self, typ: Type) -> Atom {
        if typ.overlaps(Type::LIST) {
            let list = self.define(Op::ListNew, &[]);
            for _ in 0..self.dice.below(4) {
                let item = self.leaf(self.any_type().meet(CONSTANT).join(self.style.numbers[0]));
                self.define(Op::ListPush, &[list, item]);
            }
            return self.offer(list);
        }
        // Even in a program without records, a rule's guard may ask for one.
        if self.shapes.is_empty() {
            self.declare_shape("S");
        }
        let shape = typ.shape().unwrap_or(self.shapes[0]);
        let mut operands = vec![shape.into()];
        for field in self.module.symbols.required_fields(shape).collect::<Vec<_>>() {
            operands.push(self.leaf(self.module.symbols.fields[field].cell.typ));
        }
        let record = self.define(Op::New, &operands);
        self.offer(record)
    }

    /// The result of a new operation, if the one that is drawn gives the type.
    pub(super) fn computed(&mut self, typ: Type) -> Option<Atom> {
        if self.body.expression_depth >= MAX_EXPRESSION_DEPTH {
            return None;
        }
        let op = self.dice.pick_any(self.style.operations.iter().copied().filter(|&op| Self::may_give(op, typ)))?;
        self.body.expression_depth += 1;
        let result = self.operation(op, typ);
        self.body.expression_depth -= 1;
        result.filter(|&result| self.type_of(result).is_within(typ))
    }

    /// A condition, which is a new comparison more often than other operands are.
    pub(super) fn condition(&mut self) -> Atom {
        match self.dice.below(10) {
            0..=4 => {
                let comparisons = Op::ALL.iter().copied().filter(|op| op.negated().is_some());
                let op = self.dice.pick_any(comparisons).expect("there are comparisons");
                self.body.expression_depth += 1;
                let result = self.operation(op, Type::BOOL);
                self.body.expression_depth -= 1;
                result
            }
            5..=6 => self.computed(Type::BOOL),
            _ => None,
        }
        .unwrap_or_else(|| self.varying(Type::BOOL))
    }

    /// An integer that is mostly within a short list or string, or just outside it.
    pub(super) fn index(&mut self) -> Atom {
        let counter = self.dice.pick_any(self.body.loops.iter().map(|around| around.counter));
        match (self.dice.below(10), counter) {
            (0..=4, Some(counter)) if self.type_of(counter).is_within(Type::INT) => counter,
            (0..=4, Some(counter)) => self.define(Op::ToInt, &[counter]),
            (0..=6, _) => self.dice.pick(&[0, 0, 0, 1, 1, 2, 3, -1]).into(),
            (7..=8, _) => self.at_most_three(),
            _ => self.value(Type::INT),
        }
    }

    /// An integer from 0 to 3.
    pub(super) fn at_most_three(&mut self) -> Atom {
        let any = self.leaf(Type::INT);
        self.define(Op::BitAnd, &[any, 3.into()])
    }

    /// Ends a region: it shows the values from `first` on that nothing uses, and withdraws them all.
    pub(super) fn observe_values_from(&mut self, first: usize) {
        for value in self.body.values.split_off(first) {
            let is_unused = value.atom.as_value().is_some_and(|id| self.body.function.use_count(id) == 0);
            // A few results stay dead. A few are shown although they have a use, which may hide a wrong value.
            if self.dice.chance(if is_unused { 0.95 } else { 0.1 }) {
                self.observe(value);
            }
        }
    }

    fn observe(&mut self, value: Value) {
        let fitting = self.body.variables.iter().copied().filter(|variable| self.fits(value.sort, variable.sort));
        let Some(variable) = self.dice.pick_any(fitting).filter(|_| self.dice.chance(self.style.quietness)) else {
            return self.print(value.atom);
        };
        let mut kept = value.atom;
        if let Sort::Plain(typ @ (Type::INT | Type::NUM)) = variable.sort {
            let sum = self.define_as(typ, Op::Load, &[variable.slot.into()]);
            kept = self.define(Op::Add, &[sum, kept]);
        }
        self.append(Statement::Assign(variable.slot, kept));
    }

    /// `print` does not look inside a record, so this prints a record's fields.
    pub(super) fn print(&mut self, atom: Atom) {
        let typ = self.type_of(atom);
        let Some(shape) = typ.shape().filter(|_| typ.is_within(Type::RECORD)) else {
            self.define(Op::Print, &[atom]);
            return;
        };
        for field in self.module.symbols.shapes[shape].fields.clone() {
            let held = self.define(Op::Get, &[atom, field.into()]);
            self.print(held);
        }
    }
}
