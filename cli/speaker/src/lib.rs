//! Plays a [`Mixer`] on the system's sound device. That is ALSA's default one, which on a desktop leads to PipeWire or
//! PulseAudio.
//!
//! All calls to ALSA are made on one thread, and the caller waits for that thread only briefly, so a device or a sound
//! server that hangs cannot hang the program.

mod alsa;

use std::convert::Infallible;
use std::ffi::CString;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use alsa::Pcm;
use anyhow::{Context, Result};
use irtool_scratch_host::Mixer;

/// How much sound the device holds. Less would run out when the project keeps every core busy.
const LATENCY: Duration = Duration::from_millis(60);
/// How many frames are mixed at once: 5 ms.
const BLOCK: usize = Mixer::SAMPLE_RATE as usize / 200;
/// How often the device is topped up.
const POLL: Duration = Duration::from_millis(10);
/// The most blocks that it is given each time. A device that discards its input would take any number.
const MAX_BLOCKS: usize = 8;
const OPEN_TIMEOUT: Duration = Duration::from_secs(2);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(250);

/// Plays until it is dropped. If the device goes away, it falls silent.
pub struct Speaker {
    /// To drop this stops the thread.
    stop: Option<Sender<Infallible>>,
    /// The thread says whether the device has opened, and hangs up once it has closed it.
    status: Receiver<Result<()>>,
}

impl Speaker {
    /// Fails, and prints nothing, if there is no device.
    pub fn open(mixer: Mixer) -> Result<Speaker> {
        Speaker::open_device(c"default".into(), move |block| mixer.fill(block))
    }

    fn open_device(device: CString, fill: impl FnMut(&mut [[f32; 2]]) + Send + 'static) -> Result<Speaker> {
        let (stop, stopped) = mpsc::channel();
        let (report, status) = mpsc::channel();
        let run = move || match Pcm::open(&device, Mixer::SAMPLE_RATE, LATENCY) {
            Ok(pcm) => {
                _ = report.send(Ok(()));
                _ = play(pcm, fill, &stopped);
            }
            Err(error) => _ = report.send(Err(error)),
        };
        std::thread::Builder::new().name("speaker".into()).spawn(run).context("cannot start a thread for sound")?;
        status.recv_timeout(OPEN_TIMEOUT).ok().context("the sound device does not answer")??;
        Ok(Speaker { stop: Some(stop), status })
    }
}

impl Drop for Speaker {
    fn drop(&mut self) {
        self.stop = None;
        _ = self.status.recv_timeout(CLOSE_TIMEOUT);
    }
}

/// It polls on a timer of its own, and does not wait for the device, so that no state of the device can make it spin.
fn play(mut pcm: Pcm, mut fill: impl FnMut(&mut [[f32; 2]]), stopped: &Receiver<Infallible>) -> std::io::Result<()> {
    let mut block = [[0.0; 2]; BLOCK];
    let mut pending = Vec::with_capacity(BLOCK);
    while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        for _ in 0..MAX_BLOCKS {
            if pending.is_empty() {
                fill(&mut block);
                pending.extend(block.map(|frame| frame.map(|sample| (sample * 32768.0) as i16)));
            }
            let taken = pcm.write(&pending)?;
            pending.drain(..taken);
            if !pending.is_empty() {
                break;
            }
        }
    }
    Ok(())
}

/// These play on ALSA's `file` and `null` devices, and so need its library.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::path::Path;
    use std::time::Instant;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(20);

    fn file_device(path: &Path) -> CString {
        CString::new(format!("file:FILE=\"{}\",FORMAT=raw", path.display())).unwrap()
    }

    /// The receiver gets a message for each block.
    fn play_level(device: CString) -> (Speaker, Receiver<()>) {
        let (sender, blocks) = mpsc::channel();
        let fill = move |block: &mut [[f32; 2]]| {
            block.fill([1.0, -0.5]);
            _ = sender.send(());
        };
        (Speaker::open_device(device, fill).unwrap(), blocks)
    }

    #[test]
    fn every_frame_reaches_the_device_until_the_speaker_is_dropped() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (speaker, blocks) = play_level(file_device(file.path()));
        let before = blocks.iter().take(40).count();
        drop(speaker);
        let count = before + blocks.iter().count();
        let frame = [i16::MAX, -16384].map(i16::to_ne_bytes);
        assert!(std::fs::read(file.path()).unwrap() == frame.as_flattened().repeat(count * BLOCK));
    }

    #[test]
    fn a_device_that_takes_everything_does_not_make_it_spin() {
        let start = Instant::now();
        let (_speaker, blocks) = play_level(c"null".into());
        assert_eq!(blocks.iter().take(5 * MAX_BLOCKS).count(), 5 * MAX_BLOCKS);
        assert!(start.elapsed() >= 5 * POLL);
    }

    #[test]
    fn a_device_that_fails_ends_the_thread() {
        let (speaker, _blocks) = play_level(file_device(Path::new("/dev/full")));
        assert_eq!(speaker.status.recv_timeout(PATIENCE).err(), Some(RecvTimeoutError::Disconnected));
    }

    #[test]
    fn a_missing_device_is_an_error() {
        let error = Speaker::open_device(c"missing".into(), |_| {}).err().unwrap();
        assert_eq!(error.to_string(), "cannot open the sound device");
    }
}
