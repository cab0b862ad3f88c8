//! Finds the files of a project's costumes and sounds, and converts the costumes of Scratch 2 as they are read.

mod archive;
mod pack;
mod picture;
mod svg;

pub use archive::{Archive, Folder, MAX_TOTAL, PROJECT, TooLarge, ZIP_MAGIC, is_json};
pub use pack::{lacking_costume, pack};
pub use picture::Picture;
