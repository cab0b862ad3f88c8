//! Finds the line and offset of each part of a source file, for a reader's errors and locations.

use serde::Deserialize;

use crate::names::check_length;
use crate::{Diagnostic, Span};

pub struct SourceMap<'a> {
    source: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> SourceMap<'a> {
    /// Indexes a source. It fails if the source is longer than 4 GiB.
    pub fn of(source: &'a str) -> Result<SourceMap<'a>, Diagnostic> {
        check_length(source)?;
        let ends_line = |&(at, found): &(usize, &str)| {
            found == "\n" || !(source[at..].starts_with("\r\n") || source[at..].starts_with("\r\r\n"))
        };
        let starts = source.match_indices(['\r', '\n']).filter(ends_line).map(|found| found.0 + 1);
        Ok(SourceMap { source, line_starts: [0].into_iter().chain(starts).collect() })
    }

    /// The lines without their terminators, as [`SourceMap::span`] counts them.
    pub fn lines(&self) -> impl Iterator<Item = &'a str> {
        let ends = self.line_starts[1..].iter().copied().chain([self.source.len()]);
        let lines = self.line_starts.iter().zip(ends).map(|(&start, end)| &self.source[start..end]);
        lines.filter(|line| !line.is_empty()).map(|line| line.trim_end_matches(['\r', '\n']))
    }

    /// The span of a slice of the source.
    pub fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.source.as_ptr().addr();
        Span {
            line: self.line_starts.partition_point(|&line| line <= start) as u32,
            start: start as u32,
            end: (start + part.len()) as u32,
        }
    }

    /// Reads a slice of the source as JSON.
    pub fn json<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, Diagnostic> {
        serde_json::from_str(part).map_err(|error| {
            let line: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let at = part.floor_char_boundary((line + error.column()).saturating_sub(1));
            let message = error.to_string();
            let message = message.rsplit_once(" at line ").map_or(message.as_str(), |parts| parts.0);
            Diagnostic::at(self.span(&part[at..part.ceil_char_boundary(at + 1)]), message)
        })
    }
}
