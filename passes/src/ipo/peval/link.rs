//! Joins the drafts of the versions into one function.

use cranelift_entity::EntityRef;
use irtool_ir::analysis::Analyses;
use irtool_ir::{Atom, BlockId, Function, LocId, Position, Rhs, SSADef, SsaId, Statement, Type};
use rustc_hash::FxHashMap;

use super::code::{Pen, Site};
use super::evaluator::Evaluator;
use super::report::Escape;
use super::versions::Exit;
use crate::utils::{CloneMap, Simplifier, inlined_at, tidy};

/// The drafts that the entry reaches, and the phis of each.
pub struct Linked {
    pub blocks: Vec<BlockId>,
    phis: FxHashMap<BlockId, Vec<SSADef>>,
    pub size: usize,
}

impl Linked {
    /// Whether the draft is that of a version which some path goes on in.
    pub fn has_version(&self, block: BlockId) -> bool {
        self.phis.contains_key(&block)
    }
}

impl Evaluator<'_> {
    /// Ends each way out of a version with what it must build, and a jump.
    pub fn link(&mut self) -> Linked {
        let entry = self.versions[0].block.expect("every version has been walked");
        let mut linked = Linked { blocks: vec![entry], phis: FxHashMap::default(), size: 0 };
        let mut pending = vec![0];
        while let Some(id) = pending.pop() {
            for Exit { from, mut state, to } in std::mem::take(&mut self.versions[id].exits) {
                let version = &self.versions[to];
                let (target, inputs) = (version.block.expect("as above"), version.pattern.inputs(&state, &self.code));
                let phis = linked.phis.entry(target).or_insert_with(|| {
                    pending.push(to);
                    let phi = |id: SsaId| SSADef { id, typ: self.code.type_of(id.into()), rhs: Rhs::Phi(Vec::new()) };
                    inputs.iter().map(|input| phi(input.0)).collect()
                });
                let mut pen = Pen { code: &mut self.code, block: from, site: version.site };
                for (phi, (_, known)) in phis.iter_mut().zip(inputs) {
                    if let Rhs::Phi(arriving) = &mut phi.rhs {
                        arriving.push((from, state.heap.build(known, Escape::Merged, &mut pen, self.symbols)));
                    }
                }
                pen.write(Statement::Jump(target));
            }
        }
        let (mut seen, mut next) = (cranelift_entity::EntitySet::new(), 0);
        while let Some(draft) = linked.blocks.get(next).map(|&block| &self.code.blocks[block]) {
            let targets = draft.statements.last().map_or(&[][..], |last| last.0.targets());
            linked.blocks.extend(targets.iter().filter(|&&target| seen.insert(target)));
            (linked.size, next) = (linked.size + draft.statements.len() - usize::from(targets.len() == 1), next + 1);
        }
        linked
    }

    pub fn finish(&mut self, mut linked: Linked, mut function: Function, analyses: &mut Analyses) -> Function {
        let mut clones = CloneMap::default();
        clones.blocks.insert(linked.blocks[0], function.entry());
        for &block in &linked.blocks[1..] {
            let Site { call, id } = self.code.blocks[block].start;
            let (source, copy) = (self.body(call), function.add_block_at_end());
            source
                .label(source.block_of(id))
                .filter(|&label| label != "entry")
                .inspect(|label| function.set_label(copy, label));
            function.set_cold(copy, self.stack(Site { call, id }).any(|site| self.is_cold(site)));
            clones.blocks.insert(block, copy);
        }
        clones.values.extend((0..).map(SsaId::new).zip(function.params().iter().map(|&param| param.into())));
        let names = self.names_of_phis();
        let mut statements = Vec::new();
        for &block in &linked.blocks {
            let start = self.code.blocks[block].start;
            let phis =
                linked.phis.remove(&block).unwrap_or_default().into_iter().map(|phi| (Statement::Def(phi), start));
            for (statement, site) in phis.chain(std::mem::take(&mut self.code.blocks[block].statements)) {
                if let Some(def) = statement.as_def() {
                    let name = names.get(&def.id).cloned().or_else(|| self.name_of(def, site));
                    clones.add_value(&mut function, def.id, name.as_deref());
                }
                statements.push((block, statement, site));
            }
        }
        let mut locations = FxHashMap::default();
        for (block, statement, site) in statements {
            let id = function.insert(Position::End(clones.block(block)), clones.remap(statement));
            function.set_location(id, self.locate(site, &mut locations));
        }
        Simplifier::new(self.externs)
            .run(&mut function, self.symbols, |_, _| {})
            .expect("the built-in rules are right");
        tidy(&mut function, analyses);
        let order = analyses.get::<irtool_ir::analysis::Cfg>(&function).order().to_vec();
        function.lay_out(&order);
        function
    }

    fn is_cold(&self, Site { call, id }: Site) -> bool {
        self.body(call).is_cold(self.body(call).block_of(id))
    }

    /// A phi is named after its variable or field.
    fn names_of_phis(&self) -> FxHashMap<SsaId, String> {
        let mut names = FxHashMap::default();
        for version in &self.versions[1..] {
            let live = self.meetings[&version.site].live.iter().map(|live| self.bodies[live.function].name(live.value));
            let fields = version.pattern.heap.objects().flat_map(|object| {
                let name = |field| self.symbols.fields[field].cell.name.rsplit('.').next();
                (0..object.items.len()).map(move |index| object.field(index, self.symbols).map_or(Some("item"), name))
            });
            for (name, known) in live.chain(fields).zip(version.pattern.cells()) {
                names.extend(known.as_atom().and_then(Atom::as_value).zip(name.map(str::to_owned)));
            }
        }
        names
    }

    fn name_of(&self, def: &SSADef, site: Site) -> Option<String> {
        let source = self.body(site.call);
        let (original, is_itself) = (source[site.id].as_def()?, |op| matches!(def.rhs, Rhs::Op(own, _) if own == op));
        source
            .name(original.id)
            .filter(|_| def.typ != Type::UNIT && source[site.id].as_op().is_some_and(|own| is_itself(own.0)))
            .map(str::to_owned)
    }

    /// A statement's location, as inlining would leave it.
    fn locate(&mut self, site: Site, known: &mut FxHashMap<(usize, Option<LocId>), Option<LocId>>) -> Option<LocId> {
        let (own, call) = (self.body(site.call).location(site.id), &self.calls[site.call]);
        let (Some(caller), is_primitive) = (call.site, self.symbols.funcs[call.function].inline) else { return own };
        if let Some(&location) = known.get(&(site.call, own)) {
            return location;
        }
        let outer = self.locate(caller, known);
        let location = own.filter(|_| !is_primitive).map_or(outer, |own| inlined_at(self.symbols, own, outer));
        known.insert((site.call, own), location);
        location
    }
}
