//! Finds the programs in folders, and the files beside a program that hold its arguments and its input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use walkdir::WalkDir;

use super::{InputPath, beside, events_path, stdin_path};
use crate::Toolchain;

/// A folder that holds this file is an unzipped Scratch project.
const PROJECT: &str = "project.json";

pub struct FoundProgram {
    /// Its path, less the folder that all the programs share.
    pub name: String,
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

/// Each root is a program, or a folder to search for them.
pub fn find(toolchain: &Toolchain, roots: &[InputPath]) -> Result<Vec<FoundProgram>> {
    let mut found = Vec::new();
    for root in roots {
        let programs = search(toolchain, root)?;
        ensure!(!programs.is_empty(), "there is no program in {}", root.display());
        found.extend(programs);
    }
    let shared = found[0].ancestors().skip(1).find(|folder| found.iter().all(|path| path.starts_with(folder)));
    let describe = |path: &PathBuf| {
        let name = shared.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).display().to_string();
        Ok(FoundProgram { name, path: path.clone(), arguments: arguments_of(path)? })
    };
    found.iter().map(describe).collect()
}

/// Whether a path is a folder to search, and not one program.
pub fn is_collection(path: &Path) -> bool {
    path.is_dir() && !path.join(PROJECT).exists()
}

/// The programs at or below a path, in the order of their names. Hidden files are passed over.
pub fn search(toolchain: &Toolchain, root: &Path) -> Result<Vec<PathBuf>> {
    // Programs have many other .json files beside them.
    search_for(root, |path| match toolchain.frontend_for(path) {
        Some(frontend) if frontend.extensions().contains(&"json") => path.ends_with(PROJECT),
        found => found.is_some(),
    })
}

/// As [`search`], with another idea of which files are programs.
pub fn search_for(root: &Path, is_program: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut found = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = match entry {
            Ok(entry) => entry,
            // A broken link does no harm if it has no program's name.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|path| !path.is_dir() && !is_program(path)) => {
                continue;
            }
            Err(error) => {
                return Err(anyhow!("cannot read {}: {}", error.path().unwrap_or(root).display(), reason(&error)));
            }
        };
        if !entry.file_type().is_dir() && (entry.depth() == 0 || is_program(entry.path())) {
            // An unzipped project is its folder, and has its input events beside that.
            let folder = entry.path().parent().filter(|_| entry.depth() > 0 && entry.path().ends_with(PROJECT));
            found.push(folder.unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(found)
}

fn arguments_path(program: &Path) -> PathBuf {
    beside(program, "args")
}

/// Every file that loading and running a program may read.
pub fn files_of(toolchain: &Toolchain, program: &Path) -> Vec<PathBuf> {
    let main = if program.is_dir() { program.join(PROJECT) } else { program.to_owned() };
    let mut files = vec![events_path(program), stdin_path(program), arguments_path(program)];
    // Reading a pipe here would take its contents from the command.
    if let Some(source) = main.is_file().then(|| super::read(&main).ok()).flatten() {
        files.extend(toolchain.reader_of(&source).dependencies(&source));
    }
    files.push(main);
    files
}

fn reason(error: &walkdir::Error) -> String {
    error.io_error().map_or_else(|| "it leads in a circle".to_owned(), ToString::to_string)
}

/// The lines of NAME.args, or else the words of a comment such as `# ARGS: 4 20`, which Bril's benchmarks have.
pub fn arguments_of(path: &Path) -> Result<Vec<String>> {
    let beside = arguments_path(path);
    if beside.exists() {
        let source = super::read(&beside)?;
        let text = source.text().with_context(|| source.name.clone())?.trim_start_matches('\u{feff}');
        return Ok(text.lines().map(String::from).collect());
    }
    let text = super::read(path).ok().and_then(|source| String::from_utf8(source.bytes).ok()).unwrap_or_default();
    let mut comments =
        text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.trim().strip_prefix(['#', ';', '/']));
    let words = comments.find_map(|comment| comment.trim_start_matches('/').trim_start().strip_prefix("ARGS:"));
    Ok(words.unwrap_or_default().split_whitespace().map(String::from).collect())
}
