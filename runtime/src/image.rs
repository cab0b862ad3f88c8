//! An image is all that running a module needs besides its code. It has no function bodies.

use irtool_ir::analysis::Cyclic;
use irtool_ir::{FuncId, HostSection, Module, Place, ShapeId, Symbols};
use serde::{Deserialize, Serialize};

use crate::memo::places_with_memos;

/// A module's declarations, initial values, texts and locations, and what analyses of its bodies tell the runtime.
#[derive(Serialize, Deserialize)]
pub struct Image {
    pub symbols: Symbols,
    pub host: Option<HostSection>,
    roots: Vec<FuncId>,
    main: Option<FuncId>,
    /// Whether a list may be part of a reference cycle.
    pub(crate) has_cyclic_lists: bool,
    pub(crate) cyclic_shapes: Vec<ShapeId>,
    pub(crate) places_with_memos: Vec<Place>,
}

impl Image {
    pub fn of(module: &Module) -> Image {
        let cyclic = Cyclic::of(module);
        Image {
            symbols: module.symbols.clone(),
            host: module.host.clone(),
            roots: module.roots(),
            main: module.main(),
            has_cyclic_lists: cyclic.lists,
            cyclic_shapes: cyclic.shapes.iter().collect(),
            places_with_memos: places_with_memos(module),
        }
    }

    /// The functions that can be called from outside, as [`Module::roots`] lists them.
    pub fn roots(&self) -> &[FuncId] {
        &self.roots
    }

    pub fn main(&self) -> Option<FuncId> {
        self.main
    }
}
