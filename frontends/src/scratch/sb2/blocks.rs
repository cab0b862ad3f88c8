//! The Scratch 3 block that each block of Scratch 2 becomes.

use std::sync::LazyLock;

use Slot::*;
use rustc_hash::FxHashMap;

use super::json::Json;

/// What one positional argument becomes. A variant that holds no name implies it.
#[derive(Clone, Copy)]
pub enum Slot {
    /// An input for a number.
    Number(&'static str),
    /// An input for text, or with a menu.
    Text(&'static str),
    Colour(&'static str),
    /// An input for a condition or a stack, in which a literal is ignored.
    Blocks(&'static str),
    /// The input for a note's pitch.
    Note,
    /// The input for the target that `of` looks at.
    Object,
    /// The input for the message that is broadcast.
    Sent,
    Field(&'static str),
    /// The field for the message that a hat waits for.
    Received,
    Variable,
    List,
    /// The field of `current`.
    TimeUnit,
    /// A field that only Scratch 3 has, with its value. It takes no argument, and so comes last.
    Fixed(&'static str, &'static str),
    /// An argument that only chooses the opcode.
    Ignored,
}

impl Slot {
    /// None if it is not an input.
    pub fn input_name(self) -> Option<&'static str> {
        match self {
            Number(name) | Text(name) | Colour(name) | Blocks(name) => Some(name),
            Note => Some("NOTE"),
            Object => Some("OBJECT"),
            Sent => Some("BROADCAST_INPUT"),
            Field(_) | Received | Variable | List | TimeUnit | Fixed(..) | Ignored => None,
        }
    }
}

/// An opcode and its slots.
type Mapping = (&'static str, &'static [Slot]);

/// None if Scratch 3 has no such block.
pub fn find(selector: &str, arguments: &[Json<'_>], is_stage: bool) -> Option<Mapping> {
    static BY_SELECTOR: LazyLock<FxHashMap<&str, Mapping>> =
        LazyLock::new(|| BLOCKS.iter().map(|&(selector, opcode, slots)| (selector, (opcode, slots))).collect());
    let argument_is = |at: usize, text: &str| arguments.get(at).is_some_and(|argument| argument.to_string() == text);
    match selector {
        "whenClicked" if is_stage => Some(("event_whenstageclicked", &[])),
        "whenSensorGreaterThan" if argument_is(0, "video motion") => {
            Some(("videoSensing_whenMotionGreaterThan", &[Ignored, Number("REFERENCE")]))
        }
        "getParam" if argument_is(1, "b") => Some(("argument_reporter_boolean", &[Field("VALUE")])),
        // Later versions of Scratch 2 put a unit separator after an extension's name, in place of the dot.
        _ => BY_SELECTOR.get(selector.replace('\u{1f}', ".").as_str()).copied(),
    }
}

/// The selector of Scratch 2, the opcode of Scratch 3 and the slots, sorted by opcode. The slots of `procDef` and `call`
/// depend on the custom block.
const BLOCKS: &[(&str, &str, &[Slot])] = &[
    ("getParam", "argument_reporter_string_number", &[Field("VALUE")]),
    ("warpSpeed", "control_all_at_once", &[Blocks("SUBSTACK")]),
    ("CLR_COUNT", "control_clear_counter", &[]),
    ("createCloneOf", "control_create_clone_of", &[Text("CLONE_OPTION")]),
    ("deleteClone", "control_delete_this_clone", &[]),
    ("doForLoop", "control_for_each", &[Variable, Text("VALUE"), Blocks("SUBSTACK")]),
    ("doForever", "control_forever", &[Blocks("SUBSTACK")]),
    ("COUNT", "control_get_counter", &[]),
    ("doIf", "control_if", &[Blocks("CONDITION"), Blocks("SUBSTACK")]),
    ("doIfElse", "control_if_else", &[Blocks("CONDITION"), Blocks("SUBSTACK"), Blocks("SUBSTACK2")]),
    ("INCR_COUNT", "control_incr_counter", &[]),
    ("doRepeat", "control_repeat", &[Number("TIMES"), Blocks("SUBSTACK")]),
    ("doUntil", "control_repeat_until", &[Blocks("CONDITION"), Blocks("SUBSTACK")]),
    ("whenCloned", "control_start_as_clone", &[]),
    ("stopScripts", "control_stop", &[Field("STOP_OPTION")]),
    ("wait:elapsed:from:", "control_wait", &[Number("DURATION")]),
    ("doWaitUntil", "control_wait_until", &[Blocks("CONDITION")]),
    ("doWhile", "control_while", &[Blocks("CONDITION"), Blocks("SUBSTACK")]),
    ("append:toList:", "data_addtolist", &[Text("ITEM"), List]),
    ("changeVar:by:", "data_changevariableby", &[Variable, Number("VALUE")]),
    ("deleteLine:ofList:", "data_deleteoflist", &[Number("INDEX"), List]),
    ("hideList:", "data_hidelist", &[List]),
    ("hideVariable:", "data_hidevariable", &[Variable]),
    ("insert:at:ofList:", "data_insertatlist", &[Text("ITEM"), Number("INDEX"), List]),
    ("getLine:ofList:", "data_itemoflist", &[Number("INDEX"), List]),
    ("lineCountOfList:", "data_lengthoflist", &[List]),
    ("list:contains:", "data_listcontainsitem", &[List, Text("ITEM")]),
    ("contentsOfList:", "data_listcontents", &[List]),
    ("setLine:ofList:to:", "data_replaceitemoflist", &[Number("INDEX"), List, Text("ITEM")]),
    ("setVar:to:", "data_setvariableto", &[Variable, Text("VALUE")]),
    ("showList:", "data_showlist", &[List]),
    ("showVariable:", "data_showvariable", &[Variable]),
    ("readVariable", "data_variable", &[Variable]),
    ("getVar:", "data_variable", &[Variable]),
    ("broadcast:", "event_broadcast", &[Sent]),
    ("doBroadcastAndWait", "event_broadcastandwait", &[Sent]),
    ("whenSceneStarts", "event_whenbackdropswitchesto", &[Field("BACKDROP")]),
    ("whenIReceive", "event_whenbroadcastreceived", &[Received]),
    ("whenGreenFlag", "event_whenflagclicked", &[]),
    ("whenSensorGreaterThan", "event_whengreaterthan", &[Field("WHENGREATERTHANMENU"), Number("VALUE")]),
    ("whenKeyPressed", "event_whenkeypressed", &[Field("KEY_OPTION")]),
    ("whenClicked", "event_whenthisspriteclicked", &[]),
    ("sceneName", "looks_backdropnumbername", &[Fixed("NUMBER_NAME", "name")]),
    ("backgroundIndex", "looks_backdropnumbername", &[Fixed("NUMBER_NAME", "number")]),
    ("changeGraphicEffect:by:", "looks_changeeffectby", &[Field("EFFECT"), Number("CHANGE")]),
    ("changeSizeBy:", "looks_changesizeby", &[Number("CHANGE")]),
    ("changeStretchBy:", "looks_changestretchby", &[Number("CHANGE")]),
    ("filterReset", "looks_cleargraphiceffects", &[]),
    ("costumeIndex", "looks_costumenumbername", &[Fixed("NUMBER_NAME", "number")]),
    ("costumeName", "looks_costumenumbername", &[Fixed("NUMBER_NAME", "name")]),
    ("goBackByLayers:", "looks_goforwardbackwardlayers", &[Number("NUM"), Fixed("FORWARD_BACKWARD", "backward")]),
    ("comeToFront", "looks_gotofrontback", &[Fixed("FRONT_BACK", "front")]),
    ("hide", "looks_hide", &[]),
    ("hideAll", "looks_hideallsprites", &[]),
    ("nextScene", "looks_nextbackdrop", &[]),
    ("nextCostume", "looks_nextcostume", &[]),
    ("say:", "looks_say", &[Text("MESSAGE")]),
    ("say:duration:elapsed:from:", "looks_sayforsecs", &[Text("MESSAGE"), Number("SECS")]),
    ("setGraphicEffect:to:", "looks_seteffectto", &[Field("EFFECT"), Number("VALUE")]),
    ("setSizeTo:", "looks_setsizeto", &[Number("SIZE")]),
    ("setStretchTo:", "looks_setstretchto", &[Number("STRETCH")]),
    ("show", "looks_show", &[]),
    ("scale", "looks_size", &[]),
    ("startScene", "looks_switchbackdropto", &[Text("BACKDROP")]),
    ("startSceneAndWait", "looks_switchbackdroptoandwait", &[Text("BACKDROP")]),
    ("lookLike:", "looks_switchcostumeto", &[Text("COSTUME")]),
    ("think:", "looks_think", &[Text("MESSAGE")]),
    ("think:duration:elapsed:from:", "looks_thinkforsecs", &[Text("MESSAGE"), Number("SECS")]),
    ("scrollAlign", "motion_align_scene", &[Field("ALIGNMENT")]),
    ("changeXposBy:", "motion_changexby", &[Number("DX")]),
    ("changeYposBy:", "motion_changeyby", &[Number("DY")]),
    ("heading", "motion_direction", &[]),
    ("glideSecs:toX:y:elapsed:from:", "motion_glidesecstoxy", &[Number("SECS"), Number("X"), Number("Y")]),
    ("gotoSpriteOrMouse:", "motion_goto", &[Text("TO")]),
    ("gotoX:y:", "motion_gotoxy", &[Number("X"), Number("Y")]),
    ("bounceOffEdge", "motion_ifonedgebounce", &[]),
    ("forward:", "motion_movesteps", &[Number("STEPS")]),
    ("heading:", "motion_pointindirection", &[Number("DIRECTION")]),
    ("pointTowards:", "motion_pointtowards", &[Text("TOWARDS")]),
    ("scrollRight", "motion_scroll_right", &[Number("DISTANCE")]),
    ("scrollUp", "motion_scroll_up", &[Number("DISTANCE")]),
    ("setRotationStyle", "motion_setrotationstyle", &[Field("STYLE")]),
    ("xpos:", "motion_setx", &[Number("X")]),
    ("ypos:", "motion_sety", &[Number("Y")]),
    ("turnLeft:", "motion_turnleft", &[Number("DEGREES")]),
    ("turnRight:", "motion_turnright", &[Number("DEGREES")]),
    ("xpos", "motion_xposition", &[]),
    ("xScroll", "motion_xscroll", &[]),
    ("ypos", "motion_yposition", &[]),
    ("yScroll", "motion_yscroll", &[]),
    ("changeTempoBy:", "music_changeTempo", &[Number("TEMPO")]),
    ("tempo", "music_getTempo", &[]),
    ("drum:duration:elapsed:from:", "music_midiPlayDrumForBeats", &[Number("DRUM"), Number("BEATS")]),
    ("midiInstrument:", "music_midiSetInstrument", &[Number("INSTRUMENT")]),
    ("playDrum", "music_playDrumForBeats", &[Text("DRUM"), Number("BEATS")]),
    ("noteOn:duration:elapsed:from:", "music_playNoteForBeats", &[Note, Number("BEATS")]),
    ("rest:elapsed:from:", "music_restForBeats", &[Number("BEATS")]),
    ("instrument:", "music_setInstrument", &[Text("INSTRUMENT")]),
    ("setTempoTo:", "music_setTempo", &[Number("TEMPO")]),
    ("+", "operator_add", &[Number("NUM1"), Number("NUM2")]),
    ("&", "operator_and", &[Blocks("OPERAND1"), Blocks("OPERAND2")]),
    ("/", "operator_divide", &[Number("NUM1"), Number("NUM2")]),
    ("=", "operator_equals", &[Text("OPERAND1"), Text("OPERAND2")]),
    (">", "operator_gt", &[Text("OPERAND1"), Text("OPERAND2")]),
    ("concatenate:with:", "operator_join", &[Text("STRING1"), Text("STRING2")]),
    ("stringLength:", "operator_length", &[Text("STRING")]),
    ("letter:of:", "operator_letter_of", &[Number("LETTER"), Text("STRING")]),
    ("<", "operator_lt", &[Text("OPERAND1"), Text("OPERAND2")]),
    ("computeFunction:of:", "operator_mathop", &[Field("OPERATOR"), Number("NUM")]),
    ("%", "operator_mod", &[Number("NUM1"), Number("NUM2")]),
    ("*", "operator_multiply", &[Number("NUM1"), Number("NUM2")]),
    ("not", "operator_not", &[Blocks("OPERAND")]),
    ("|", "operator_or", &[Blocks("OPERAND1"), Blocks("OPERAND2")]),
    ("randomFrom:to:", "operator_random", &[Number("FROM"), Number("TO")]),
    ("rounded", "operator_round", &[Number("NUM")]),
    ("-", "operator_subtract", &[Number("NUM1"), Number("NUM2")]),
    ("changePenHueBy:", "pen_changePenHueBy", &[Number("HUE")]),
    ("changePenShadeBy:", "pen_changePenShadeBy", &[Number("SHADE")]),
    ("changePenSizeBy:", "pen_changePenSizeBy", &[Number("SIZE")]),
    ("clearPenTrails", "pen_clear", &[]),
    ("putPenDown", "pen_penDown", &[]),
    ("putPenUp", "pen_penUp", &[]),
    ("penColor:", "pen_setPenColorToColor", &[Colour("COLOR")]),
    ("setPenHueTo:", "pen_setPenHueToNumber", &[Number("HUE")]),
    ("setPenShadeTo:", "pen_setPenShadeToNumber", &[Number("SHADE")]),
    ("penSize:", "pen_setPenSizeTo", &[Number("SIZE")]),
    ("stampCostume", "pen_stamp", &[]),
    ("call", "procedures_call", &[]),
    ("procDef", "procedures_definition", &[]),
    ("answer", "sensing_answer", &[]),
    ("doAsk", "sensing_askandwait", &[Text("QUESTION")]),
    ("color:sees:", "sensing_coloristouchingcolor", &[Colour("COLOR"), Colour("COLOR2")]),
    ("timeAndDate", "sensing_current", &[TimeUnit]),
    ("timestamp", "sensing_dayssince2000", &[]),
    ("distanceTo:", "sensing_distanceto", &[Text("DISTANCETOMENU")]),
    ("keyPressed:", "sensing_keypressed", &[Text("KEY_OPTION")]),
    ("isLoud", "sensing_loud", &[]),
    ("soundLevel", "sensing_loudness", &[]),
    ("mousePressed", "sensing_mousedown", &[]),
    ("mouseX", "sensing_mousex", &[]),
    ("mouseY", "sensing_mousey", &[]),
    ("getAttribute:of:", "sensing_of", &[Field("PROPERTY"), Object]),
    ("timerReset", "sensing_resettimer", &[]),
    ("timer", "sensing_timer", &[]),
    ("touchingColor:", "sensing_touchingcolor", &[Colour("COLOR")]),
    ("touching:", "sensing_touchingobject", &[Text("TOUCHINGOBJECTMENU")]),
    ("getUserId", "sensing_userid", &[]),
    ("getUserName", "sensing_username", &[]),
    ("changeVolumeBy:", "sound_changevolumeby", &[Number("VOLUME")]),
    ("playSound:", "sound_play", &[Text("SOUND_MENU")]),
    ("doPlaySoundAndWait", "sound_playuntildone", &[Text("SOUND_MENU")]),
    ("setVolumeTo:", "sound_setvolumeto", &[Number("VOLUME")]),
    ("stopAllSounds", "sound_stopallsounds", &[]),
    ("volume", "sound_volume", &[]),
    ("setVideoTransparency", "videoSensing_setVideoTransparency", &[Number("TRANSPARENCY")]),
    ("senseVideoMotion", "videoSensing_videoOn", &[Text("ATTRIBUTE"), Text("SUBJECT")]),
    ("setVideoState", "videoSensing_videoToggle", &[Text("VIDEO_STATE")]),
    ("LEGO WeDo 2.0.getDistance", "wedo2_getDistance", &[]),
    ("LEGO WeDo 2.0.getTilt", "wedo2_getTiltAngle", &[Text("TILT_DIRECTION")]),
    ("LEGO WeDo 2.0.isTilted", "wedo2_isTilted", &[Text("TILT_DIRECTION_ANY")]),
    ("LEGO WeDo 2.0.motorOff", "wedo2_motorOff", &[Text("MOTOR_ID")]),
    ("LEGO WeDo 2.0.motorOn", "wedo2_motorOn", &[Text("MOTOR_ID")]),
    ("LEGO WeDo 2.0.motorOnFor", "wedo2_motorOnFor", &[Text("MOTOR_ID"), Number("DURATION")]),
    ("LEGO WeDo 2.0.playNote", "wedo2_playNoteFor", &[Number("NOTE"), Number("DURATION")]),
    ("LEGO WeDo 2.0.setLED", "wedo2_setLightHue", &[Number("HUE")]),
    ("LEGO WeDo 2.0.setMotorDirection", "wedo2_setMotorDirection", &[Text("MOTOR_ID"), Text("MOTOR_DIRECTION")]),
    ("LEGO WeDo 2.0.startMotorPower", "wedo2_startMotorPower", &[Text("MOTOR_ID"), Number("POWER")]),
    ("LEGO WeDo 2.0.whenDistance", "wedo2_whenDistance", &[Text("OP"), Number("REFERENCE")]),
    ("LEGO WeDo 2.0.whenTilted", "wedo2_whenTilted", &[Text("TILT_DIRECTION_ANY")]),
];

#[cfg(test)]
mod tests {
    use crate::scratch::blocks::STANDARD;

    #[test]
    fn every_opcode_is_a_block_that_we_have() {
        // A definition is not a block that runs: the reader makes a procedure of it.
        for (selector, opcode, _) in super::BLOCKS.iter().filter(|(selector, ..)| *selector != "procDef") {
            assert!(STANDARD.get(opcode).is_some(), "{selector} becomes {opcode}");
        }
    }
}
