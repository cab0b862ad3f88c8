//! Disassembles a compiled function, and maps each instruction to its statement. Cranelift's own listing has no such map.

use anyhow::{Context as _, Result, anyhow, bail};
use capstone::arch::{BuildsCapstone, arm64, x86};
use capstone::{Capstone, Insn};
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::{Context, FinalizedRelocTarget};
use cranelift_entity::EntityRef;
use irtool_ir::StmtId;
use rustc_hash::FxHashMap;

use crate::Instruction;

/// `titles` names each function that it may call, by its number.
pub fn instructions(context: &Context, titles: &FxHashMap<u32, String>) -> Result<Vec<Instruction>> {
    let decoder = match std::env::consts::ARCH {
        "x86_64" => Capstone::new().x86().mode(x86::ArchMode::Mode64).build(),
        "aarch64" => Capstone::new().arm64().mode(arm64::ArchMode::Arm).build(),
        other => bail!("there is no disassembler for {other}"),
    };
    let mut decoder = decoder.map_err(|error| anyhow!("{error}"))?;
    // Constants may lie among the instructions.
    decoder.set_skipdata(true).map_err(|error| anyhow!("{error}"))?;

    let code = context.compiled_code().context("the function has not been compiled")?;
    let (sources, relocations) = (code.buffer.get_srclocs_sorted(), code.buffer.relocs());
    let source_at = |offset| {
        sources.get(sources.partition_point(|source| source.end <= offset)).filter(|source| source.start <= offset)
    };
    let describe = |found: &Insn<'_>| {
        let start = found.address() as u32;
        let source = source_at(start).filter(|source| !source.loc.is_default());
        let relocation = relocations.get(relocations.partition_point(|relocation| relocation.offset < start));
        let callee = match relocation.filter(|it| it.offset < start + found.len() as u32).map(|it| &it.target) {
            Some(&FinalizedRelocTarget::ExternalName(ExternalName::User(name))) => {
                format!("  ; {}", titles[&context.func.params.user_named_funcs()[name].index])
            }
            _ => String::new(),
        };
        let [mnemonic, operands] = [found.mnemonic(), found.op_str()].map(Option::unwrap_or_default);
        Instruction {
            text: format!("{start:4x}  {mnemonic} {operands}{callee}"),
            statement: source.map(|source| StmtId::new(source.loc.bits() as usize)),
        }
    };
    let (mut all, mut next, bytes) = (Vec::<Instruction>::new(), 0, code.code_buffer());
    while let Some(rest) = bytes.get(next as usize..).filter(|rest| !rest.is_empty()) {
        let decoded = decoder.disasm_count(rest, next.into(), 1).map_err(|error| anyhow!("{error}"))?;
        let Some(found) = decoded.first() else { break };
        all.push(describe(found));
        next += found.len() as u32;
        // A jump through a register is that of a `switch`, whose table fills the rest of its range.
        let is_indirect =
            matches!((found.mnemonic(), found.op_str()), (Some("jmp" | "br"), Some(to)) if to.starts_with(['r', 'x']));
        next = source_at(next).filter(|_| is_indirect).map_or(next, |source| source.end);
    }
    // Only constants follow the last instruction that has a source.
    all.truncate(all.iter().rposition(|last| last.statement.is_some()).map_or(all.len(), |last| last + 1));
    Ok(all)
}
