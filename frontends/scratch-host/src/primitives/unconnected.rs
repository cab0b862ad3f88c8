//! Scratch's other extensions, as they behave with no device, camera or network. Their commands still take their time.

use irtool_runtime::Value;

use super::Cares;
use super::In::{self, *};
use super::{Primitive, Waits};
use crate::values::{is_text, number, units};
use crate::world::World;

/// How long a message to a device is given, in milliseconds.
const SENDING: f64 = 100.0;
const LONGEST_RUN: f64 = 15_000.0;
const LONGEST_TONE: f64 = 3_000.0;

const DURATION: &[In] = &[Num("DURATION")];
const TIME: &[In] = &[Num("TIME")];
const PORT: &[In] = &[Num("PORT")];
const WORDS: &[In] = &[Any("WORDS", Cares::all())];

const SENT: [&str; 12] = [
    "boost_motorOff",
    "boost_motorOn",
    "boost_setLightHue",
    "boost_setMotorDirection",
    "boost_setMotorPower",
    "microbit_displayClear",
    "microbit_displaySymbol",
    "wedo2_motorOff",
    "wedo2_motorOn",
    "wedo2_setLightHue",
    "wedo2_setMotorDirection",
    "wedo2_startMotorPower",
];
const NEVER_FIRING: [&str; 13] = [
    "boost_whenTilted",
    "ev3_whenButtonPressed",
    "faceSensing_whenFaceDetected",
    "faceSensing_whenSpriteTouchesPart",
    "faceSensing_whenTilted",
    "gdxfor_whenForcePushedOrPulled",
    "gdxfor_whenGesture",
    "gdxfor_whenTilted",
    "microbit_whenButtonPressed",
    "microbit_whenGesture",
    "microbit_whenPinConnected",
    "microbit_whenTilted",
    "wedo2_whenTilted",
];

pub fn all() -> Vec<Primitive> {
    let never = NEVER_FIRING.map(|opcode| Primitive::edge(opcode, &[], |_, _| false));
    let commands = commands().map(|command| command.waiting(Waits::Parked));
    never.into_iter().chain(commands).chain(reporters()).chain(hats()).collect()
}

fn commands() -> impl Iterator<Item = Primitive> {
    let run = |world: &mut World<'_>, a: &[Value]| world.sleep((1000.0 * number(&a[0])).clamp(0.0, LONGEST_RUN));
    let tone = |world: &mut World<'_>, a: &[Value]| {
        if number(&a[0]) > 0.0 {
            world.sleep((1000.0 * number(&a[0])).min(LONGEST_TONE));
        }
    };
    SENT.map(|opcode| Primitive::host(opcode, &[], |world, _| world.sleep(SENDING))).into_iter().chain([
        Primitive::host("boost_motorOnFor", DURATION, run),
        Primitive::host("boost_motorOnForRotation", &[], |world, _| world.sleep(0.0)),
        Primitive::host("ev3_beep", TIME, tone),
        Primitive::host("ev3_motorTurnClockwise", TIME, run),
        Primitive::host("ev3_motorTurnCounterClockwise", TIME, run),
        // Up to 19 letters scroll past, each six columns wide.
        Primitive::host("microbit_displayText", &[Text("TEXT")], |world, a| {
            world.sleep(720.0 * (units(&a[0]).len().min(19) + 1) as f64);
        }),
        Primitive::host("text2speech_speakAndWait", &[], |world, _| world.sleep(0.0)),
        Primitive::host("translate_getTranslate", WORDS, |world, a| {
            world.sleep(0.0);
            a[0].clone()
        }),
        Primitive::host("wedo2_motorOnFor", DURATION, run),
        Primitive::host("wedo2_playNoteFor", DURATION, tone),
    ])
}

fn is_any(value: &Value, words: &[&str]) -> bool {
    words.iter().any(|word| is_text(value, word))
}

