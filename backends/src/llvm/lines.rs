//! Maps machine instructions to statements. Each statement is given a line number in LLVM's debug information, and the
//! assembly listing then carries those numbers in `.loc` directives.

use cranelift_entity::EntityRef;
use inkwell::context::Context;
use inkwell::debug_info::{
    AsDIScope, DICompileUnit, DIFlags, DIFlagsConstants, DILocation, DWARFEmissionKind, DWARFSourceLanguage,
    DebugInfoBuilder, debug_metadata_version,
};
use inkwell::module::{FlagBehavior, Module};
use inkwell::values::FunctionValue;
use irtool_ir::{FuncId, StmtId};
use rustc_hash::FxHashMap;

use crate::Instruction;

/// Dropping it finishes the debug information.
pub struct Lines<'c> {
    context: &'c Context,
    builder: DebugInfoBuilder<'c>,
    unit: DICompileUnit<'c>,
}

impl<'c> Lines<'c> {
    pub fn new(context: &'c Context, native: &Module<'c>) -> Lines<'c> {
        let version = context.i32_type().const_int(debug_metadata_version().into(), false);
        native.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
        let (builder, unit) = native
            .create_debug_info_builder(true, language, "ir", "", "", true, "", 0, "", kind, 0, false, false, "", "");
        Lines { context, builder, unit }
    }

    /// Line 0 is for code that comes from no statement.
    pub fn of(&self, function: FunctionValue<'c>, statement: Option<StmtId>) -> DILocation<'c> {
        let scope = function.get_subprogram().unwrap_or_else(|| {
            let (file, outer) = (self.unit.get_file(), self.unit.as_debug_info_scope());
            let typ = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
            let scope =
                self.builder.create_function(outer, "f", None, file, 0, typ, true, true, 0, DIFlags::ZERO, true);
            function.set_subprogram(scope);
            scope
        });
        let line = statement.map_or(0, |id| id.index() as u32 + 1);
        self.builder.create_debug_location(self.context, line, 0, scope.as_debug_info_scope(), None)
    }
}

/// Cuts assembly into the functions with these symbols, and leaves out its directives.
pub fn functions(assembly: &str, symbols: &FxHashMap<String, FuncId>) -> Vec<(FuncId, Vec<Instruction>)> {
    let (mut lines, mut functions) = (assembly.lines(), Vec::new());
    while let Some(&id) = lines.find_map(|line| symbols.get(line.strip_suffix(':')?)) {
        let (mut code, mut statement) = (Vec::new(), None);
        for line in lines.by_ref().take_while(|line| !line.starts_with(".Lfunc_end")) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [".loc", _, number, ..] => {
                    statement = number.parse().ok().and_then(|number: usize| number.checked_sub(1))
                }
                [label] if label.starts_with(".LBB") => code.push(Instruction { text: label.into(), statement: None }),
                [first, ..] if first.starts_with('.') => {}
                ref words => code.push(Instruction {
                    text: format!("  {}", words.join(" ")),
                    statement: statement.map(StmtId::new),
                }),
            }
        }
        functions.push((id, code));
    }
    functions
}
