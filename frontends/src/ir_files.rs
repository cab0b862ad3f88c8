//! The IR's own three forms.

use anyhow::Result;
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

            /// Only text that gives no locations is located at its own lines.
            fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
                let is_own = |text: &str| $name == "ir" && !text.lines().any(|line| line.trim_start().starts_with("loc "));
                Ok(if source.text().is_ok_and(is_own) { Outline::of(source, module) } else { Outline::of_locations(module) })
            }
        }
    )*};
}

ir_forms! {
    TextIr "ir", starts with b"func ", |source| text::parse(source.text()?);
    BinaryIr "irb", starts with binary::MAGIC, |source| binary::read(&source.bytes);
    JsonIr "json", starts with b"{", |source| json::read(source.text()?);
}
