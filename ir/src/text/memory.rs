//! Reads and prints the declaration of the linear memory.
//!
//! ```text
//! memory 65536 max 1048576
//! data 1024 "the first bytes of a segment\x00"
//!     "and the rest of that segment"
//! ```

use std::fmt::{self, Display, Formatter, from_fn};

use super::lexer::{Cursor, Parsed, Token};
use crate::{Builder, Memory, Rule, Segment, Span};

/// A line of data ends once it has this many characters between its quotes.
const DATA_COLUMNS: usize = 96;

/// A segment that the next line may continue.
pub(super) struct OpenSegment {
    address: u64,
    bytes: Vec<u8>,
    /// The word `data` and the address.
    span: Span,
}

impl OpenSegment {
    /// Reads a line that starts with `data`, up to its bytes.
    pub fn start(line: &mut Cursor<'_>) -> Parsed<OpenSegment> {
        let start = line.rest().start;
        line.expect("data")?;
        let address = line.unsigned("an address")?;
        Ok(OpenSegment { address, bytes: Vec::new(), span: Span { start, ..line.taken() } })
    }

    pub fn extend(&mut self, line: &mut Cursor<'_>) -> Parsed<()> {
        let quoted = line.expect_token(Token::Str, "bytes in quotes")?;
        let read = unescape(&quoted[1..quoted.len() - 1], &mut self.bytes);
        read.ok_or_else(|| line.error(Rule::Syntax, r#"the escapes in data are \n \r \t \" \\ and \xXX"#))
    }

    pub fn close(self, builder: &mut Builder) {
        builder.read_at(self.span);
        builder.add_data(self.address, self.bytes);
    }
}

/// Reads what follows the word `memory`.
pub(super) fn declaration(line: &mut Cursor<'_>, builder: &mut Builder) -> Parsed<()> {
    let size = line.unsigned("a size in bytes")?;
    let max_size = if line.eat("max") { line.unsigned("a size in bytes")? } else { size };
    builder.define_memory(size, max_size);
    Ok(())
}

/// Appends the bytes that some text stands for. A character that is not an escape stands for its UTF-8.
fn unescape(mut rest: &str, bytes: &mut Vec<u8>) -> Option<()> {
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let digit = |index: usize| char::from(*escape.as_bytes().get(index)?).to_digit(16);
        let (byte, length) = match escape.bytes().next()? {
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            byte @ (b'"' | b'\\') => (byte, 1),
            b'x' => ((digit(1)? * 16 + digit(2)?) as u8, 3),
            _ => return None,
        };
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(())
}

/// The line that declares the sizes.
pub(super) fn head(memory: &Memory) -> impl Display {
    from_fn(move |f| {
        write!(f, "memory {}", memory.size)?;
        if memory.max_size == memory.size { Ok(()) } else { write!(f, " max {}", memory.max_size) }
    })
}

impl Display for Memory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", head(self))?;
        self.data.iter().try_for_each(|segment| writeln!(f, "{segment}"))
    }
}

impl Display for Segment {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "data {} ", self.address)?;
        let mut line = String::new();
        for &byte in self.bytes.iter() {
            if line.len() >= DATA_COLUMNS {
                write!(f, "\"{line}\"\n    ")?;
                line.clear();
            }
            match byte {
                b'\'' => line.push('\''),
                _ => line.extend(byte.escape_ascii().map(char::from)),
            }
        }
        write!(f, "\"{line}\"")
    }
}
