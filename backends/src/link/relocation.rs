//! The relocations that Cranelift and LLVM use in code for this architecture, as its ELF specification defines them.
//!
//! Each is relative to the place that it patches, or to that place's page. Code is loaded at the start of a page, so
//! offsets serve as addresses.

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
use anyhow::{Result, bail, ensure};
use object::elf;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

fn ensure_reach(distance: i64, bits: u32) -> Result<()> {
    let reach = 1 << (bits - 1);
    ensure!((-reach..reach).contains(&distance), "the machine code is larger than the limit of {} MiB", reach >> 20);
    Ok(())
}

fn write_distance(field: &mut [u8], distance: i64) -> Result<()> {
    field[..4].copy_from_slice(&(distance as i32).to_le_bytes());
    ensure_reach(distance, 32)
}

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use super::*;

    /// The relocation for a whole address.
    pub const ADDRESS: u32 = elf::R_X86_64_64;
    /// Jumps to the address that follows it: `jmp [rip + 2]`, and `ud2` to fill.
    pub const STUB: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b];

    pub fn apply(kind: u32, field: &mut [u8], place: i64, target: i64) -> Result<()> {
        match kind {
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => write_distance(field, target - place),
            _ => bail!("the linker does not know the relocation {kind}"),
        }
    }
}

// It is compiled for tests everywhere, since few machines that run them have this architecture.
#[cfg(any(target_arch = "aarch64", test))]
#[cfg_attr(not(target_arch = "aarch64"), expect(dead_code))]
mod aarch64 {
    use super::*;

    /// The relocation for a whole address.
    pub const ADDRESS: u32 = elf::R_AARCH64_ABS64;
    /// Jumps to the address that follows it: `ldr x16, .+8` and `br x16`.
    pub const STUB: [u8; 8] = [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6];

    pub fn apply(kind: u32, field: &mut [u8], place: i64, target: i64) -> Result<()> {
        let page_offset = |scale: u32| ((target & 0xfff) >> scale) << 10;
        let operand = match kind {
            elf::R_AARCH64_PREL32 => return write_distance(field, target - place),
            elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
                ensure_reach(target - place, 28)?;
                ((target - place) >> 2) & 0x3ff_ffff
            }
            elf::R_AARCH64_ADR_PREL_PG_HI21 => {
                ensure_reach(target - place, 33)?;
                let pages = (target >> 12) - (place >> 12);
                (pages & 3) << 29 | ((pages >> 2) & 0x7_ffff) << 5
            }
            elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => page_offset(0),
            elf::R_AARCH64_LDST16_ABS_LO12_NC => page_offset(1),
            elf::R_AARCH64_LDST32_ABS_LO12_NC => page_offset(2),
            elf::R_AARCH64_LDST64_ABS_LO12_NC => page_offset(3),
            elf::R_AARCH64_LDST128_ABS_LO12_NC => page_offset(4),
            _ => bail!("the linker does not know the relocation {kind}"),
        };
        field.iter_mut().zip((operand as u32).to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
        Ok(())
    }

    /// The expected words are those that LLVM's linker writes.
    #[test]
    fn instructions_get_their_operands() {
        let cases = [
            (elf::R_AARCH64_CALL26, 0x9400_0000_u32, 0x1000, 0x0010, 0x97ff_fc04_u32),
            (elf::R_AARCH64_ADR_PREL_PG_HI21, 0x9000_0008, 0x1004, 0x2_4010, 0xf000_0108),
            (elf::R_AARCH64_ADD_ABS_LO12_NC, 0x9100_0108, 0x1008, 0x2_4010, 0x9100_4108),
            (elf::R_AARCH64_LDST64_ABS_LO12_NC, 0xfd40_0100, 0x100c, 0x2_4010, 0xfd40_0900),
        ];
        for (kind, instruction, place, target, expected) in cases {
            let mut field = instruction.to_le_bytes();
            apply(kind, &mut field, place, target).unwrap();
            assert_eq!(u32::from_le_bytes(field), expected, "relocation {kind}");
        }
    }
}
