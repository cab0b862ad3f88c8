//! Finds the programs to measure, and their arguments.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use walkdir::WalkDir;

use crate::Toolchain;

pub struct Subject {
    pub name: String,
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

pub fn find(toolchain: &Toolchain, paths: &[PathBuf]) -> Result<Vec<Subject>> {
    // Programs have many other .json files beside them.
    let is_program = |path: &Path| match toolchain.frontend_for(path) {
        Some(frontend) if frontend.extensions().contains(&"json") => path.ends_with("project.json"),
        found => found.is_some(),
    };
    let mut found = Vec::new();
    for root in paths {
        let before = found.len();
        let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        for entry in
            entries.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = match entry {
                // Such as a link to nothing.
                Err(error)
                    if error.depth() > 0 && error.path().is_some_and(|path| !path.is_dir() && !is_program(path)) =>
                {
                    continue;
                }
                entry => entry.map_err(|error| {
                    anyhow!("cannot read {}: {}", error.path().unwrap_or(root).display(), reason(&error))
                })?,
            };
            if !entry.file_type().is_dir() && (entry.depth() == 0 || is_program(entry.path())) {
                // An unzipped project is its folder, and has its input events beside that.
                let folder =
                    entry.path().parent().filter(|_| entry.depth() > 0 && entry.path().ends_with("project.json"));
                found.push(folder.unwrap_or(entry.path()).to_owned());
            }
        }
        ensure!(found.len() > before, "there is no program in {}", root.display());
    }
    let shared = found[0].ancestors().skip(1).find(|folder| found.iter().all(|path| path.starts_with(folder)));
    let subject = |path: &PathBuf| {
        let name = shared.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).display().to_string();
        Ok(Subject { name, path: std::path::absolute(path)?, arguments: arguments_of(path)? })
    };
    found.iter().map(subject).collect()
}

fn reason(error: &walkdir::Error) -> String {
    error.io_error().map_or_else(|| "it leads in a circle".to_owned(), ToString::to_string)
}

/// The lines of NAME.args, or else the words of a comment such as `# ARGS: 4 20`, which Bril's benchmarks have.
fn arguments_of(path: &Path) -> Result<Vec<String>> {
    let beside = path.with_extension("args");
    if beside.exists() {
        let source = crate::files::read(&beside)?;
        let text = source.text().with_context(|| source.name.clone())?.trim_start_matches('\u{feff}');
        return Ok(text.lines().map(String::from).collect());
    }
    let text =
        crate::files::read(path).ok().and_then(|source| String::from_utf8(source.bytes).ok()).unwrap_or_default();
    let mut comments =
        text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.trim().strip_prefix(['#', ';', '/']));
    let words = comments.find_map(|comment| comment.trim_start_matches('/').trim_start().strip_prefix("ARGS:"));
    Ok(words.unwrap_or_default().split_whitespace().map(String::from).collect())
}
