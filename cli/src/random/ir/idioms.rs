//! Writes the groups of statements that real programs are full of, and that many passes look for.

use irtool_ir::{Atom, Op, Place, Statement, Type};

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
        let new = self.successor_of(old);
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
