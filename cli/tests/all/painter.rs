//! The painter, which draws the stage for a window: at any scale, and only where it has changed.

use irtool::frontends::{Pace, Source};
use irtool::scratch::testing::Test;
use irtool::scratch::{Embedding, Painter, Player};
use irtool::{Pipeline, blocks};

use crate::support::root;

fn player(source: Source) -> Player {
    let pipeline = Pipeline::level(0);
    let embedding = Embedding { pace: Pace::Deterministic, backend: "interp", pipeline, ..Embedding::default() };
    let (mut player, _) = embedding.load(source).unwrap();
    player.click_flag();
    player
}

/// Clones that come, move, turn, change their looks and layers, draw, stamp, speak and go, all at random.
fn crowd() -> Source {
    let test = Test::new(blocks! {
        control_forever(SUBSTACK: {
            control_create_clone_of(CLONE_OPTION: "_myself_");
            control_if(CONDITION: operator_equals(OPERAND1: operator_random(FROM: 1, TO: 12), OPERAND2: 1), SUBSTACK: { pen_clear() })
        })
    })
    .script(blocks! {
        control_start_as_clone();
        motion_goto(TO: "_random_");
        looks_setsizeto(SIZE: operator_random(FROM: 10, TO: 120));
        looks_seteffectto(EFFECT: "ghost", VALUE: operator_random(FROM: "-50", TO: 60));
        control_wait(DURATION: operator_random(FROM: 0, TO: 0.2));
        pen_setPenSizeTo(SIZE: operator_random(FROM: 1, TO: 14)); pen_penDown();
        motion_turnright(DEGREES: operator_random(FROM: 0, TO: 359));
        motion_movesteps(STEPS: 70); pen_stamp();
        looks_seteffectto(EFFECT: "whirl", VALUE: 90);
        looks_sayforsecs(MESSAGE: operator_random(FROM: 1, TO: 999), SECS: 0.1);
        looks_gotofrontback(FRONT_BACK: "back");
        control_wait(DURATION: 0.1);
        control_delete_this_clone()
    });
    Source::new("project.json", test.project().to_string())
}

#[test]
fn at_scale_1_it_gives_the_picture_of_the_stage() {
    let cases = ["picture_effects", "picture_pen", "picture_bubbles"];
    let files = cases.map(|case| Source::read(root().join(format!("testdata/scratch/states/{case}.sb3"))).unwrap());
    for source in files.into_iter().chain([crowd()]) {
        let (mut player, mut painter) = (player(source), Painter::default());
        for frame in 0..20 {
            player.step().unwrap();
            painter.update(player.scene().unwrap());
            assert!(*painter.paint(1.0) == player.picture().unwrap(), "frame {frame}");
        }
    }
}

#[test]
fn repainting_what_has_changed_gives_what_painting_everything_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut player, mut painter) = (player(crowd()), Painter::default());
    let mut scenes = Vec::new();
    let mut scale = 1.0;
    for frame in 0..60 {
        player.step().unwrap();
        scenes.push(player.scene().unwrap());
        painter.update(scenes[frame].clone());
        if frame % 15 == 0 {
            scale = 0.4 + 1.6 * random.f64();
        }
        if random.u8(..4) > 0 {
            let mut fresh = Painter::default();
            scenes.iter().for_each(|scene| fresh.update(scene.clone()));
            assert!(painter.paint(scale) == fresh.paint(scale), "frame {frame} at scale {scale}");
        }
    }
}

#[test]
fn vectors_and_the_pen_are_sharp_at_any_scale() {
    let mut player = player(Source::read(root().join("testdata/tour/rocket.sb3")).unwrap());
    player.step().unwrap();
    player.answer("Ada").unwrap();
    player.set_key("right arrow", true).unwrap();
    (0..40).for_each(|_| drop(player.step().unwrap()));
    let mut painter = Painter::default();
    painter.update(player.scene().unwrap());
    for scale in [1, 4] {
        let picture = painter.paint(scale.into());
        // A column through the trail and the horizon has three edges.
        let column: Vec<[u8; 4]> = (200 * scale..340 * scale).map(|y| picture.get_pixel(110 * scale, y).0).collect();
        let flat = [[0x10, 0x20, 0x40, 255], [0, 255, 255, 255], [0x55, 0x55, 0x77, 255]];
        assert!(flat.iter().all(|colour| column.contains(colour)));
        assert!(column.iter().filter(|colour| !flat.contains(colour)).count() <= 3, "at scale {scale}");
    }
}
