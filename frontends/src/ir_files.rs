//! The IR's own three forms, and the source file that an outside front end names in them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use irtool_ir::{Module, binary, json, text};

use crate::{Frontend, Outline, Source};

macro_rules! ir_forms {
    ($($form:ident $name:literal, starts with $starts:expr, |$source:ident| $read:expr;)*) => {$(
        pub struct $form;

        impl Frontend for $form {
            fn name(&self) -> &'static str {
                $name
            }

            fn extensions(&self) -> &'static [&'static str] {
                &[$name]
            }

            fn recognises(&self, bytes: &[u8]) -> bool {
                bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with($starts)
            }

            fn reads_ir(&self) -> bool {
                true
            }

            fn lower(&self, $source: &Source) -> Result<Module> {
                Ok($read?)
            }

            fn dependencies(&self, source: &Source) -> Vec<PathBuf> {
                named_source($name, source).map(|name| places_of(&name, source).to_vec()).unwrap_or_default()
            }

            fn player(&self) -> Option<&'static str> {
                crate::PLAYER
            }

            fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
                Ok(outline($name, source, module))
            }
        }
    )*};
}

ir_forms! {
    TextIr "ir", starts with b"func ", |source| text::parse(source.text()?);
    BinaryIr "irb", starts with binary::MAGIC, |source| binary::read(&source.bytes);
    JsonIr "json", starts with b"{", |source| json::read(source.text()?);
}

/// The file that an outside front end has made this IR from: the key `"source"` of JSON, or a `; source:` comment.
fn named_source(form: &str, ir: &Source) -> Option<String> {
    let text = ir.text().ok()?.trim_start_matches('\u{feff}');
    match form {
        "json" => json::named_source(text),
        // Without `loc` lines, statements are located in the IR itself, and such a comment is only prose.
        "ir" if has_locations(text) => {
            let mut comments = text.lines().filter_map(|line| line.trim().strip_prefix(';'));
            comments.find_map(|comment| comment.trim_start().strip_prefix("source:")).map(|name| name.trim().into())
        }
        _ => None,
    }
}

fn has_locations(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("loc "))
}

/// The folders in which a named source is looked for: that of the IR, and then the working folder.
fn folders_of(ir: &Source) -> [PathBuf; 2] {
    [Path::new(".").join(ir.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))), ".".into()]
}

fn places_of(name: &str, ir: &Source) -> [PathBuf; 2] {
    folders_of(ir).map(|folder| folder.join(name))
}

/// A report is made to be passed on, so IR from elsewhere must not be able to put just any file into it.
fn read_named_source(name: &str, ir: &Source) -> Result<Source> {
    let found = places_of(name, ir).into_iter().find(|path| path.is_file()).context("there is no such file")?;
    let path = found.canonicalize()?;
    let is_visible = |inner: &Path| inner.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
    let holds_it =
        |folder: &PathBuf| folder.canonicalize().is_ok_and(|folder| path.strip_prefix(folder).is_ok_and(is_visible));
    ensure!(
        folders_of(ir).iter().any(holds_it),
        "it is hidden, or below neither the IR's folder nor the working folder"
    );
    let source = Source::read(path)?;
    source.text()?;
    Ok(source)
}

fn outline(form: &str, ir: &Source, module: &Module) -> Outline {
    let Some(name) = named_source(form, ir) else {
        let is_own_source = form == "ir" && ir.text().is_ok_and(|text| !has_locations(text));
        return if is_own_source { Outline::of(ir, module) } else { Outline::of_locations(module) };
    };
    read_named_source(&name, ir).map(|source| Outline::of(&source, module)).unwrap_or_else(|error| {
        let mut outline = Outline::of_locations(module);
        outline.warning = Some(format!("its source {name:?} is not shown: {error:#}"));
        outline
    })
}
