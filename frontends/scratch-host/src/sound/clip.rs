//! A sound's file, which is a WAV or an MP3: its length, and its samples.
//!
//! A clip stays encoded, and is decoded a packet at a time as it plays. So a song starts at once, and takes no more memory
//! than its file.

use std::io::Cursor;
use std::ops::RangeInclusive;
use std::sync::Arc;

use symphonia::core::codecs::audio::well_known::CODEC_ID_ADPCM_IMA_WAV;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions};
use symphonia::core::meta::MetadataOptions;

use super::{Frame, SILENCE};

/// A rate beyond these is a sign of damage, and could make a few bytes last for hours.
const SAMPLE_RATES: RangeInclusive<u32> = 1000..=768_000;

/// Its clones share the bytes.
#[derive(Clone)]
pub struct Clip(Arc<Vec<u8>>);

impl Clip {
    pub fn new(mut file: Vec<u8>) -> Clip {
        // Scratch reads a WAV whose header understates its size. Symphonia does so only if the size is "unknown".
        if let [b'R', b'I', b'F', b'F', rest @ ..] = file.as_mut_slice()
            && let Some(size) = rest.first_chunk_mut()
        {
            *size = u32::MAX.to_le_bytes();
        }
        Clip(Arc::new(file))
    }

    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// None unless the file is a WAV or an MP3. The packets are counted, because a header may promise more than there is,
    /// but no sample is decoded.
    pub fn milliseconds(&self) -> Option<f64> {
        if self.0.is_empty() {
            return Some(0.0);
        }
        let (mut reader, codec) = self.open()?;
        let rate = codec.sample_rate.filter(|&rate| rate > 0)?;
        let packets = std::iter::from_fn(|| reader.next_packet().ok().flatten());
        let mut samples: u64 = packets.map(|packet| packet.dur.get()).sum();
        if codec.codec == CODEC_ID_ADPCM_IMA_WAV {
            // Each block has one sample in its header, and Scratch counts only that of the first block.
            let blocks = samples.checked_div(codec.frames_per_block?)?;
            samples -= blocks.saturating_sub(1);
        }
        Some(1000.0 * samples as f64 / f64::from(rate))
    }

    /// None if the format is unknown or the header is damaged.
    pub(super) fn decode(&self) -> Option<Decoder> {
        let (reader, parameters) = self.open()?;
        let rate = parameters.sample_rate.filter(|rate| SAMPLE_RATES.contains(rate))?;
        let codecs = symphonia::default::get_codecs();
        let codec = codecs.make_audio_decoder(&parameters, &AudioDecoderOptions::default()).ok()?;
        Some(Decoder { rate, reader, codec, samples: Vec::new(), channels: 1, position: 0 })
    }

    fn open(&self) -> Option<(Box<dyn FormatReader>, AudioCodecParameters)> {
        let stream = MediaSourceStream::new(Box::new(Cursor::new(self.clone())), MediaSourceStreamOptions::default());
        let probe = symphonia::default::get_probe();
        let reader = probe.probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default()).ok()?;
        let parameters = reader.default_track(TrackType::Audio)?.codec_params.as_ref()?.audio()?.clone();
        Some((reader, parameters))
    }
}

impl AsRef<[u8]> for Clip {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The frames of a clip, at its own rate. A damaged packet is left out.
pub struct Decoder {
    /// In frames a second.
    pub rate: u32,
    reader: Box<dyn FormatReader>,
    codec: Box<dyn AudioDecoder>,
    /// The latest packet, with its channels interleaved.
    samples: Vec<f32>,
    channels: usize,
    /// Of the next frame, in `samples`.
    position: usize,
}

impl Decoder {
    /// None at the end of the file.
    fn decode_packet(&mut self) -> Option<()> {
        let packet = self.reader.next_packet().ok()??;
        if let Ok(decoded) = self.codec.decode(&packet) {
            decoded.copy_to_vec_interleaved(&mut self.samples);
            // A WAV of floats can hold anything, and one NaN would silence the whole mix.
            for sample in &mut self.samples {
                *sample = if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) };
            }
            self.channels = decoded.num_planes();
            self.position = 0;
        }
        Some(())
    }
}

impl Iterator for Decoder {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        while self.position == self.samples.len() {
            self.decode_packet()?;
        }
        let samples = &self.samples[self.position..][..self.channels];
        self.position += self.channels;
        Some(to_stereo(samples))
    }
}

