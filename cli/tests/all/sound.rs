//! What a project sounds like, as `--record-sound` writes it and as a player's mixer gives it.

use std::f64::consts::TAU;
use std::io::Cursor;
use std::sync::Arc;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use irtool::blocks;
use irtool::frontends::{Pace, RunOptions};
use irtool::hosts::Bundle;
use irtool::scratch::testing::Test;
use irtool_scratch_host::{Mixer, Player, Primitives};
use serde_json::json;

use crate::command::Folder;

const FRAMES_PER_MILLISECOND: usize = 48;
const RECORD: &str = "run . --deterministic --record-sound out.wav";

/// Half a second of 400 Hz, with an amplitude of 0.5.
fn beep() -> Vec<u8> {
    let spec = WavSpec { channels: 1, sample_rate: 8000, bits_per_sample: 16, sample_format: SampleFormat::Int };
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, spec).unwrap();
    for index in 0..4000 {
        writer.write_sample((16384.0 * (TAU * f64::from(index) / 20.0).sin()) as i16).unwrap();
    }
    writer.finalize().unwrap();
    file.into_inner()
}

fn project(test: &Test) -> Folder {
    let mut project = test.project();
    for target in project["targets"].as_array_mut().unwrap() {
        target["costumes"] = json!([{"name": "plain", "md5ext": "plain.svg"}]);
        target["sounds"][0]["md5ext"] = json!("beep.wav");
    }
    let costume = br#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"/>"#;
    Folder::with(&[("project.json", project.to_string().as_bytes()), ("plain.svg", costume), ("beep.wav", &beep())])
}

#[derive(PartialEq)]
struct Sound(Vec<[i16; 2]>);

impl Sound {
    fn read(folder: &Folder) -> Sound {
        let reader = WavReader::open(folder.path("out.wav")).unwrap();
        assert_eq!((reader.spec().channels, reader.spec().sample_rate), (2, Mixer::SAMPLE_RATE));
        let samples: Vec<i16> = reader.into_samples().map(Result::unwrap).collect();
        Sound(samples.as_chunks().0.to_vec())
    }

    fn record(test: &Test) -> Sound {
        let folder = project(test);
        folder.output(RECORD);
        Sound::read(&folder)
    }

    fn milliseconds(&self) -> usize {
        self.0.len() / FRAMES_PER_MILLISECOND
    }

    /// The 100 ms from a time.
    fn window(&self, milliseconds: usize) -> &[[i16; 2]] {
        &self.0[milliseconds * FRAMES_PER_MILLISECOND..][..100 * FRAMES_PER_MILLISECOND]
    }

    /// The left and right peaks, in percent of the beep's.
    fn levels_at(&self, milliseconds: usize) -> [u32; 2] {
        let peak = |channel: usize| self.window(milliseconds).iter().map(|frame| frame[channel].unsigned_abs()).max();
        [0, 1].map(|channel| (f64::from(peak(channel).unwrap()) / 163.84).round() as u32)
    }

    /// To the nearest 100 Hz, by the left channel's zero crossings.
    fn frequency_at(&self, milliseconds: usize) -> usize {
        let rises = self.window(milliseconds).windows(2).filter(|pair| pair[0][0] < 0 && pair[1][0] >= 0).count();
        (rises + 5) / 10 * 100
    }
}

#[test]
fn a_recording_is_as_long_as_the_run_and_the_same_each_time() {
    let folder = project(&Test::new(blocks! {
        control_wait(DURATION: 0.2);
        control_forever(SUBSTACK: { sound_play(SOUND_MENU: "beep"); music_playDrumForBeats(DRUM: 1, BEATS: 0.25) })
    }));
    let [first, second] = ["-O0", "-O2"].map(|level| {
        folder.output(&format!("{RECORD} --frames 30 {level}"));
        Sound::read(&folder)
    });
    assert!(first == second);
    assert_eq!(first.0.len(), 48_000);
    assert_eq!(first.levels_at(90), [0, 0]);
    assert!(first.levels_at(250)[0] >= 100);
}

#[test]
fn a_sound_that_outlasts_the_scripts_is_heard_to_its_end() {
    let sound = Sound::record(&Test::new(blocks! { sound_play(SOUND_MENU: "beep") }));
    assert!((500..=510).contains(&sound.milliseconds()));
    assert_eq!((sound.levels_at(400), sound.frequency_at(400)), ([100, 100], 400));
}

