//! Writes the groups of statements that real programs are full of, and that many passes look for.

use irtool_ir::{Atom, Expected, Op, Operand, Place, Role, Statement, Symbol, Type};

use super::Generator;

impl Generator<'_> {
    /// Reads a global, a field or a variable of an environment, and writes back a function of its value.
    fn update_memory(&mut self) -> Option<()> {
        let (read, write) = self.dice.pick(&[(Op::Load, Op::Store), (Op::Load, Op::Store), (Op::Get, Op::Set)]);
        let symbol = self.symbol(write, Type::ANY)?;
        let place = Place::named_by(symbol)?;
        let mut operands = vec![symbol.into()];
        if let (Op::Get, Place::Field(field)) = (read, place) {
            operands.insert(0, self.leaf(Type::record(self.module.symbols.fields[field].shape)));
        }
        let typ = self.module.symbols.cell(place).typ;
        let old = self.define_as(typ, read, &operands);
        operands.push(self.successor_of(old));
        self.define(write, &operands);
        Some(())
    }

    /// The same for a slot.
    fn update_variable(&mut self) -> Option<()> {
        let variable = *self.dice.pick_any(&self.body.variables)?;
        let typ = Some(self.type_of_sort(variable.sort)).filter(|&typ| typ != Type::RECORD)?;
        let old = self.define_as(typ, Op::Load, &[variable.slot.into()]);
        let mut new = self.successor_of(old);
        // If another variable takes the old value, a loop gets phis that read each other.
        let alike =
            self.body.variables.iter().filter(|other| other.sort == variable.sort && other.slot != variable.slot);
        if let Some(&other) = self.dice.pick_any(alike).filter(|_| self.dice.chance(0.6)) {
            if self.dice.chance(0.5) {
                new = self.define_as(typ, Op::Load, &[other.slot.into()]);
            }
            self.append(Statement::Assign(other.slot, old));
        }
        self.append(Statement::Assign(variable.slot, new));
        Some(())
    }

    pub(super) fn update(&mut self) {
        if self.dice.chance(0.3) || self.update_memory().is_none() {
            self.update_variable();
        }
    }

    /// A value of the same type that mostly depends on the old one.
    fn successor_of(&mut self, old: Atom) -> Atom {
        let typ = self.type_of(old);
        let arithmetic = self.dice.pick(&[Op::Add, Op::Add, Op::Sub, Op::Mul]);
        match typ {
            Type::BOOL => self.define(Op::Not, &[old]),
            Type::INT | Type::NUM => {
                let amount = self.leaf(typ);
                self.define(arithmetic, &[old, amount])
            }
            Type::STR => {
                let part = self.short_string();
                self.define(Op::Concat, &self.dice.pick(&[[old, part], [old, part], [part, old]]))
            }
            _ if Type::NUM.is_within(typ) => {
                let number = self.define(Op::ToNum, &[old, 0.0.into()]);
                let amount = self.leaf(Type::NUM);
                self.define(arithmetic, &[number, amount])
            }
            _ => self.leaf(typ),
        }
    }

    /// Reads and writes one field, or the first items of a list, through two values that may be the same object.
    pub(super) fn access_aliases(&mut self) -> Option<()> {
        let typ = self
            .dice
            .pick_any(self.style.types.iter().copied().filter(|typ| typ.is_within(Type::LIST.or(Type::RECORD))))?;
        let field = typ.shape().map(|shape| Symbol::Field(self.module.symbols.shapes[shape].fields[0]));
        let container = if field.is_some() { Operand::Holder } else { Operand::Of(Type::LIST) };
        let accesses =
            self.style.operations.iter().copied().filter(|op| op.info().operands.first() == Some(&container));
        let accesses: Vec<Op> =
            accesses.filter(|op| field.is_some() || !op.info().roles.contains(&Role::Name)).collect();

        let first = self.leaf(typ);
        let objects = [first, self.possible_alias(first)];
        for _ in 0..self.dice.between(3..=5) {
            let op = *self.dice.pick_any(&accesses)?;
            let mut operands = vec![self.dice.pick(&objects)];
            for (position, expected) in self.expected(op, field, Type::INT).into_iter().enumerate().skip(1) {
                operands.push(match expected {
                    Expected::Symbol(_) => field?.into(),
                    Expected::Value { .. } if op.role(position) == Role::Index => self.dice.pick(&[0, 0, 1]).into(),
                    Expected::Value { typ, .. } => self.constant(typ).map_or_else(|| self.leaf(typ), Atom::from),
                });
            }
            self.apply(op, &operands);
        }
        Some(())
    }

    /// The same object under another name, or else another object of its type.
    fn possible_alias(&mut self, object: Atom) -> Atom {
        let typ = self.type_of(object);
        let other = self.leaf(typ);
        match self.dice.below(3) {
            0 => other,
            1 => self.through_a_list(object),
            2 if self.dice.chance(0.4) => {
                let condition = self.condition();
                self.define_as(typ, Op::Select, &[object, other, condition])
            }
            _ => {
                let slot = self.body.function.add_slot("alias", typ);
                self.append(Statement::Assign(slot, other));
                let condition = self.condition();
                self.when(condition, |this| this.append(Statement::Assign(slot, object)));
                self.define_as(typ, Op::Load, &[slot.into()])
            }
        }
    }

    /// Arithmetic with small constants on a loop's counter, whose range an analysis can work out.
    pub(super) fn scale_counter(&mut self) -> Option<Atom> {
        let mut value = self.dice.pick_any(&self.body.loops)?.counter;
        let is_int = self.type_of(value).is_within(Type::INT);
        for _ in 0..self.dice.between(1..=3) {
            let op = self.dice.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Rem, Op::Rem, Op::Div]);
            let amount = self.dice.pick(&[1, 2, 2, 3, 4, 8, -1, -2_i64]);
            value = self.define(op, &[value, if is_int { amount.into() } else { (amount as f64).into() }]);
            if op == Op::Div && !is_int {
                value = self.define(Op::Floor, &[value]);
            }
        }
        if !is_int && self.dice.chance(0.4) {
            value = self.define(Op::ToInt, &[value]);
        }
        Some(self.offer(value))
    }
}
