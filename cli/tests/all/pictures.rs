//! The stage as a picture, and projects whose files are not where or what they should be.

use image::RgbImage;
use serde_json::{Value, json};

use crate::command::Folder;
use crate::sb3::{project, say, zip};
use crate::support::{files, root};

const RED: &str =
    r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 480 360"><path d="M0 0h480v360H0z" fill="red"/></svg>"#;

fn picture(folder: &Folder, name: &str) -> RgbImage {
    image::open(folder.path(name)).unwrap().to_rgb8()
}

/// A stage that says "hi", with this file as its backdrop.
fn with_backdrop(file: &str) -> String {
    let mut project: Value = serde_json::from_str(&project(json!({"a": say("hi")}))).unwrap();
    project["targets"][0]["costumes"] = json!([{"name": "Löwe 狮", "md5ext": file}]);
    project.to_string()
}

/// The colour of the middle of the stage at the end of a run, and the warnings.
fn middle(folder: &Folder, line: &str) -> ([u8; 3], String) {
    let outcome = folder.feed(&format!("run {line} --screenshot out.png"), b"");
    assert_eq!((outcome.status, outcome.output.as_str()), (0, "hi\n"), "{outcome:?}");
    (picture(folder, "out.png").get_pixel(190, 230).0, outcome.errors)
}

/// Ours and the official renderer's.
fn screenshots(case: &str) -> [RgbImage; 2] {
    let expected = root().join(format!("testdata/scratch/states/{case}.png"));
    let folder = Folder::with(&[("p.sb3", &std::fs::read(expected.with_extension("sb3")).unwrap())]);
    folder.output("run p.sb3 --deterministic --screenshot out.png");
    [picture(&folder, "out.png"), image::open(&expected).unwrap().to_rgb8()]
}

#[test]
fn effects_and_the_pen_look_as_in_scratch_but_for_a_few_edges() {
    for case in ["picture_effects", "picture_pen"] {
        let [ours, theirs] = screenshots(case);
        let differs = |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|at| a[at].abs_diff(b[at]) > 32);
        let count = ours.pixels().zip(theirs.pixels()).filter(differs).count();
        assert!(count < 100, "{case}: {count} pixels differ");
    }
}

/// A project that has lost its costumes stands on such marks, if it senses black.
#[test]
fn the_question_mark_of_a_missing_vector_is_black_where_chromiums_is() {
    let folder = Folder::with(&[("project.json", with_backdrop("lost.svg").as_bytes())]);
    assert_eq!(folder.feed("run . --screenshot out.png", b"").status, 0);
    let stage = picture(&folder, "out.png");
    // The speech bubble has no black.
    let black: Vec<_> = stage.enumerate_pixels().filter(|(_, _, pixel)| pixel[0] < 8).map(|(x, y, _)| (x, y)).collect();
    let extent = |values: Vec<u32>| values.iter().max().unwrap() - values.iter().min().unwrap() + 1;
    let (columns, rows) = black.iter().copied().unzip();
    assert_eq!([extent(columns), extent(rows)], [44, 86]);
    assert_eq!(black.len(), 867);
}

/// A size just above 100 would otherwise double the resolution at which a vector is drawn and sensed.
#[test]
fn a_size_counts_only_to_single_precision() {
    let [exact, converted, larger] = [100.0, 100.00000002328306, 100.001].map(|size| {
        let mut project: Value = serde_json::from_str(&with_backdrop("lost.svg")).unwrap();
        let sprite = json!({"name": "Sprite", "size": size, "costumes": [{"name": "lost", "md5ext": "lost.svg"}]});
        project["targets"].as_array_mut().unwrap().push(sprite);
        let folder = Folder::with(&[("project.json", project.to_string().as_bytes())]);
        assert_eq!(folder.feed("run . --screenshot out.png", b"").status, 0);
        picture(&folder, "out.png")
    });
    assert!(converted == exact && larger != exact);
}

/// The font is another, and so only the room that each takes with its sprite is compared.
#[test]
fn bubbles_stand_where_they_do_in_scratch() {
    for rows in [0..180, 180..360] {
        let [ours, theirs] = screenshots("picture_bubbles").map(|picture| {
            let inked = picture.enumerate_pixels().filter(|(_, y, pixel)| rows.contains(y) && pixel.0 != [255; 3]);
            inked.fold([480, 360, 0, 0], |[a, b, c, d], (x, y, _)| [x.min(a), y.min(b), x.max(c), y.max(d)])
        });
        assert!((0..4).all(|side| ours[side].abs_diff(theirs[side]) <= [8, 0][side % 2]), "{ours:?} {theirs:?}");
    }
}

