//! `CHECK:` and `CHECK-NOT:` lines, which match the printed IR as those of LLVM's FileCheck do.
//!
//! Each `CHECK` must match after the match of the one before it. A `CHECK-NOT` must not match between the matches of
//! the `CHECK`s on either side of it.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;

use super::directives::Directive;

pub struct Pattern<'a> {
    directive: Directive<'a>,
    is_forbidden: bool,
    regex: Regex,
}

impl<'a> Pattern<'a> {
    /// FileCheck's other forms are refused, since a test that ignored them would pass for no reason.
    pub fn parse(directive: Directive<'a>) -> Result<Pattern<'a>> {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[\[[#$%]?[A-Za-z_]\w*(:|\]\])").expect("it is valid"));
        ensure!(matches!(directive.name, "CHECK" | "CHECK-NOT"), "only `CHECK:` and `CHECK-NOT:` are supported");
        ensure!(!directive.text.is_empty(), "the pattern is empty");

        let mut expression = String::from("(?m)");
        let mut rest = directive.text;
        loop {
            let (literal, inner) = rest.split_once("{{").map_or((rest, None), |(text, inner)| (text, Some(inner)));
            ensure!(
                !VARIABLE.is_match(literal),
                "variables are not supported; use a regular expression in `{{{{ }}}}`"
            );
            expression += &escape(literal);
            let Some(inner) = inner else { break };
            let first_close = inner.find("}}").context("a `{{` has no `}}`")?;
            // The expression may itself end in a brace, as `{{[0-9]{2}}}` does.
            let end = first_close + inner[first_close + 2..].bytes().take_while(|&byte| byte == b'}').count();
            expression += &format!("(?:{})", &inner[..end]);
            rest = &inner[end + 2..];
        }
        Ok(Pattern { directive, is_forbidden: directive.name == "CHECK-NOT", regex: Regex::new(&expression)? })
    }
}

/// Any run of spaces matches any other.
fn escape(literal: &str) -> String {
    static SPACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[ \t\u{a0}]+").expect("it is valid"));
    SPACES.split(literal).map(regex_lite::escape).collect::<Vec<_>>().join(r"[ \t]+")
}

pub fn match_all(patterns: &[Pattern<'_>], output: &str) -> Result<()> {
    let mut position = 0;
    let mut forbidden = Vec::new();
    for pattern in patterns {
        if pattern.is_forbidden {
            forbidden.push(pattern);
            continue;
        }
        let Some(found) = pattern.regex.find_at(output, position) else {
            let scope = match position {
                0 => String::new(),
                _ => format!(" after the previous match, on its line {}", line_at(output, position)),
            };
            bail!("{}: this is not in the output{scope}\n{}", pattern.directive.place(), numbered(output));
        };
        refuse_matches(&std::mem::take(&mut forbidden), output, position..found.start())?;
        position = found.end();
    }
    refuse_matches(&forbidden, output, position..output.len())
}

fn refuse_matches(forbidden: &[&Pattern<'_>], output: &str, range: Range<usize>) -> Result<()> {
    for pattern in forbidden {
        if let Some(found) = pattern.regex.find_at(&output[..range.end], range.start) {
            let line = line_at(output, found.start());
            bail!("{}: this is on line {line} of the output\n{}", pattern.directive.place(), numbered(output));
        }
    }
    Ok(())
}

fn line_at(text: &str, position: usize) -> usize {
    1 + text[..position].matches('\n').count()
}

fn numbered(text: &str) -> String {
    let lines: Vec<String> = (1..).zip(text.lines()).map(|(number, line)| format!("{number:>4} | {line}")).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::directives;

    fn verdict(test: &str) -> String {
        let patterns: Result<Vec<_>> = directives::all(test).into_iter().map(Pattern::parse).collect();
        let result = patterns.and_then(|patterns| match_all(&patterns, "entry:\n    %10 = add 1, 2\n    return %10\n"));
        result.map_or_else(|error| error.to_string(), |()| "ok".into())
    }

    #[test]
    fn patterns_match_in_order_and_forbid_only_between_their_neighbours() {
        let cases = [
            ("; CHECK: add\n; CHECK: return", "ok"),
            ("; CHECK: return\n; CHECK: add", "line 2, `CHECK: add`: this is not in the output after the previous"),
            ("; prose\r\r; CHECK: mul\r", "line 3, `CHECK: mul`: this is not in the output"),
            ("; CHECK: add\n; CHECK: add", "this is not in the output"),
            (";;CHECK:add   1,\t2  ", "ok"),
            ("return %0 ; CHECK: mul", "this is not in the output"),
            ("// CHECK: %{{[0-9]{2}}} = {{add|sub}} 1", "ok"),
            ("# CHECK: a.d", "this is not in the output"),
            ("; CHECK-NOT: add", "this is on line 2 of the output"),
            ("; CHECK: add\n; CHECK-NOT: entry\n; CHECK-NOT: add", "ok"),
            ("; CHECK-NOT: return\n; CHECK: add", "ok"),
            ("; CHECK: entry\n; CHECK-NOT: add\n; CHECK: return", "this is on line 2"),
            ("; CHECK: add\n; CHECK-NOT: %{{.*}}", "this is on line 3"),
            ("; CHECK-NEXT: add", "only `CHECK:` and `CHECK-NOT:`"),
            ("; CHECK-NOT: [[X]]", "variables are not supported"),
            ("; CHECK-NOT: {{a", "has no `}}`"),
            ("; CHECK:", "the pattern is empty"),
        ];
        for (test, expected) in cases {
            let found = verdict(test);
            assert!(found == expected || (expected != "ok" && found.contains(expected)), "{test}: {found}");
        }
    }
}
