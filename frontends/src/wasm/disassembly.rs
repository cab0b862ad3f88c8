//! The text form of a valid binary, which has one instruction on each line.
//!
//! Lowering needs only the number of each instruction's line, and takes that from a run of the printer that formats
//! nothing.

use std::{fmt, io};

use anyhow::Result;
use wasmparser::{BinaryReader, Parser, Payload};

const CUSTOM_SECTION: u8 = 0;
const LABEL_NAMES: u8 = 3;

pub fn text(bytes: &[u8]) -> Result<Vec<String>> {
    let mut listing = Listing { text: Some(Vec::new()), ..Listing::default() };
    wasmprinter::Config::new().print(&printable(bytes)?, &mut listing)?;
    Ok(listing.text.unwrap_or_default())
}

/// The offset and the number of each line that has an offset, in the order of the offsets.
pub fn line_starts(bytes: &[u8]) -> Result<Vec<(u64, u32)>> {
    let mut listing = Listing::default();
    wasmprinter::Config::new().print(&printable(bytes)?, &mut listing)?;
    listing.starts.sort_by_key(|&(offset, _)| offset);
    Ok(listing.starts)
}

/// A copy with the same offsets, in which the printer knows no custom section but one of names without labels.
///
/// The printer would fail on some damaged custom sections, which do not make a module invalid. And for each branch to a
/// named label, it would search all the labels in between.
fn printable(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = bytes.to_vec();
    let mut names = b"\x04name".to_vec();
    for payload in Parser::new(0).parse_all(bytes) {
        let Payload::CustomSection(section) = payload? else { continue };
        let end_of_name = section.data_offset() as usize;
        copy[end_of_name - section.name().len()..end_of_name].fill(b'_');
        if section.name() == "name" {
            names.extend(subsections(section.data()).filter(|subsection| subsection[0] != LABEL_NAMES).flatten());
        }
    }
    copy.push(CUSTOM_SECTION);
    leb128::write::unsigned(&mut copy, names.len() as u64)?;
    copy.extend(names);
    Ok(copy)
}

/// The whole subsections of a name section, each with its id and size.
fn subsections(section: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = BinaryReader::new(section, 0);
    std::iter::from_fn(move || {
        let start = reader.current_position();
        reader.read_u8().and_then(|_| reader.read_reader()).ok()?;
        Some(&section[start..reader.current_position()])
    })
}

#[derive(Default)]
struct Listing {
    count: u32,
    starts: Vec<(u64, u32)>,
    /// None if the lines are only to be counted.
    text: Option<Vec<String>>,
}

impl wasmprinter::Print for Listing {
    fn write_str(&mut self, part: &str) -> io::Result<()> {
        self.write_fmt(format_args!("{part}"))
    }

    fn write_fmt(&mut self, part: fmt::Arguments<'_>) -> io::Result<()> {
        let Some(line) = self.text.as_mut().and_then(|lines| lines.last_mut()) else { return Ok(()) };
        fmt::write(line, part).map_err(io::Error::other)
    }

    fn newline(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn start_line(&mut self, offset: Option<u64>) {
        self.count += 1;
        self.starts.extend(offset.map(|offset| (offset, self.count)));
        if let Some(lines) = &mut self.text {
            lines.push(String::new());
        }
    }

    /// Leaves out custom sections, such as debugging information, which may be far longer than the code.
    fn print_custom_section(&mut self, _: &str, _: u64, _: &[u8]) -> io::Result<bool> {
        Ok(true)
    }
}
