//! irtool for C: building, verifying, running passes, printing and running.
//!
//! Handles are numbers that are never used twice, so a stale, foreign or null one is found out and not followed.
//! The one duty of a caller is that each pointer is null, or points to what its type and count say.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod arguments;
mod building;
mod handles;
mod modules;
mod status;

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::status::{IrtoolStatus, guard};

    #[test]
    fn the_header_is_up_to_date() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_root_or_default(folder);
        let mut header = Vec::new();
        cbindgen::Builder::new()
            .with_config(config)
            .with_src(folder.join("src/lib.rs"))
            .generate()
            .unwrap()
            .write(&mut header);
        let path = folder.join("include/irtool.h");
        if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
            std::fs::write(&path, &header).unwrap();
        }
        assert!(std::fs::read(path).unwrap() == header, "include/irtool.h is out of date: run scripts/bless");
    }

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("planted")), IrtoolStatus::Panic);
        // SAFETY: the message is a C string that lasts until the next call.
        let message = unsafe { std::ffi::CStr::from_ptr(crate::status::irtool_message()) };
        assert!(message.to_str().unwrap().contains("planted"));
    }
}
