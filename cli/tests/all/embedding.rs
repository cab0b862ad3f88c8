//! Scratch projects that are driven from Rust.

use irtool::frontends::{Pace, Source};
use irtool::runtime::Value;
use irtool::scratch::testing::Test;
use irtool::scratch::{Embedding, Event, Player, Speech, Voice};
use irtool::{Toolchain, blocks};
use serde_json::json;

pub fn source(test: &Test) -> Source {
    let mut project = test.project();
    project["monitors"] = json!([{"id": "x", "opcode": "motion_xposition", "spriteName": "Sprite", "visible": true}]);
    Source::new("project.json", project.to_string())
}

/// One for each back end, with the flag clicked.
pub fn players(test: &Test, writes: &[(&str, &str)], pace: Pace) -> Vec<Player> {
    let load = |backend| Embedding { writes, pace, backend, ..Embedding::default() }.load(source(test)).unwrap().0;
    let mut players: Vec<Player> = Toolchain::default().backends.iter().map(|backend| load(backend.name())).collect();
    players.iter_mut().for_each(Player::click_flag);
    players
}

pub fn said(events: Vec<Event>) -> Vec<String> {
    events
        .into_iter()
        .filter_map(|event| if let Event::Spoke { text, .. } = event { Some(text) } else { None })
        .collect()
}

#[test]
fn only_what_was_declared_can_be_written_and_then_with_any_value() {
    let test = Test::new(blocks! {
        data_setvariableto(VARIABLE: "open", VALUE: 1); data_addtolist(LIST: "items", ITEM: 1);
        control_forever(SUBSTACK: {
            data_changevariableby(VARIABLE: "own", VALUE: 1);
            looks_say(MESSAGE: operator_join(STRING1: data_variable(VARIABLE: "open"), STRING2: data_itemoflist(LIST: "items", INDEX: 1)))
        })
    });
    for mut player in players(&test, &[("Stage", "open"), ("Stage", "items")], Pace::Deterministic) {
        assert_eq!(said(player.step().unwrap()), ["11"]);
        player.set_variable("Stage", "open", "text").unwrap();
        player.set_list("Stage", "items", vec![true.into()]).unwrap();
        assert_eq!(said(player.step().unwrap()), ["texttrue"]);
        assert_eq!(player.variable("Stage", "own").unwrap().as_num(), Some(2.0));
        assert_eq!(player.list("Stage", "items").unwrap().len(), 1);

        let refusals = [
            (player.set_variable("Stage", "own", "text"), "was not declared"),
            (player.set_variable("Stage", "open", Value::list(Vec::new())), "only numbers"),
            (player.set_variable("Stage", "items", 1.0), "has no variable"),
            (player.set_variable("Nobody", "open", 1.0), "no sprite"),
        ];
        refusals.into_iter().for_each(|(result, cause)| assert!(result.unwrap_err().to_string().contains(cause)));
    }
    let misspelt = Embedding { writes: &[("Stage", "opne")], ..Embedding::default() }.load(source(&test));
    assert!(misspelt.err().unwrap().to_string().contains("no variable or list \"opne\""));
}

#[test]
fn keys_clicks_and_answers_reach_it_and_monitors_and_the_picture_follow() {
    let test = Test::new(blocks! { sensing_askandwait(QUESTION: "how far?"); motion_setx(X: sensing_answer()) })
        .script(blocks! { event_whenkeypressed(KEY_OPTION: "space"); motion_changexby(DX: "-50") })
        .script(blocks! { event_whenthisspriteclicked(); looks_think(MESSAGE: "ouch") });
    for mut player in players(&test, &[], Pace::Deterministic) {
        assert!(player.answer("early").is_err() && player.set_key("shift", true).is_err());
        player.step().unwrap();
        assert_eq!(player.question().as_deref(), Some("how far?"));
        player.answer("-100").unwrap();
        player.set_key("space", true).unwrap();
        player.step().unwrap();
        assert!(player.is_idle());
        assert_eq!(player.monitors().unwrap()[0].value.as_num(), Some(-150.0));
        assert_eq!(player.picture().unwrap().get_pixel(30, 180).0, [204, 204, 204, 255]);
        player.set_mouse(-200, 0, true);
        let thought = Event::Spoke { sprite: "Sprite".into(), kind: Speech::Think, text: "ouch".into() };
        assert_eq!(player.step().unwrap(), [thought]);
        player.click_flag();
        assert_eq!(said(player.step().unwrap()), ["how far?"]);
        player.stop();
        assert!(player.is_idle() && player.question().is_none());
    }
}

#[test]
fn sounds_and_notes_are_events() {
    let test = Test::new(blocks! {
        music_midiSetInstrument(INSTRUMENT: 41); sound_play(SOUND_MENU: "beep"); sound_seteffectto(EFFECT: "pan", VALUE: 500);
        sound_stopallsounds(); music_midiPlayDrumForBeats(DRUM: 39, BEATS: 0); music_playNoteForBeats(NOTE: 200, BEATS: 2)
    });
    let (sprite, sound, volume) = (|| "Sprite".to_owned(), || "beep".to_owned(), 100.0);
    let voice = Voice { instrument: 7, ..Voice::default() };
    let expected = [
        Event::SoundStarted { sprite: sprite(), sound: sound(), asset: None, volume, voice },
        Event::SoundChanged { sprite: sprite(), sound: sound(), volume, voice: Voice { pan: 100.0, ..voice } },
        Event::SoundStopped { sprite: sprite(), sound: sound() },
        Event::Drum { drum: 7, volume },
        Event::Note { note: 130.0, seconds: 2.0, volume, instrument: 7 },
    ];
    for mut player in players(&test, &[], Pace::Deterministic) {
        assert_eq!((0..3).flat_map(|_| player.step().unwrap()).collect::<Vec<_>>(), expected);
    }
}
