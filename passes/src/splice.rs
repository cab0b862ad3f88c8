//! Copies one function's body into another.

use cranelift_entity::SecondaryMap;
use irtool_ir::{Atom, BlockId, Function, LocId, Position, SsaId, Statement, StmtId};

pub struct Spliced {
    /// The copy of the entry block. Nothing goes to it yet.
    pub entry: BlockId,
    /// The copies of the `return` statements, with their operands.
    pub returns: Vec<(StmtId, Atom)>,
}

/// Puts a copy of `source`, which has no slots, after the block `after`, with `arguments` for its parameters.
pub fn splice(
    target: &mut Function,
    after: BlockId,
    source: &Function,
    arguments: &[Atom],
    mut relocate: impl FnMut(Option<LocId>) -> Option<LocId>,
) -> Spliced {
    let mut values: SecondaryMap<SsaId, Atom> = SecondaryMap::with_default(Atom::UNIT);
    let mut blocks: SecondaryMap<BlockId, BlockId> = SecondaryMap::with_default(after);
    for (&param, &argument) in source.params().iter().zip(arguments) {
        values[param] = argument;
    }
    let mut previous = after;
    for block in source.blocks() {
        let copy = target.reserve_block(source.label(block).filter(|_| block != source.entry()));
        target.place_block(copy, Some(std::mem::replace(&mut previous, copy)));
        target.set_cold(copy, source.is_cold(block) || target.is_cold(after));
        blocks[block] = copy;
        for def in source.statements(block).filter_map(|id| source[id].as_def()) {
            let copy = target.reserve_value();
            source.name(def.id).inspect(|name| target.set_name(copy, name));
            values[def.id] = copy.into();
        }
    }

    let mut returns = Vec::new();
    for id in source.all_statements() {
        let mut statement = source[id].clone();
        statement.operands_mut().for_each(|atom| *atom = atom.as_value().map_or(*atom, |value| values[value]));
        statement.blocks_mut().for_each(|block| *block = blocks[*block]);
        if let Statement::Def(def) = &mut statement {
            def.id = values[def.id].as_value().expect("each definition has a copy");
        }
        let copy = target.insert(Position::End(blocks[source.block_of(id)]), statement);
        target.set_location(copy, relocate(source.location(id)));
        if let Statement::Return(value) = target[copy] {
            returns.push((copy, value));
        }
    }
    Spliced { entry: blocks[source.entry()], returns }
}
