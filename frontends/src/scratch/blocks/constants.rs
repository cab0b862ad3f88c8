//! The blocks that do nothing or always report the same, because they are obsolete or because there is no microphone,
//! camera, device or network.

use irtool_ir::Arg;
use irtool_scratch_host::NO_LOUDNESS;

use super::{Block, Body};

const OBSOLETE: [&str; 9] = [
    "looks_changestretchby",
    "looks_hideallsprites",
    "looks_setstretchto",
    "motion_align_scene",
    "motion_scroll_right",
    "motion_scroll_up",
    "motion_xscroll",
    "motion_yscroll",
    "sensing_userid",
];
const IGNORED: [&str; 9] = [
    "coreExample_exampleWithInlineImage",
    "ev3_motorSetPower",
    "faceSensing_goToPart",
    "faceSensing_pointInFaceTiltDirection",
    "faceSensing_setSizeToFaceSize",
    "text2speech_setLanguage",
    "text2speech_setVoice",
    "videoSensing_setVideoTransparency",
    "videoSensing_videoToggle",
];
const FALSE: [&str; 8] = [
    "faceSensing_faceIsDetected",
    "gdxfor_isFreeFalling",
    "gdxfor_isTilted",
    "microbit_isButtonPressed",
    "microbit_isTilted",
    "sensing_loud",
    "sensing_online",
    "wedo2_isTilted",
];
const READINGS: [(&str, f64); 9] = [
    ("ev3_getBrightness", 0.0),
    ("ev3_getDistance", 0.0),
    ("faceSensing_faceSize", 100.0),
    ("faceSensing_faceTilt", 90.0),
    ("gdxfor_getForce", 0.0),
    ("gdxfor_getTilt", 0.0),
    ("sensing_loudness", NO_LOUDNESS),
    ("videoSensing_videoOn", -1.0),
    ("wedo2_getDistance", 0.0),
];

pub fn all() -> Vec<Block> {
    let constant = |opcode, value: Arg| Block::new(opcode, &[], Body::Constant(value));
    let inert = OBSOLETE.into_iter().chain(IGNORED).map(|opcode| constant(opcode, Arg::Unit));
    let never_true = FALSE.map(|opcode| constant(opcode, false.into()));
    let readings = READINGS.map(|(opcode, value)| constant(opcode, value.into()));
    inert.chain(never_true).chain(readings).collect()
}