/// The sound then lasts twice as long as it was due to, and can still be changed and stopped after that time.
#[test]
fn volume_and_effects_change_a_sound_that_is_playing() {
    let sound = Sound::record(&Test::new(blocks! {
        sound_play(SOUND_MENU: "beep"); sound_seteffectto(EFFECT: "pitch", VALUE: "-120"); control_wait(DURATION: 0.2);
        sound_seteffectto(EFFECT: "pan", VALUE: "-100"); control_wait(DURATION: 0.25);
        sound_setvolumeto(VOLUME: 40); control_wait(DURATION: 0.2);
        sound_stopallsounds(); control_wait(DURATION: 0.3)
    }));
    assert_eq!(sound.frequency_at(100), 200);
    assert_eq!([100, 350, 620, 880].map(|time| sound.levels_at(time)), [[100, 100], [100, 0], [40, 0], [0, 0]]);
}

#[test]
fn the_stop_button_silences_a_sound_and_lets_a_note_ring_on() {
    let levels = |blocks| {
        let folder = project(&Test::new(blocks));
        let input = [json!({"frame": 6, "button": "stop"}), json!({"frame": 15, "button": "close"})];
        std::fs::write(folder.path("input"), format!("{}\n{}\n", input[0], input[1])).unwrap();
        folder.output(&format!("{RECORD} --input input"));
        [50, 300].map(|time| Sound::read(&folder).levels_at(time)[0] > 0)
    };
    assert_eq!(levels(blocks! { sound_playuntildone(SOUND_MENU: "beep") }), [true, false]);
    assert_eq!(levels(blocks! { music_playNoteForBeats(NOTE: 60, BEATS: 1) }), [true, true]);
}

#[test]
fn a_note_has_its_pitch_and_its_length() {
    let sound = Sound::record(&Test::new(blocks! {
        music_setInstrument(INSTRUMENT: 13); music_playNoteForBeats(NOTE: 67, BEATS: 0.6); music_restForBeats(BEATS: 0.3)
    }));
    assert_eq!(sound.frequency_at(200), 400);
    assert!(sound.levels_at(480)[0] > 0);
    assert_eq!(sound.levels_at(780), [0, 0]);
}

#[test]
fn recording_changes_nothing_and_a_damaged_or_missing_sound_is_silent() {
    let folder =
        project(&Test::new(blocks! { sound_playuntildone(SOUND_MENU: "beep"); looks_say(MESSAGE: sensing_timer()) }));
    assert_eq!(folder.output(RECORD), folder.output("run . --deterministic"));

    let is_silent = || folder.feed(RECORD, b"").status == 0 && Sound::read(&folder).levels_at(100) == [0, 0];
    std::fs::write(folder.path("beep.wav"), &beep()[..30]).unwrap();
    assert!(is_silent());
    std::fs::remove_file(folder.path("beep.wav")).unwrap();
    assert!(is_silent());
}

#[test]
fn a_built_project_carries_its_sounds_and_a_player_records_what_its_mixer_gives() {
    let folder =
        project(&Test::new(blocks! { sound_play(SOUND_MENU: "beep"); music_playDrumForBeats(DRUM: 4, BEATS: 1) }));
    folder.output("build . --no-player -o built");
    std::fs::remove_file(folder.path("beep.wav")).unwrap();

    let file = Arc::new(std::fs::File::create(folder.path("out.wav")).unwrap());
    let mut options = RunOptions { pace: Pace::Deterministic, sound_recording: Some(file), ..RunOptions::default() };
    let bundle = Bundle::open(&folder.path("built")).unwrap();
    // SAFETY: we have just built it.
    #[allow(unsafe_code)]
    let mut player = unsafe { Player::load(&bundle, Primitives::standard(), &mut options) }.unwrap();
    let mixer = player.mixer();
    let mut live = vec![[0.0; 2]; 6 * 1600];
    player.click_flag();
    for frame in live.chunks_mut(1600) {
        player.step().unwrap();
        mixer.fill(frame);
    }
    assert!(player.finish(false).unwrap().has_recorded);

    let live = Sound(live.iter().map(|frame| frame.map(|sample| (sample * 32768.0) as i16)).collect());
    assert!(live == Sound::read(&folder));
    assert!(live.levels_at(50)[0] > 110);
}
