//! Scratch 3. `docs/scratch.md` says what it does, and `docs/architecture.md` how.
//!
//! `sb3` reads a file into a `project`, and `lower` turns that into IR with a [`Manifest`] as its host section. `sb2`
//! upgrades a Scratch 2 file for `sb3`. The crate `irtool-scratch-host` runs the result. Each block is defined once, as a
//! [`Block`] here or as a [`Primitive`] there.

mod blocks;
mod lower;
mod outline;
mod project;
mod sb2;
mod sb3;
mod wording;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
pub use blocks::{Block, Body};
use blocks::{STANDARD, Table};
use irtool_ir::Module;
use irtool_runtime::{Machine, on_large_stack};
use irtool_scratch_host::assets::{self, Archive};
use irtool_scratch_host::manifest::Manifest;
pub use irtool_scratch_host::values::number;
pub use irtool_scratch_host::{
    Cares, Event, In, Input, Mixer, Painter, Player, Primitive, Reading, Reported, RgbaImage, Scene, Speech, Voice,
    Waits, World, declare_written, overlay,
};
pub use lower::{Script, Tail};
pub use project::Node;

use crate::{Frontend, Outline, RunOptions, Runner, Source};

/// The front end, with Scratch's own blocks and perhaps more.
pub struct Scratch(Option<&'static Table>);

impl Scratch {
    pub const STANDARD: Scratch = Scratch(None);

    /// With more blocks, each in place of any that has its opcode. Make it once: it lasts as long as the process.
    pub fn with_blocks(blocks: impl IntoIterator<Item = Block>) -> &'static Scratch {
        Box::leak(Box::new(Scratch(Some(Box::leak(Box::new(Table::with(blocks)))))))
    }

    fn table(&self) -> &'static Table {
        self.0.unwrap_or_else(|| &STANDARD)
    }

    /// Of every block but the menus.
    pub fn opcodes(&self) -> impl Iterator<Item = &'static str> {
        self.table().opcodes()
    }

    /// For a machine that has been made from one of its modules.
    pub fn player(&self, machine: Rc<Machine>, options: &RunOptions) -> Result<Player> {
        Player::new(&self.table().primitives, machine, options)
    }

    /// The name of a costume of a module's project whose picture is not among the assets.
    pub fn lacking_costume(module: &Module, assets: Option<&Source>) -> Result<Option<String>> {
        let Some(host) = module.host.as_ref().filter(|host| host.name == irtool_scratch_host::HOST) else {
            return Ok(None);
        };
        let archive = assets.map(open_assets).transpose()?;
        Ok(assets::lacking_costume(&Manifest::of(Some(host))?, archive).map(String::from))
    }

    /// Says so if a run with these options will not follow the settings that TurboWarp has stored in a module's project.
    pub fn settings_warning(module: &Module, options: &RunOptions) -> Option<String> {
        let host = module.host.as_ref().filter(|host| host.name == irtool_scratch_host::HOST)?;
        Scratch::STANDARD.runner().warning(host, options)
    }
}

fn open_assets(source: &Source) -> Result<Archive> {
    Archive::open(source).with_context(|| format!("cannot take pictures from {}", source.name))
}

impl Frontend for Scratch {
    fn name(&self) -> &'static str {
        irtool_scratch_host::HOST
    }

    /// All but the first two only so that they can be refused by name.
    fn extensions(&self) -> &'static [&'static str] {
        &["sb3", "sb2", "sb", "sprite3", "sprite2", "sprite"]
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        sb3::recognises(bytes)
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        // Blocks are nested as deeply as `sb3::MAX_NESTING`, and are walked by recursion.
        on_large_stack(|| lower::lower(&sb3::read(source, self.table())?, self.name()))?
    }

    fn dependencies(&self, source: &Source) -> Vec<PathBuf> {
        sb3::loose_assets(source)
    }

    fn warnings(&self, module: &Module) -> Vec<String> {
        let Ok(manifest) = Manifest::of(module.host.as_ref()) else { return Vec::new() };
        let missing_assets = manifest.missing_assets();
        manifest.warnings.into_iter().chain(missing_assets).collect()
    }

    fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
        on_large_stack(|| {
            Ok(outline::outline(&sb3::read(source, self.table())?, &Manifest::of(module.host.as_ref())?))
        })?
    }

    fn mend_host(&self, module: &mut Module) {
        edit_manifest(module, Manifest::keep_what_exists);
    }

    fn strip_host(&self, module: &mut Module) {
        edit_manifest(module, |manifest, _| manifest.strip());
    }

    fn make_lean(&self, module: &mut Module) -> bool {
        lower::remove_checkpoints(module)
    }

    fn pack_assets(&self, module: &Module, source: &Source) -> Result<Option<Vec<u8>>> {
        assets::pack(&Manifest::of(module.host.as_ref())?, &mut open_assets(source)?).map(Some)
    }

    /// It has only Scratch's own blocks.
    fn player(&self) -> Option<&'static str> {
        self.0.is_none().then_some("irtool-scratch-player")
    }

    fn runner(&self) -> &'static dyn Runner {
        &self.table().primitives
    }
}

fn edit_manifest(module: &mut Module, edit: fn(&mut Manifest, &Module)) {
    if let Ok(mut manifest) = Manifest::of(module.host.as_ref()) {
        edit(&mut manifest, module);
        module.host.iter_mut().for_each(|host| host.text = manifest.to_text());
    }
}
