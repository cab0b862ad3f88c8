//! As much of ALSA's PCM interface as playback needs.
//!
//! The library is loaded at run time. The crates that bind it link to it, so they need its headers to build, and their
//! programs do not start where it is missing.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::io::{Error, ErrorKind};
use std::mem::ManuallyDrop;
use std::time::Duration;

use anyhow::{Context, Result};
use libloading::Library;

const LIBRARY: &str = "libasound.so.2";

// From alsa/pcm.h.
const STREAM_PLAYBACK: c_int = 0;
const NONBLOCK: c_int = 1;
const FORMAT_S16: c_int = if cfg!(target_endian = "little") { 2 } else { 3 };
const ACCESS_RW_INTERLEAVED: c_int = 3;

/// `snd_pcm_t *`.
type Handle = *mut c_void;
/// `snd_local_error_handler_t`. Its last parameter is a `va_list`, which is passed as one word.
type ErrorHandler = extern "C" fn(*const c_char, c_int, *const c_char, c_int, *const c_char, *mut c_void);

struct Functions {
    set_error_handler: unsafe extern "C" fn(ErrorHandler) -> Option<ErrorHandler>,
    open: unsafe extern "C" fn(*mut Handle, *const c_char, c_int, c_int) -> c_int,
    set_params: unsafe extern "C" fn(Handle, c_int, c_int, c_uint, c_uint, c_int, c_uint) -> c_int,
    write: unsafe extern "C" fn(Handle, *const c_void, c_ulong) -> c_long,
    recover: unsafe extern "C" fn(Handle, c_int, c_int) -> c_int,
    close: unsafe extern "C" fn(Handle) -> c_int,
}

impl Functions {
    fn load() -> Result<Functions, libloading::Error> {
        // SAFETY: ALSA's initialisers need nothing of us. Each field has the type that ALSA's headers give its function,
        // and stays valid, because the library is never unloaded.
        unsafe {
            let library = ManuallyDrop::new(Library::new(LIBRARY)?);
            Ok(Functions {
                set_error_handler: *library.get(c"snd_lib_error_set_local")?,
                open: *library.get(c"snd_pcm_open")?,
                set_params: *library.get(c"snd_pcm_set_params")?,
                write: *library.get(c"snd_pcm_writei")?,
                recover: *library.get(c"snd_pcm_recover")?,
                close: *library.get(c"snd_pcm_close")?,
            })
        }
    }
}

extern "C" fn ignore_error(_: *const c_char, _: c_int, _: *const c_char, _: c_int, _: *const c_char, _: *mut c_void) {}

/// A device that is open for 16-bit stereo, and does not block.
pub struct Pcm {
    alsa: Functions,
    handle: Handle,
}

impl Pcm {
    /// From now on, ALSA prints no errors on this thread.
    pub fn open(device: &CStr, rate: u32, latency: Duration) -> Result<Pcm> {
        let alsa = Functions::load().ok().with_context(|| format!("cannot load ALSA's library, {LIBRARY}"))?;
        // SAFETY: the handler does nothing.
        unsafe { (alsa.set_error_handler)(ignore_error) };

        let mut handle = std::ptr::null_mut();
        // SAFETY: both pointers are valid during the call, and ALSA keeps neither.
        let status = unsafe { (alsa.open)(&mut handle, device.as_ptr(), STREAM_PLAYBACK, NONBLOCK) };
        check(status).context("cannot open the sound device")?;
        let pcm = Pcm { alsa, handle };

        let (channels, may_resample, microseconds) = (2, 1, latency.as_micros() as c_uint);
        // SAFETY: the handle is open.
        let status = unsafe {
            (pcm.alsa.set_params)(handle, FORMAT_S16, ACCESS_RW_INTERLEAVED, channels, rate, may_resample, microseconds)
        };
        check(status).context("the sound device does not take 16-bit stereo")?;
        Ok(pcm)
    }

    /// Says how many frames the device has taken. It recovers from an underrun or a suspension, so an error is final.
    pub fn write(&mut self, frames: &[[i16; 2]]) -> Result<usize, Error> {
        // SAFETY: the handle is open, and the slice has that many frames in the format that it was set to.
        let status =
            unsafe { (self.alsa.write)(self.handle, frames.as_ptr().cast(), frames.len() as c_ulong) } as c_int;
        match check(status) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            Err(_) => self.recover(status).map(|()| 0),
            taken => taken,
        }
    }

    fn recover(&mut self, status: c_int) -> Result<(), Error> {
        let is_silent = 1;
        // SAFETY: the handle is open.
        check(unsafe { (self.alsa.recover)(self.handle, status, is_silent) }).map(drop)
    }
}

impl Drop for Pcm {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { (self.alsa.close)(self.handle) };
    }
}

/// A negative status is an `errno`.
fn check(status: c_int) -> Result<usize, Error> {
    usize::try_from(status).map_err(|_| Error::from_raw_os_error(-status))
}
