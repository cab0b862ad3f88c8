//! The files beside a test that hold what it must give: `NAME.snap` for IR and errors, `NAME.expected` for output.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use similar::TextDiff;

use crate::files;

/// A snapshot is in insta's format, which starts with a header between two such lines.
const FENCE: &str = "---\n";
/// This is the header that insta writes for [`Mode::Insta`], so a snapshot is the same whichever mode wrote it.
const HEADER: &str = "---\nsource: cli/src/testing/golden_files.rs\n---\n";
/// A longer difference is cut short.
const MAX_SHOWN_LINES: usize = 200;

/// What happens when a result differs from its golden file.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The test fails.
    Compare,
    /// The file is rewritten.
    Bless,
    /// Under `cargo test`, insta decides about a snapshot. For expected output, the test fails.
    Insta,
}

pub fn snapshot_path(test: &Path) -> PathBuf {
    test.with_extension("snap")
}

pub fn expected_path(test: &Path) -> PathBuf {
    test.with_extension("expected")
}

/// Gives the path of the snapshot if it has rewritten that.
pub fn match_snapshot(test: &Path, text: &str, mode: Mode) -> Result<Option<PathBuf>> {
    if mode == Mode::Insta {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(test.parent().context("a test is in a folder")?);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let name = test.file_stem().unwrap_or_default().to_string_lossy();
        settings.bind(|| insta::assert_snapshot!(name.as_ref(), text));
        return Ok(None);
    }
    let path = snapshot_path(test);
    let text = format!("{}\n", text.replace("\r\n", "\n").trim_end());
    let stored = read(&path)?.map(|stored| {
        let stored = stored.replace("\r\n", "\n");
        let after_header = stored.strip_prefix(FENCE).and_then(|rest| rest.split_once(FENCE)).map(|(_, body)| body);
        format!("{}\n", after_header.unwrap_or(&stored).trim_end())
    });
    if stored.as_ref() == Some(&text) {
        return Ok(None);
    }
    settle(path, stored.as_deref(), &text, HEADER, mode).map(Some)
}

/// Gives the path of the expected output if it has rewritten that.
pub fn match_expected(test: &Path, output: &str, mode: Mode) -> Result<Option<PathBuf>> {
    let path = expected_path(test);
    let stored = read(&path)?;
    // An editor or Git may have changed the line ends, or left out the last one.
    let tidied = stored.as_ref().map(|stored| {
        let text = stored.replace("\r\n", "\n");
        if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
    });
    if [&stored, &tidied].into_iter().flatten().any(|expected| expected == output) {
        return Ok(None);
    }
    settle(path, tidied.as_deref(), output, "", mode).map(Some)
}

fn read(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    let source = files::read(path)?;
    let text = std::str::from_utf8(&source.bytes).with_context(|| format!("{} is not UTF-8 text", source.name))?;
    Ok(Some(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned()))
}

/// Rewrites a golden file that differs from the result, or else fails with the difference.
fn settle(path: PathBuf, stored: Option<&str>, text: &str, header: &str, mode: Mode) -> Result<PathBuf> {
    if mode == Mode::Bless {
        files::write_golden_file(&path, &format!("{header}{text}"))?;
        return Ok(path);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ensure!(stored.is_some(), "there is no {name}. `irtool test --bless` writes it");
    let difference = difference(stored.unwrap_or_default(), text);
    bail!("the result differs from {name}. If the change is right, `irtool test --bless` accepts it\n{difference}")
}

/// A unified diff.
pub fn difference(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let whole = diff.unified_diff().to_string();
    let mut lines: Vec<&str> = whole.lines().take(MAX_SHOWN_LINES + 1).collect();
    if let Some(last) = lines.get_mut(MAX_SHOWN_LINES) {
        *last = "...";
    }
    lines.join("\n")
}
