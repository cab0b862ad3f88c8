//! The primitives that a host has, in the order of its externs.

use std::any::Any;
use std::io::Write;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;
use indexmap::IndexMap;
use irtool_hosts::{RunOptions, RunReport, Runner};
use irtool_ir::HostSection;
use irtool_runtime::Machine;
use rustc_hash::FxBuildHasher;

use super::*;
use crate::world;

/// Scratch's own primitives and perhaps more. It is the [`Runner`] of the projects that have been compiled with them.
pub struct Primitives {
    by_opcode: IndexMap<&'static str, Primitive, FxBuildHasher>,
    externs: Vec<Extern>,
}

impl Primitives {
    pub fn standard() -> &'static Primitives {
        static STANDARD: LazyLock<Primitives> = LazyLock::new(|| Primitives::with([]));
        &STANDARD
    }

    /// With more primitives, each in place of any that has its opcode.
    pub fn with(more: impl IntoIterator<Item = Primitive>) -> Primitives {
        let core =
            [control::all, data::all, events::all, looks::all, motion::all, operators::all, sensing::all, sound::all];
        let extensions = [pen::all, music::all, unconnected::all];
        let all = core.into_iter().chain(extensions).flat_map(|all| all()).chain(more);
        let by_opcode: IndexMap<_, _, _> = all.map(|primitive| (primitive.opcode, primitive)).collect();
        Primitives { externs: by_opcode.values().map(Primitive::as_extern).collect(), by_opcode }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Primitive> {
        self.by_opcode.values()
    }

    pub fn extern_named(&self, name: &str) -> Option<&Extern> {
        Some(&self.externs[self.by_opcode.get_index_of(name)?])
    }

    #[inline]
    pub(crate) fn act(&self, index: usize, world: &mut World<'_>, arguments: &[Value]) -> Value {
        let primitive = &self.by_opcode[index];
        world.polls += u64::from(primitive.polls);
        match &primitive.behaviour {
            Behaviour::Host(action) | Behaviour::Edge(action) => action(world, arguments),
            Behaviour::Function(_) => unreachable!("the runtime itself calls an extern that has a body"),
        }
    }
}

impl Runner for Primitives {
    fn externs(&self) -> &[Extern] {
        &self.externs
    }

    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        world::run(self, machine, options, output)
    }

    /// The lean variant of a project cannot cut off a script that runs without screen refresh.
    fn allows_lean(&self, host: &HostSection, options: &RunOptions) -> bool {
        !world::may_cut_off(host, options)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }

    fn warning(&self, host: &HostSection, options: &RunOptions) -> Option<String> {
        world::stored_settings(host)?.warning(options.stored_settings)
    }
}
