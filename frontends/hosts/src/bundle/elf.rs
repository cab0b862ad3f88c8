//! Rewrites a player's executable so that its program headers come last.
//!
//! The system maps an executable without checking its length, so one that has been cut off in its own code would die of
//! a signal. But the system does refuse an executable whose program headers it cannot read. With those at the end, the
//! player either starts whole, and can report a bundle that is cut off, or does not start at all.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use object::elf::{FileHeader64, PF_R, PT_LOAD, PT_PHDR, ProgramHeader64};
use object::read::elf::FileHeader as _;
use object::{LittleEndian, pod};

type FileHeader = FileHeader64<LittleEndian>;
type Segment = ProgramHeader64<LittleEndian>;

const LE: LittleEndian = LittleEndian;
/// The largest page that a system may use.
const PAGE: u64 = 64 << 10;

/// It also leaves out the symbols and the debug information, which are not loaded.
pub fn with_headers_last(player: &[u8]) -> Result<Vec<u8>> {
    let not_elf = "the player is not a 64-bit ELF executable";
    let mut header = *FileHeader::parse(player).context(not_elf)?;
    let mut segments = header.program_headers(LE, player).context(not_elf)?.to_vec();
    let is_load = |segment: &Segment| segment.p_type.get(LE) == PT_LOAD;
    let first = *segments.iter().find(|segment| is_load(segment)).context(not_elf)?;
    let last_index = segments.iter().rposition(is_load).context(not_elf)?;
    let last = segments[last_index];

    // Before Linux 5.18, the headers' address had to be their offset from the first segment.
    let base = first.p_vaddr.get(LE) - first.p_offset.get(LE);
    let loaded_bytes = last.p_offset.get(LE) + last.p_filesz.get(LE);
    let end_of_memory = last.p_vaddr.get(LE) + last.p_memsz.get(LE);
    let offset = loaded_bytes.max(end_of_memory - base).next_multiple_of(PAGE);
    let size = ((segments.len() + 1) * size_of::<Segment>()) as u64;
    let place = |segment: &mut Segment| {
        segment.p_offset.set(LE, offset);
        segment.p_vaddr.set(LE, base + offset);
        segment.p_paddr.set(LE, base + offset);
        segment.p_filesz.set(LE, size);
        segment.p_memsz.set(LE, size);
        segment.p_flags.set(LE, PF_R);
    };
    segments.insert(last_index + 1, first);
    place(&mut segments[last_index + 1]);
    segments.iter_mut().filter(|segment| segment.p_type.get(LE) == PT_PHDR).for_each(place);

    header.e_phoff.set(LE, offset);
    header.e_phnum.set(LE, segments.len() as u16);
    header.e_shoff.set(LE, 0);
    header.e_shnum.set(LE, 0);
    header.e_shstrndx.set(LE, 0);
    let mut file = player.get(..loaded_bytes as usize).context("the player is cut off")?.to_vec();
    file[..size_of::<FileHeader>()].copy_from_slice(pod::bytes_of(&header));
    file.resize(offset as usize, 0);
    file.extend(pod::bytes_of_slice(&segments));
    Ok(file)
}

fn header_of(file: &File) -> Option<FileHeader> {
    let mut bytes = [0; size_of::<FileHeader>()];
    file.read_exact_at(&mut bytes, 0).ok()?;
    FileHeader::parse(&bytes[..]).ok().copied()
}

/// Whether [`with_headers_last`] has written it.
pub fn has_headers_last(file: &File) -> bool {
    header_of(file).is_some_and(|header| header.e_shnum.get(LE) == 0 && header.e_phoff.get(LE) >= PAGE)
}

/// The offset after the program headers. None if this is not an ELF file.
pub fn end_of_headers(file: &File) -> Option<u64> {
    let header = header_of(file)?;
    header.e_phoff.get(LE).checked_add(u64::from(header.e_phnum.get(LE)) * size_of::<Segment>() as u64)
}