#[test]
fn a_recording_lasts_as_long_as_the_run_and_holds_only_what_changes() {
    let folder =
        Folder::with(&[("p.sb3", &std::fs::read(root().join("testdata/scratch/states/motion_glide.sb3")).unwrap())]);
    folder.output("run p.sb3 --deterministic --frames 15 --record out.gif");
    let frames = gif::Decoder::new(std::fs::File::open(folder.path("out.gif")).unwrap()).unwrap().into_iter();
    let frames: Vec<_> = frames.map(Result::unwrap).collect();
    assert_eq!(frames.iter().map(|frame| frame.delay).sum::<u16>(), 49);
    assert!(frames.len() > 5 && frames[0].width == 480 && frames[1].width < 480);
    Folder::with(&[("a.tiny", b"fn main() {}")]).assert_fails(
        "run a.tiny --record a.gif",
        1,
        &["only a Scratch project"],
    );
}

/// The picture that a viewer shows at the end of an animation.
fn last_frame(folder: &Folder, name: &str) -> RgbImage {
    use image::AnimationDecoder;
    let file = std::io::BufReader::new(std::fs::File::open(folder.path(name)).unwrap());
    let frame = image::codecs::gif::GifDecoder::new(file).unwrap().into_frames().last().unwrap().unwrap();
    image::DynamicImage::from(frame.into_buffer()).to_rgb8()
}

