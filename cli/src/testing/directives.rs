//! Reads the comments of a golden test that say what to do with it, such as `; opt: --pass inline`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use irtool_ir::SourceMap;
use irtool_passes::Step;
use regex_lite::Regex;

use crate::files::InputPath;
use crate::options::{self, CheckFlags};

/// A comment of the form `NAME: TEXT`.
#[derive(Clone, Copy)]
pub struct Directive<'a> {
    pub line: usize,
    pub name: &'a str,
    pub text: &'a str,
}

impl Directive<'_> {
    /// Whether it is `CHECK:` or one of FileCheck's variants of that.
    pub fn is_pattern(&self) -> bool {
        self.name == "CHECK" || self.name.starts_with("CHECK-")
    }

    /// Whether the harness acts on it. Any other is prose.
    pub fn is_known(&self) -> bool {
        self.is_pattern() || matches!(self.name, "opt" | "run" | "check")
    }

    /// The directive that this one was probably meant to be, such as `run` for `RUN`.
    pub fn misspells(&self) -> Option<&'static str> {
        match self.name {
            "RUN" => Some("run"),
            "OPT" => Some("opt"),
            "CHECK-NOT" => None,
            name => name.replace('_', "-").eq_ignore_ascii_case("CHECK-NOT").then_some("CHECK-NOT"),
        }
    }

    /// What a message calls it.
    pub fn place(&self) -> String {
        format!("line {}, `{}: {}`", self.line, self.name, self.text)
    }
}

/// A directive has a line to itself, except that a pattern may follow the code that it is about.
pub fn all(text: &str) -> Vec<Directive<'_>> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^\s*(?:[;#]|//)[;#/]*\s*([\w-]+)|(?:[;#]|//)\s*(CHECK[A-Z0-9-]*))\s*:(.*)")
            .expect("it is valid")
    });
    let Ok(map) = SourceMap::of(text.trim_start_matches('\u{feff}')) else { return Vec::new() };
    let lines = (1..).zip(map.lines()).filter(|(_, text)| text.contains(':'));
    let found = lines.filter_map(|(line, text)| {
        let parts = COMMENT.captures(text)?;
        let name = parts.get(1).or(parts.get(2))?.as_str();
        Some(Directive { line, name, text: parts.get(3)?.as_str().trim() })
    });
    found.collect()
}

/// What follows `NAME:` in each comment that starts so.
pub fn directives<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    all(text).into_iter().filter(|directive| directive.name == name).map(|directive| directive.text).collect()
}

/// Reads options as `irtool check` does. The files that they name lie beside the test.
pub fn check_flags(test: &Path, options: &str) -> Result<CheckFlags> {
    let words = shlex::split(options).with_context(|| format!("a quote is not closed in `{options}`"))?;
    let mut flags: CheckFlags = options::parse(words)?;
    for InputPath(file) in [&mut flags.play.events, &mut flags.play.assets].into_iter().flatten() {
        *file = test.with_file_name("").join(&*file);
    }
    Ok(flags)
}

/// Points a pass at its script or its rules, if they lie beside the test. Any other path is left as it is, since
/// `reduce` writes the passes as they were given, relative to the working folder.
pub fn resolve_files(test: &Path, step: &mut Step) -> Result<()> {
    let folder = Path::new(".").join(test.with_file_name(""));
    let resolve = |word: &mut String| {
        let beside: PathBuf = folder.join(&*word).components().collect();
        if beside.is_file() {
            *word = beside.to_string_lossy().into_owned();
        }
    };
    step.options.iter_mut().filter(|(key, _)| key == "file").for_each(|(_, value)| resolve(value));

    let Some((prefix, command)) = step.name.split_once(':').filter(|_| step.is_external()) else { return Ok(()) };
    let Some(mut words) = shlex::split(command) else { return Ok(()) };
    // A program's name without a slash is looked up in PATH.
    let is_in_search_path = words.first().is_some_and(|program| !program.contains('/'));
    words.iter_mut().skip(is_in_search_path.into()).for_each(resolve);
    step.name = format!("{prefix}:{}", shlex::try_join(words.iter().map(String::as_str))?);
    Ok(())
}
