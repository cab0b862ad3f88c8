//! The length of a sound, measured from its file.

use std::io::Cursor;

use symphonia::core::codecs::audio::well_known::CODEC_ID_ADPCM_IMA_WAV;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions};
use symphonia::core::meta::MetadataOptions;

/// None unless the file is a WAV or an MP3. The packets are counted, because a header may promise more than there is,
/// but no sample is decoded.
pub fn milliseconds(file: Vec<u8>) -> Option<f64> {
    if file.is_empty() {
        return Some(0.0);
    }
    let stream = MediaSourceStream::new(Box::new(Cursor::new(file)), MediaSourceStreamOptions::default());
    let probe = symphonia::default::get_probe();
    let mut reader = probe.probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default()).ok()?;
    let track = reader.default_track(TrackType::Audio)?;
    let codec = track.codec_params.as_ref()?.audio()?.clone();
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

#[cfg(test)]
mod tests {
    use super::milliseconds;

    /// One channel at 8,000 samples a second.
    fn wav(format: u16, block_bytes: u16, bits: u16, extension: &[u16], data_bytes: u32) -> Vec<u8> {
        let byte_rate = 1000 * bits;
        let format = [&[format, 1, 8000, 0, byte_rate, 0, block_bytes, bits], extension].concat();
        let format: Vec<u8> = format.into_iter().flat_map(u16::to_le_bytes).collect();
        let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u32).to_le_bytes(), body].concat();
        let chunks = [b"WAVE".to_vec(), chunk(b"fmt ", &format), chunk(b"data", &vec![0; data_bytes as usize])];
        chunk(b"RIFF", &chunks.concat())
    }

    /// Ten frames of silence, each of 1,152 samples at 48,000 a second.
    fn mp3() -> Vec<u8> {
        [&[0xff, 0xfb, 0x94, 0xc0][..], &[0; 380]].concat().repeat(10)
    }

    #[test]
    fn each_format_that_scratch_saves_is_measured() {
        assert_eq!(milliseconds(wav(1, 2, 16, &[], 4000)), Some(250.0));
        assert_eq!(milliseconds(wav(17, 512, 4, &[2, 1017], 8 * 512)), Some(1016.125));
        assert_eq!(milliseconds(mp3()), Some(240.0));
        assert_eq!(milliseconds(Vec::new()), Some(0.0));
        assert_eq!(milliseconds(b"not a sound".to_vec()), None);
    }

    #[test]
    fn a_damaged_header_causes_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let files = [wav(1, 2, 16, &[], 400), wav(17, 512, 4, &[2, 1017], 1024), mp3()];
        for mut file in files.iter().cycle().take(3000).cloned() {
            for _ in 0..3 {
                file[random.usize(..48)] = [0, 0xff, random.u8(..)][random.usize(..3)];
            }
            assert!(milliseconds(file).is_none_or(|length| length.is_finite() && length >= 0.0));
        }
    }
}
