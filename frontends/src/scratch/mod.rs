//! Scratch 3. `docs/scratch.md` says what it does, and `docs/architecture.md` how.
//!
//! `sb3` reads a file into a `project`, `lower` turns that into IR with a `manifest` as its host section, and `host`
//! runs it, with `render` for what takes pixels. `sb2` upgrades a Scratch 2 file for `sb3`. Each block is defined once,
//! as a [`Block`].

mod blocks;
mod host;
mod lower;
mod manifest;
mod outline;
mod project;
mod render;
mod sb2;
mod sb3;
mod search;
mod settings;
mod values;
mod wording;

use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
pub use blocks::{Block, Body, In, Reported, Waits};
use blocks::{STANDARD, Table};
pub use host::{Event, Player, Reading, Speech, Voice, World, declare_written};
pub use image::RgbaImage;
use irtool_ir::Module;
use irtool_runtime::{Extern, Machine, on_large_stack};
pub use lower::{Cares, Script, Tail};
use manifest::Manifest;
pub use project::Node;
pub use values::number;

use crate::{Frontend, Outline, RunOptions, RunReport, Source};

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

    /// For a machine that has been made from one of its modules. Of the options it takes the pace, the seed, the assets
    /// and `stored_settings`.
    pub fn player(&self, machine: Rc<Machine>, options: &RunOptions) -> Result<Player> {
        Player::new(self.table(), machine, options)
    }

    /// Says so if a run with these options will not follow the settings that TurboWarp has stored in a module's project.
    pub fn settings_warning(module: &Module, options: &RunOptions) -> Option<String> {
        host::stored_settings(module)?.warning(options.stored_settings)
    }
}

impl Frontend for Scratch {
    fn name(&self) -> &'static str {
        "scratch"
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
        let Ok(manifest) = host::manifest(module) else { return Vec::new() };
        let missing_assets = manifest.missing_assets();
        manifest.warnings.into_iter().chain(missing_assets).collect()
    }

    fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
        on_large_stack(|| Ok(outline::outline(&sb3::read(source, self.table())?, &host::manifest(module)?)))?
    }

    fn mend_host(&self, module: &mut Module) {
        edit_manifest(module, Manifest::keep_what_exists);
    }

    fn strip_host(&self, module: &mut Module) {
        edit_manifest(module, |manifest, _| manifest.strip());
    }

    fn tailor(&self, module: &mut Module, options: &RunOptions) {
        if !host::may_cut_off(module, options) {
            lower::remove_checkpoints(module);
        }
    }

    fn externs(&self) -> &[Extern] {
        &self.table().externs
    }

    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        host::run(self.table(), machine, options, output)
    }
}

fn edit_manifest(module: &mut Module, edit: fn(&mut Manifest, &Module)) {
    if let Ok(mut manifest) = host::manifest(module) {
        edit(&mut manifest, module);
        module.host.iter_mut().for_each(|host| host.text = manifest.to_text());
    }
}