#[test]
fn the_last_frame_of_a_recording_looks_like_the_screenshot() {
    let cases = ["recording/small_gradient", "states/picture_effects", "states/picture_pen", "states/motion_glide"];
    for case in cases {
        let folder =
            Folder::with(&[("p.sb3", &std::fs::read(root().join(format!("testdata/scratch/{case}.sb3"))).unwrap())]);
        folder.output("run p.sb3 --deterministic --frames 20 --record a.gif --screenshot a.png");
        let (recorded, screenshot) = (last_frame(&folder, "a.gif"), picture(&folder, "a.png"));
        let worst = recorded.iter().zip(screenshot.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(worst <= 16, "{case}: a channel is off by {worst}");
    }
}

/// What is in the file is not in memory.
#[test]
fn a_recording_is_streamed_while_the_project_runs() {
    use std::sync::Arc;

    use irtool::frontends::{Pace, RunOptions};
    use irtool::{Pipeline, Toolchain};

    /// Notes the length of the recording whenever the project says something.
    struct Probe {
        recording: Arc<std::fs::File>,
        length: u64,
    }
    impl std::io::Write for Probe {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.length = self.recording.metadata()?.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let blocks = irtool::blocks! {
        control_repeat(TIMES: 60, SUBSTACK: { motion_turnright(DEGREES: 7); motion_movesteps(STEPS: 9) });
        looks_say(MESSAGE: "done")
    };
    let program =
        crate::support::lower("project.json", &irtool::scratch::testing::Test::new(blocks).project().to_string());
    let toolchain = Toolchain::default();
    let compiled = toolchain.compile(program, &Pipeline::level(0), toolchain.backend("interp").unwrap()).unwrap();
    let file = Arc::new(tempfile::tempfile().unwrap());
    let options = RunOptions { pace: Pace::Deterministic, recording: Some(file.clone()), ..RunOptions::default() };
    let mut probe = Probe { recording: file.clone(), length: 0 };
    assert!(compiled.run(&options, &mut probe).unwrap().has_recorded);
    let (before_the_end, whole) = (probe.length, file.metadata().unwrap().len());
    assert!(before_the_end > whole * 3 / 4, "{before_the_end} of {whole} bytes");
}

#[test]
fn a_project_may_be_a_folder_or_a_bare_file_and_its_ir_takes_pictures_from_either() {
    let folder = Folder::with(&[("project.json", with_backdrop("red.svg").as_bytes()), ("red.svg", RED.as_bytes())]);
    folder.output("opt . -o p.ir");
    for line in [".", "project.json", "p.ir --assets ."] {
        assert_eq!(middle(&folder, line), ([255, 0, 0], String::new()), "{line}");
    }
    folder.assert_fails("run p.ir --screenshot out.png", 1, &["Löwe 狮", "--assets"]);
    assert_eq!(folder.feed("run -", with_backdrop("red.svg").as_bytes()).output, "hi\n");
}

#[test]
fn a_missing_or_broken_picture_is_a_question_mark_with_one_warning() {
    let png = std::fs::read(&files("scratch/states", "png")[0]).unwrap();
    for name in ["gone.svg", "text.svg", "cut.png"] {
        let files = [
            ("project.json", with_backdrop(name).into_bytes()),
            ("text.svg", b"<svg".into()),
            ("cut.png", png[..200].into()),
        ];
        let (colour, warnings) = middle(&Folder::with(&files.each_ref().map(|file| (file.0, &file.1[..]))), ".");
        assert_eq!(
            (colour, warnings.lines().count()),
            (if name == "cut.png" { [255; 3] } else { [204; 3] }, 1),
            "{name}"
        );
        assert!(warnings.contains(r#"the costume "Löwe 狮" of "Stage" is missing or broken"#), "{warnings}");
    }
}

#[test]
fn a_project_cannot_make_us_read_another_file() {
    let outside = Folder::with(&[("red.svg", RED.as_bytes())]);
    let secret = outside.path("red.svg").display().to_string();
    let linking = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 480 360"><image href="{secret}" width="480" height="360"/></svg>"#
    );
    for name in [&secret, &format!("../../../../../../{secret}"), "link.svg", "linking.svg"] {
        let folder =
            Folder::with(&[("project.json", with_backdrop(name).as_bytes()), ("linking.svg", linking.as_bytes())]);
        std::os::unix::fs::symlink(&secret, folder.path("link.svg")).unwrap();
        assert_ne!(middle(&folder, ".").0, [255, 0, 0], "{name}");
    }
}

#[test]
fn older_formats_and_lone_sprites_are_refused_with_what_to_do() {
    let cases = [
        ("a.sb", b"ScratchV02...".to_vec(), ["Scratch 1.4", "save it"]),
        ("a.sprite2", zip("sprite.json", r#"{"objName": "Cat"}"#), ["lone sprite", "upload it"]),
        ("a.json", br#"{"objName": "Cat"}"#.to_vec(), ["lone sprite", "upload it"]),
        ("a.sprite3", zip("sprite.json", "{}"), ["lone sprite", "upload it"]),
        ("sprite.json", br#"{"isStage": false}"#.to_vec(), ["lone sprite", "upload it"]),
    ];
    for (name, bytes, words) in cases {
        Folder::with(&[(name, &bytes)]).assert_fails(&format!("run {name}"), 1, &words);
    }
}

#[test]
fn an_svg_is_read_as_leniently_as_scratch_reads_it_and_loses_what_scratch_drops() {
    let whole = r#"<path id="p" d="M0 0h480v360H0z" fill="red"/>"#;
    let tile = r#"<pattern id="t" width="1e5" height="1e5" patternUnits="userSpaceOnUse"><rect width="9" height="9"/></pattern>"#;
    let cases = [
        (format!(r#"<svg viewbox="0 0 480 360" inkscape:version="1"><sodipodi:view/><g>{whole}"#), [255, 0, 0]),
        (format!(r#"<svg viewBox="0 0 480 360"><a>{whole}</a>&nbsp;</svg>"#), [255, 0, 0]),
        (format!(r##"<svg viewBox="0 0 480 360"><defs>{whole}</defs><use href="#p"/></svg>"##), [255; 3]),
        (format!(r#"<svg viewBox="0 0 480 360">{tile}<path d="M0 0h480v360H0z" fill="url(#t)"/></svg>"#), [255; 3]),
    ];
    for (svg, colour) in cases {
        let folder = Folder::with(&[("project.json", with_backdrop("a.svg").as_bytes()), ("a.svg", svg.as_bytes())]);
        assert_eq!(middle(&folder, "."), (colour, String::new()), "{svg}");
    }
}

#[test]
fn a_photo_is_turned_as_its_camera_says() {
    use image::ImageEncoder;
    // One entry: the orientation is a quarter turn clockwise.
    let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let mut photo = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut photo);
    encoder.set_exif_metadata(exif.into()).unwrap();
    RgbImage::new(400, 40).write_with_encoder(encoder).unwrap();
    let folder = Folder::with(&[("project.json", with_backdrop("a.jpg").as_bytes()), ("a.jpg", &photo)]);
    folder.output("run . --screenshot out.png");
    let stage = picture(&folder, "out.png");
    assert_eq!([stage.get_pixel(240, 100).0, stage.get_pixel(160, 180).0], [[0; 3], [255; 3]]);
    folder.assert_fails("run . --screenshot out.jpg", 2, &["only a .png"]);
}

#[test]
fn a_broken_bare_project_is_not_taken_for_ir() {
    let text = with_backdrop("a.svg");
    Folder::with(&[("project.json", &text.as_bytes()[..60])]).assert_fails("run .", 1, &["project.json is broken"]);
}
