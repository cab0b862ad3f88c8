//! Records a project's sound as a WAV of 16-bit stereo, which is streamed to a file so that memory stays flat.

use std::fs::File;
use std::io::BufWriter;
use std::sync::Arc;

use anyhow::{Context, Result};
use hound::{SampleFormat, WavSpec, WavWriter};

use super::mix::Mix;
use super::{Command, SAMPLE_RATE, SILENCE};

/// A WAV states its size in 32 bits, and that counts its header. The recording ends here, after some six hours.
const MAX_FRAMES: u32 = (u32::MAX - 1024) / 4;
/// How many frames may follow the end of a run: ten minutes. At the lowest pitch, a song would last for hours.
const MAX_TAIL: u32 = 600 * SAMPLE_RATE;
/// How many frames are mixed at once.
const BLOCK: u32 = 480;
const CANNOT_WRITE: &str = "cannot write the recording of the sound";

pub struct Recording {
    mix: Mix,
    writer: WavWriter<BufWriter<Arc<File>>>,
    /// An error that was met in the middle of a block, which cannot report it.
    failure: Option<anyhow::Error>,
}

impl Recording {
    pub fn new(file: Arc<File>) -> Result<Recording> {
        let spec =
            WavSpec { channels: 2, sample_rate: SAMPLE_RATE, bits_per_sample: 16, sample_format: SampleFormat::Int };
        let writer = WavWriter::new(BufWriter::new(file), spec).context(CANNOT_WRITE)?;
        Ok(Recording { mix: Mix::default(), writer, failure: None })
    }

    pub(super) fn apply(&mut self, command: &Command, milliseconds: f64) {
        self.failure = self.write_until(milliseconds).err();
        self.mix.apply(command);
    }

    /// Records up to a time on the project's clock.
    pub fn write_until(&mut self, milliseconds: f64) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let end = frame_at(milliseconds);
        while self.writer.duration() < end {
            self.write_block(end)?;
        }
        Ok(())
    }

    /// Records what is still playing, to its end.
    pub fn write_tail(&mut self) -> Result<()> {
        let end = (self.writer.duration() + MAX_TAIL).min(MAX_FRAMES);
        while self.writer.duration() < end && !self.mix.is_silent() {
            self.write_block(end)?;
        }
        Ok(())
    }

    fn write_block(&mut self, end: u32) -> Result<()> {
        let length = BLOCK.min(end - self.writer.duration());
        let block = &mut [SILENCE; BLOCK as usize][..length as usize];
        self.mix.render(block);
        let mut writer = self.writer.get_i16_writer(2 * length);
        for sample in block.as_flattened() {
            writer.write_sample((sample * 32768.0) as i16);
        }
        writer.flush().context(CANNOT_WRITE)
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finalize().context(CANNOT_WRITE)
    }
}

fn frame_at(milliseconds: f64) -> u32 {
    let frame = (milliseconds * f64::from(SAMPLE_RATE) / 1000.0).round();
    (frame as u32).min(MAX_FRAMES)
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use super::super::testing::{PLAIN, level, play};
    use super::*;

    /// The left channel of a run of 200 ms, in which a sound of a second starts at 100 ms.
    fn record(has_tail: bool) -> Vec<i16> {
        let mut file = Arc::new(tempfile::tempfile().unwrap());
        let mut recording = Recording::new(file.clone()).unwrap();
        recording.apply(&play(0, &level(), PLAIN), 100.0);
        recording.write_until(200.0).unwrap();
        if has_tail {
            recording.write_tail().unwrap();
        }
        recording.finish().unwrap();
        file.rewind().unwrap();
        let reader = hound::WavReader::new(std::io::BufReader::new(file)).unwrap();
        reader.into_samples().step_by(2).map(Result::unwrap).collect()
    }

    #[test]
    fn a_sound_starts_at_its_time_and_may_outlast_the_run() {
        let [cut, whole] = [false, true].map(record);
        assert_eq!(cut.len(), 9600);
        assert_eq!(cut[4799..=4800], [0, 16384]);
        assert!((52_800..=52_800 + BLOCK as usize).contains(&whole.len()));
    }

    #[test]
    fn no_time_lies_beyond_what_a_wav_can_hold() {
        assert!(u64::from(frame_at(1e12)) * 4 + 44 < 1 << 32);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_reported_at_the_next_chance() {
        let mut recording = Recording::new(Arc::new(File::create("/dev/full").unwrap())).unwrap();
        recording.apply(&Command::StopAll, 1000.0);
        recording.apply(&Command::StopAll, 0.0);
        assert_eq!(recording.write_until(0.0).unwrap_err().to_string(), CANNOT_WRITE);
    }
}
