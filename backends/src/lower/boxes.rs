//! Lowers NaN-boxing, unboxing, type tests on boxes, and reference counting.

use cranelift_entity::EntityRef;
use irtool_ir::{Atom, Const, Kinds, Op, Repr, ShapeId, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::value::layout::*;
use irtool_runtime::{Value, store};

use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, Unary, offset};

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn type_of(&self, atom: Atom) -> Type {
        self.scope.function.type_of(atom)
    }

    /// This knows more than the operand's type does, since no type tells a letter from a longer string.
    pub(super) fn may_be_on_heap(&self, atom: Atom) -> bool {
        let function = self.scope.function;
        match function.copy_source(atom) {
            Atom::Const(Const::Str(text)) => self.scope.symbols.texts()[text].len() > 1,
            source => {
                self.type_of(atom).overlaps(Type::HEAP) && !matches!(function.made_by(source), Some((Op::StrAt, _)))
            }
        }
    }

    /// An operand in the representation of its own type.
    pub(super) fn operand(&mut self, atom: Atom) -> E::Value {
        match atom {
            Atom::Value(value) if self.widths.of(value).is_some() => {
                self.number_in(atom, self.type_of(atom).repr().into())
            }
            Atom::Value(value) => self.values[value].expect("verified: a definition comes first"),
            Atom::Const(Const::Bool(truth)) => self.flag(truth),
            Atom::Const(Const::Int(integer)) => self.word(integer as u64),
            Atom::Const(Const::Num(bits)) => self.e.constant(Ty::Float, bits),
            Atom::Const(Const::Str(_)) => self.boxed_operand(atom),
            Atom::Const(Const::Unit) | Atom::Symbol(_) => self.zero(Repr::Unit),
        }
    }

    /// An operand in the representation of `wanted`.
    pub(super) fn operand_as(&mut self, atom: Atom, wanted: Type) -> E::Value {
        match (self.type_of(atom).repr(), wanted.repr()) {
            (_, Repr::Boxed) => self.boxed_operand(atom),
            (Repr::Boxed, _) => {
                let boxed = self.operand(atom);
                self.unbox(boxed, wanted)
            }
            (have, want) if have == want => self.operand(atom),
            // No value has both types, so this code never runs.
            (_, want) => self.zero(want),
        }
    }

    /// A box made here of a wide integer is new, and the caller's to release.
    pub(super) fn boxed_operand(&mut self, atom: Atom) -> E::Value {
        let symbols = self.scope.symbols;
        match atom {
            Atom::Const(Const::Str(text)) if symbols.texts()[text].len() > 1 => {
                self.e.load(Ty::Word, Region::Constant, self.store, offset(store::text_word(symbols, text)))
            }
            Atom::Const(constant) if constant.typ() != Type::WIDE => {
                self.word(Value::of_const(constant, symbols).bits())
            }
            _ => {
                let value = self.operand(atom);
                self.boxed(value, self.type_of(atom))
            }
        }
    }

    pub(super) fn boxed(&mut self, value: E::Value, typ: Type) -> E::Value {
        match typ.repr() {
            Repr::Boxed => value,
            Repr::Unit => self.word(UNIT),
            Repr::Num => {
                let double = self.without_payload(value, typ);
                self.e.unary(Unary::FloatToBits, double)
            }
            Repr::Bool => {
                let bit = self.e.unary(Unary::FlagToWord, value);
                self.with_word(Binary::Or, bit, FALSE)
            }
            Repr::Int => self.box_int(value, typ, |this| this.helper(Helper::BoxInt, &[value])),
        }
    }

    pub(super) fn box_int(
        &mut self,
        integer: E::Value,
        typ: Type,
        wide: impl FnOnce(&mut Self) -> E::Value,
    ) -> E::Value {
        let small = |this: &mut Self| {
            let payload = this.with_word(Binary::And, integer, PAYLOAD);
            this.with_word(Binary::Or, payload, SMALL)
        };
        if typ == Type::SMALL {
            return small(self);
        }
        let fits = self.fits_box(integer);
        self.choose((fits, Ty::Word), small, wide)
    }

    /// Opens a box that is known to hold a `typ`. Its reference stays with the box.
    pub(super) fn unbox(&mut self, boxed: E::Value, typ: Type) -> E::Value {
        match typ.repr() {
            Repr::Boxed => boxed,
            Repr::Unit => self.zero(Repr::Unit),
            Repr::Num => self.e.unary(Unary::BitsToFloat, boxed),
            Repr::Bool => self.compare_word(Comparison::Eq, boxed, TRUE),
            Repr::Int if typ == Type::SMALL => self.sign_extend(boxed),
            Repr::Int => {
                let is_small = self.compare_word(Comparison::Below, boxed, TEXT);
                self.choose(
                    (is_small, Ty::Word),
                    |this| this.sign_extend(boxed),
                    |this| this.load_from(boxed, WIDE_VALUE),
                )
            }
        }
    }

    fn sign_extend(&mut self, word: E::Value) -> E::Value {
        let raised = self.with_word(Binary::ShiftLeft, word, (64 - TAG_SHIFT).into());
        self.with_word(Binary::ShiftRightSigned, raised, (64 - TAG_SHIFT).into())
    }

    fn fits_box(&mut self, integer: E::Value) -> E::Value {
        let narrowed = self.sign_extend(integer);
        self.e.compare(Comparison::Eq, narrowed, integer)
    }

    pub(super) fn address(&mut self, boxed: E::Value) -> E::Value {
        self.with_word(Binary::And, boxed, PAYLOAD)
    }

    /// A word of the object in a box.
    pub(super) fn load_from(&mut self, boxed: E::Value, offset: i32) -> E::Value {
        let object = self.address(boxed);
        self.e.load(Ty::Word, Region::Runtime, object, offset)
    }

    /// Whether the box's tag is one of those from `first` to `last`.
    pub(super) fn has_tag(&mut self, boxed: E::Value, first: u64, last: u64) -> E::Value {
        let tag = self.with_word(Binary::ShiftRight, boxed, TAG_SHIFT.into());
        if last == RECORD {
            return self.compare_word(Comparison::Ge, tag, first >> TAG_SHIFT);
        }
        let distance = self.with_word(Binary::Sub, tag, first >> TAG_SHIFT);
        self.compare_word(Comparison::Below, distance, ((last - first) >> TAG_SHIFT) + 1)
    }

    pub(super) fn is(&mut self, atom: Atom, wanted: Type) -> E::Value {
        let have = self.type_of(atom);
        let possible = have.meet(wanted);
        if possible.is_never() || possible == have {
            return self.flag(!possible.is_never());
        }
        if have.repr() == Repr::Int {
            let integer = self.operand(atom);
            let fits = self.fits_box(integer);
            return if possible == Type::SMALL { fits } else { self.e.unary(Unary::Not, fits) };
        }
        let boxed = self.boxed_operand(atom);
        let number = if have.repr() == Repr::Num { self.operand(atom) } else { self.unbox(boxed, Type::NUM) };
        let mut tests: Vec<E::Value> =
            self.is_number(boxed, number, have, possible.meet(Type::NUM)).into_iter().collect();
        let mut kinds = possible.kinds() - Type::NUM.kinds();
        if Type::STR.is_within(possible) {
            kinds -= Type::STR.kinds();
            tests.push(self.has_tag(boxed, EMPTY, TEXT));
        }
        for kind in kinds {
            tests.push(match (kind, possible.shape()) {
                (Kinds::UNIT, _) => self.compare_word(Comparison::Eq, boxed, UNIT),
                (Kinds::FALSE, _) => self.compare_word(Comparison::Eq, boxed, FALSE),
                (Kinds::TRUE, _) => self.compare_word(Comparison::Eq, boxed, TRUE),
                (Kinds::SMALL, _) => self.has_tag(boxed, SMALL, SMALL),
                (Kinds::WIDE, _) => self.has_tag(boxed, WIDE, WIDE),
                (Kinds::EMPTY, _) => self.compare_word(Comparison::Eq, boxed, EMPTY),
                (Kinds::TEXT, _) => {
                    let distance = self.with_word(Binary::Sub, boxed, LETTER);
                    self.compare_word(Comparison::Below, distance, LIST - LETTER)
                }
                (Kinds::LIST, _) => self.has_tag(boxed, LIST, LIST),
                (_, shape) if shape.is_none() || shape == have.shape() => self.has_tag(boxed, RECORD, RECORD),
                (_, shape) => {
                    let found = self.shape_of(boxed, have);
                    self.compare_word(Comparison::Eq, found, shape.map_or(0, ShapeId::index) as u64)
                }
            });
        }
        tests.into_iter().reduce(|a, b| self.e.binary(Binary::Or, a, b)).expect("some kind is possible")
    }

    /// The index of a record's shape. For any other value it reads a word of the store that is no such index. That needs
    /// no branch, so a chain of tests on one value can share one load.
    fn shape_of(&mut self, boxed: E::Value, typ: Type) -> E::Value {
        let mut object = self.address(boxed);
        if !typ.is_within(Type::RECORD) {
            let is_record = self.has_tag(boxed, RECORD, RECORD);
            let stand_in = self.with_word(Binary::Add, self.store, (offset(store::ADDRESS_BITS) - RECORD_SHAPE) as u64);
            object = self.e.select(is_record, object, stand_in);
        }
        self.e.load(Ty::Word, Region::Runtime, object, RECORD_SHAPE)
    }

    /// Every other box reads as NaN, so only a test that accepts NaN has to look at the tag.
    fn is_number(&mut self, boxed: E::Value, number: E::Value, have: Type, wanted: Type) -> Option<E::Value> {
        // In the order of their bits, each group of kinds begins at the first number and ends before the second.
        let (infinity, sign) = (f64::INFINITY.to_bits(), 1 << 63);
        let ranges = [
            (Type::NUM, 0, UNIT),
            (Type::UNSIGNED, 0, infinity),
            (Type::UNSIGNED.or(Type::PLUS_INF), 0, infinity + 1),
            (Type::PLUS_INF, infinity, infinity + 1),
            (Type::NEGATIVE.or(Type::MINUS), sign, sign + infinity),
            (Type::MINUS_INF, sign + infinity, sign + infinity + 1),
        ];
        let will_do = |tested: Type| have.meet(tested) == wanted;
        Some(if wanted.is_never() {
            return None;
        } else if will_do(Type::ORDERED) && !(will_do(Type::NUM) && have.repr() == Repr::Boxed) {
            self.e.compare(Comparison::Ordered, number, number)
        } else if let Some((_, first, end)) = ranges.into_iter().find(|range| will_do(range.0)) {
            let distance = self.with_word(Binary::Sub, boxed, first);
            self.compare_word(Comparison::Below, distance, end - first)
        } else if will_do(Type::FINITE) {
            let (size, infinity) = (self.e.unary(Unary::Abs, number), self.float(f64::INFINITY));
            self.e.compare(Comparison::Lt, size, infinity)
        } else if let Some(whole) = [Type::NATURAL, Type::WHOLE].into_iter().find(|&whole| will_do(whole)) {
            self.is_whole(boxed, number, whole)
        } else {
            self.is_number_by_parts(boxed, number, wanted)?
        })
    }

    /// Each kind is a group that has a test, less another.
    fn is_number_by_parts(&mut self, boxed: E::Value, number: E::Value, wanted: Type) -> Option<E::Value> {
        let parts = [
            (Type::NATURAL, Type::NEVER),
            (Type::WHOLE, Type::NATURAL),
            (Type::UNSIGNED, Type::NATURAL),
            (Type::NEGATIVE.or(Type::MINUS), Type::WHOLE),
            (Type::PLUS_INF, Type::NEVER),
            (Type::MINUS_INF, Type::NEVER),
            (Type::NUM, Type::ORDERED),
        ];
        let mut tests = Vec::new();
        for (group, less) in parts.into_iter().filter(|(group, less)| group.without(*less).is_within(wanted)) {
            let within = self.is_number(boxed, number, Type::ANY, group)?;
            let left_in =
                self.is_number(boxed, number, Type::ANY, less).map(|left_out| self.e.unary(Unary::Not, left_out));
            tests.push(left_in.map_or(within, |left_in| self.e.binary(Binary::And, within, left_in)));
        }
        tests.into_iter().reduce(|a, b| self.e.binary(Binary::Or, a, b))
    }

    pub(super) fn same(&mut self, left: Atom, right: Atom) -> E::Value {
        let (a, b) = (self.boxed_operand(left), self.boxed_operand(right));
        // A value that needs no heap has only one box.
        let may_be_equal_objects = self.may_be_on_heap(left) && self.may_be_on_heap(right);
        let common = if may_be_equal_objects { self.type_of(left).meet(self.type_of(right)) } else { Type::NEVER };
        let mut same = self.e.compare(Comparison::Eq, a, b);
        if [left, right].iter().all(|&atom| self.type_of(atom).overlaps(Type::NUM)) {
            let (x, y) = (self.unbox(a, Type::NUM), self.unbox(b, Type::NUM));
            let (is_double, equal) =
                (self.compare_word(Comparison::Below, a, UNIT), self.e.compare(Comparison::Eq, x, y));
            same = self.e.select(is_double, equal, same);
        }
        // Strings on the heap and wide integers may be equal in different objects.
        for (_, tag) in [(Type::TEXT, TEXT), (Type::WIDE, WIDE)].into_iter().filter(|&(kind, _)| common.overlaps(kind))
        {
            same = self.same_contents([a, b], tag, same);
        }
        self.drop_temporary(left, a);
        self.drop_temporary(right, b);
        same
    }

    /// Compares the contents of two different objects that both have this tag. For other values it returns `same`.
    fn same_contents(&mut self, boxes: [E::Value; 2], tag: u64, same: E::Value) -> E::Value {
        let (settled, slow) = (self.block(&[], false), self.block(&[], true));
        let join = self.block(&[Ty::Flag], false);
        let differs = self.e.unary(Unary::Not, same);
        self.require(differs, settled);
        for boxed in boxes {
            let has_tag = self.has_tag(boxed, tag, tag);
            self.require(has_tag, settled);
        }
        if tag == TEXT && self.is_hot {
            // A key is 0 until it is known, and negative unless it holds the whole string.
            let [first, second] = boxes.map(|boxed| self.load_from(boxed, TEXT_STR_KEY));
            for key in [first, second] {
                let is_known = self.compare_word(Comparison::Ne, key, 0);
                self.require(is_known, slow);
            }
            let are_alike = self.e.compare(Comparison::Eq, first, second);
            self.require(are_alike, settled);
            let is_whole = self.compare_word(Comparison::Gt, first, 0);
            self.e.branch(is_whole, (join, &[is_whole]), (slow, &[]));
        } else {
            self.e.jump((slow, &[]));
        }
        self.arm(settled, false, join, |_| Some(same));
        self.arm(slow, true, join, |this| {
            let boxed = this.helper(Helper::Same, &boxes);
            Some(this.unbox(boxed, Type::BOOL))
        });
        self.e.enter(join)[0]
    }

    /// Adds to the count of the object in a box of type `typ`, if there is one, and frees it at zero.
    pub(super) fn count(&mut self, boxed: E::Value, typ: Type, change: i64) {
        let is_reference = typ.is_within(Type::UNIT.or(Type::STR).or(Type::LIST).or(Type::RECORD));
        self.count_expecting(boxed, typ, change, is_reference);
    }

    /// Unless a reference is expected, a value on the heap counts as rare.
    pub(super) fn count_expecting(&mut self, boxed: E::Value, typ: Type, change: i64, is_reference: bool) {
        let adjust = |this: &mut Self| {
            if change < 0 && !this.is_hot {
                this.helper(Helper::Release, &[boxed]);
                return;
            }
            let object = this.address(boxed);
            let old = this.e.load(Ty::Word, Region::Runtime, object, COUNT);
            let new = this.with_word(Binary::Add, old, change as u64);
            this.e.store(Region::Runtime, new, object, COUNT);
            if change < 0 {
                let is_dead = this.compare_word(Comparison::Eq, new, 0);
                // A call on a warm path would make the code around it spill its registers.
                this.when(is_dead, true, |this| _ = this.helper(Helper::Free, &[boxed]));
            }
        };
        if typ.overlaps(Type::HEAP) {
            if typ.is_within(Type::LIST.join(Type::RECORD)) {
                return adjust(self);
            }
            let is_object = self.has_tag(boxed, TEXT, RECORD);
            self.when(is_object, !is_reference, adjust);
        }
    }

    /// Releases what [`Lowering::boxed_operand`] may have made for an operand that was only lent.
    pub(super) fn drop_temporary(&mut self, atom: Atom, boxed: E::Value) {
        if self.type_of(atom).repr() == Repr::Int {
            self.count(boxed, self.type_of(atom), -1);
        }
    }
}