/// A reading is a zero with the sign of its direction, and there is none for a direction that is not in the menu.
fn level(direction: &Value, negative: &[&str], positive: &[&str]) -> Value {
    let zero = is_any(direction, negative).then_some(-0.0).or(is_any(direction, positive).then_some(0.0));
    zero.map(Value::from).unwrap_or_default()
}

fn at_port(port: &Value, reading: Value) -> Value {
    if [0.0, 1.0, 2.0, 3.0].contains(&number(port)) { reading } else { Value::UNIT }
}

fn reporters() -> [Primitive; 11] {
    let axis = |_: &mut World<'_>, a: &[Value]| level(&a[0], &[], &["x", "y", "z"]);
    [
        Primitive::host("boost_getMotorPosition", &[Text("MOTOR_REPORTER_ID")], |_, a| {
            if is_any(&a[0], &["A", "B", "C", "D"]) { Value::from(0.0) } else { false.into() }
        }),
        Primitive::host("boost_getTiltAngle", &[Text("TILT_DIRECTION")], |_, a| {
            level(&a[0], &["up", "right"], &["down", "left"])
        }),
        Primitive::host("boost_seeingColor", &[Text("COLOR")], |_, a| is_text(&a[0], "none")),
        Primitive::host("coreExample_exampleOpcode", &[], |world, _| {
            Value::from(world.stage.sprite(world.stage.stage).name.as_str())
        }),
        Primitive::host("ev3_buttonPressed", PORT, |_, a| at_port(&a[0], false.into())),
        Primitive::host("ev3_getMotorPosition", PORT, |_, a| at_port(&a[0], 0.0.into())),
        Primitive::host("gdxfor_getAcceleration", &[Text("DIRECTION")], axis),
        Primitive::host("gdxfor_getSpinSpeed", &[Text("DIRECTION")], axis),
        Primitive::host("microbit_getTiltAngle", &[Text("DIRECTION")], |_, a| {
            level(&a[0], &["front", "left"], &["back", "right"])
        }),
        Primitive::host("translate_getViewerLanguage", &[], |_, _| Value::from("English")),
        Primitive::host("wedo2_getTiltAngle", &[Text("TILT_DIRECTION")], |_, a| {
            level(&a[0], &["up", "left"], &["down", "right"])
        }),
    ]
}

fn hats() -> [Primitive; 7] {
    [
        Primitive::edge("boost_whenColor", &[Text("COLOR")], |_, a| is_text(&a[0], "none")),
        Primitive::edge("ev3_whenBrightnessLessThan", &[Num("DISTANCE")], |_, a| number(&a[0]) > 0.0),
        Primitive::edge("ev3_whenDistanceLessThan", &[Num("DISTANCE")], |_, a| number(&a[0]) > 0.0),
        // A Makey Makey is a keyboard. A key that is held fires in every other frame.
        Primitive::edge("makeymakey_whenMakeyKeyPressed", &[Text("KEY")], |world, a| {
            let arrow = is_any(&a[0], &["LEFT", "UP", "RIGHT", "DOWN"]).then(|| format!("{} arrow", a[0]));
            let named = arrow.or(is_text(&a[0], "SPACE").then(|| a[0].to_string()));
            let key = named.map_or(a[0].clone(), |name| name.to_lowercase().as_str().into());
            world.clock.frame() % 2 == 0 && world.devices.is_pressed(&key)
        }),
        Primitive::edge("makeymakey_whenCodePressed", &[Text("SEQUENCE")], |world, a| {
            let code = a[0].to_string().to_uppercase();
            code.contains(' ') && world.devices.has_spelt(&code, world.clock.now() - 100.0)
        }),
        Primitive::edge("videoSensing_whenMotionGreaterThan", &[Num("REFERENCE")], |_, a| number(&a[0]) < -1.0),
        Primitive::edge("wedo2_whenDistance", &[Text("OP"), Num("REFERENCE")], |_, a| {
            if is_text(&a[0], "<") { number(&a[1]) > 0.0 } else { is_text(&a[0], ">") && number(&a[1]) < 0.0 }
        }),
    ]
}
