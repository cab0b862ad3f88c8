//! A bundle is a compiled program with its assets. `irtool build` writes one after a *player*, which is an executable
//! that runs the bundle that it finds in its own file.
//!
//! | Part of the file | Holds |
//! | --- | --- |
//! | Player | An ELF executable, whose program headers come last. A bare bundle has none |
//! | Header | [`MAGIC`], the length of the whole file, and that of the index. Each length takes eight bytes |
//! | [`Index`] | What must be known to choose an artifact, and where each part lies |
//! | Parts | The deflated artifacts, each after its inflated length, and the assets. Each is read only if it is needed |
//! | Checksum | The CRC-32 of all the bytes before it, in four bytes |

mod elf;
mod part;
mod reader;
mod writer;

use std::ops::Range;

use irtool_ir::HostSection;
pub use part::FilePart;
pub use reader::Bundle;
use serde::{Deserialize, Serialize};
pub use writer::BundleContents;

const MAGIC: &[u8; 8] = b"\x7firbuilt";
const HEADER_BYTES: usize = MAGIC.len() + 2 * size_of::<u64>();
const CHECKSUM_BYTES: usize = size_of::<u32>();

/// Its ranges count from its own end.
#[derive(Serialize, Deserialize)]
struct Index {
    name: String,
    host: Option<HostSection>,
    has_memory: bool,
    is_headless: bool,
    artifact: Range<u64>,
    lean: Option<Range<u64>>,
    assets: Option<Range<u64>>,
}