/// Any channels beyond the first two are heard in the middle.
fn to_stereo(samples: &[f32]) -> Frame {
    match *samples {
        [] => SILENCE,
        [mono] => [mono, mono],
        [left, right, ref others @ ..] => {
            let middle = others.iter().sum::<f32>() / 2.0;
            [left + middle, right + middle]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{ADPCM, FLOAT, MP3, PCM, amplitude_at, channel, tone, wav};
    use super::*;

    fn frames(file: &[u8]) -> Vec<Frame> {
        Clip::new(file.to_vec()).decode().into_iter().flatten().collect()
    }

    fn milliseconds(file: &[u8]) -> Option<f64> {
        Clip::new(file.to_vec()).milliseconds()
    }

    /// Each block starts at 1000 with a step of 7, and has the codes 4, 4, 12 and 12 and then zeros.
    fn adpcm(blocks: usize) -> Vec<u8> {
        let block = [&[0xe8, 0x03, 0, 0, 0x44, 0xcc][..], &[0; 506]].concat();
        wav(ADPCM, 1, 8000, 4, &block.repeat(blocks))
    }

    #[test]
    fn each_format_that_scratch_saves_is_measured() {
        let ten_silent_frames = [&[0xff, 0xfb, 0x94, 0xc0][..], &[0; 380]].concat().repeat(10);
        assert_eq!(milliseconds(&wav(PCM, 1, 8000, 16, &[0; 4000])), Some(250.0));
        assert_eq!(milliseconds(&adpcm(8)), Some(1016.125));
        assert_eq!(milliseconds(&ten_silent_frames), Some(240.0));
        assert_eq!(milliseconds(b""), Some(0.0));
        assert_eq!(milliseconds(b"not a sound"), None);
    }

    #[test]
    fn pcm_of_each_depth_is_decoded() {
        let halves: [(u16, u16, &[u8]); 5] = [
            (PCM, 8, &[0xc0, 0x40]),
            (PCM, 16, &[0, 0x40, 0, 0xc0]),
            (PCM, 24, &[0, 0, 0x40, 0, 0, 0xc0]),
            (PCM, 32, &[0, 0, 0, 0x40, 0, 0, 0, 0xc0]),
            (FLOAT, 32, &[0, 0, 0, 0x3f, 0, 0, 0, 0xbf]),
        ];
        for (format, bits, data) in halves {
            assert_eq!(frames(&wav(format, 1, 8000, bits, data)), [[0.5, 0.5], [-0.5, -0.5]], "{bits} bits");
            assert_eq!(frames(&wav(format, 2, 8000, bits, data)), [[0.5, -0.5]], "{bits} bits");
        }
    }

    #[test]
    fn further_channels_are_heard_in_the_middle() {
        assert_eq!(frames(&wav(PCM, 3, 8000, 8, &[0xc0, 0x80, 0xc0])), [[0.75, 0.25]]);
    }

    #[test]
    fn floats_are_kept_in_range() {
        let data = [f32::NAN, f32::INFINITY, -3.0].map(f32::to_le_bytes);
        assert_eq!(channel(&frames(&wav(FLOAT, 1, 8000, 32, data.as_flattened())), 0), [0.0, 1.0, -1.0]);
    }

    #[test]
    fn adpcm_adapts_its_step_and_starts_again_in_each_block() {
        let samples: Vec<f32> = frames(&adpcm(2)).iter().map(|[left, _]| left * 32768.0).collect();
        assert_eq!(samples.len(), 2 * 1017);
        // These codes move by nine eighths of the step, which grows from 7 to 9, 11 and 13.
        assert_eq!(samples[..5], [1000.0, 1007.0, 1017.0, 1005.0, 991.0]);
        assert_eq!(samples[..1017], samples[1017..]);
    }

    #[test]
    fn an_mp3_is_decoded() {
        let rate = Clip::new(MP3.to_vec()).decode().unwrap().rate;
        let samples = channel(&frames(MP3), 0);
        let middle = &samples[2205..4410];
        assert_eq!(rate, 22_050);
        assert!((amplitude_at(middle, 440.0, rate) - 0.5).abs() < 0.04);
        assert!(amplitude_at(middle, 660.0, rate) < 0.01);
    }

    #[test]
    fn a_wav_plays_though_its_header_misstates_its_size() {
        let whole = tone(440.0, 8000, 0.5);
        let mut understated = whole.clone();
        understated[4..8].copy_from_slice(&100_u32.to_le_bytes());
        assert_eq!(frames(&understated).len(), 4000);
        assert!(frames(&whole[..whole.len() / 2]).len() > 1000);
    }

    #[test]
    fn a_damaged_file_causes_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let files = [tone(440.0, 8000, 0.02), wav(FLOAT, 2, 8000, 32, &[0x3f; 400]), adpcm(2), MP3.to_vec()];
        for mut file in files.iter().cycle().take(3000).cloned() {
            let reach = if random.bool() { 48 } else { file.len() };
            for _ in 0..3 {
                file[random.usize(..reach)] = [0, 0xff, random.u8(..)][random.usize(..3)];
            }
            file.truncate(random.usize(..4 * file.len()));
            assert!(milliseconds(&file).is_none_or(|length| length.is_finite() && length >= 0.0));
            assert!(frames(&file).as_flattened().iter().all(|sample| sample.is_finite()));
        }
    }
}
