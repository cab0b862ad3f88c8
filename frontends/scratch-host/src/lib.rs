//! Scratch's host: the scheduler, the sprites, the stage and the renderer. It runs a project that irtool has compiled, and
//! has no reader of scripts, no lowering and no compiler.
//!
//! [`Primitives`] has the blocks that are Rust functions, which act on a [`World`]. It runs a project to its end, and a
//! [`Player`] runs one frame by frame. The [`manifest`] is the host section through which the front end describes a project.
//!
//! ```no_run
//! use irtool_hosts::{Bundle, RunOptions};
//! use irtool_scratch_host::{Player, Primitives};
//!
//! let mut options = RunOptions::default();
//! // SAFETY: we trust this file as we would if we ran it.
//! let mut player = unsafe { Player::load(&Bundle::open("game".as_ref())?, Primitives::standard(), &mut options)? };
//! player.click_flag();
//! player.step()?;
//! # anyhow::Ok(())
//! ```

pub mod assets;
pub mod manifest;
pub mod overlay;
mod primitives;
mod render;
mod search;
pub mod settings;
mod sound;
pub mod values;
mod world;

pub use image::RgbaImage;
pub use primitives::{ATTRIBUTES, Attribute, Cares, In, NO_LOUDNESS, Primitive, Primitives, Reported, Waits};
pub use render::{MAX_PIXELS, Painter, Scene, measure_bitmap, svg};
pub use sound::Mixer;
pub use world::{Event, Input, Player, Reading, Speech, Voice, World, declare_written};

/// The name on the host section of a Scratch project.
pub const HOST: &str = "scratch";
