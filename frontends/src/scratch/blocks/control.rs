//! Loops, conditions, waiting, stopping and clones.

use anyhow::Result;
use irtool_ir::{Arg, Op, Type};

use super::In::*;
use super::{Block, Body};
use crate::scratch::lower::{Script, Tail};
use crate::scratch::project::{Node, STOP_AT_LOST_BLOCK};
use irtool_scratch_host::manifest::Hat;

pub fn all() -> Vec<Block> {
    vec![
        Block::control("control_if", |script, node, tail| choose(script, node, &[], tail)),
        Block::control("control_if_else", |script, node, tail| choose(script, node, node.stack("SUBSTACK2"), tail)),
        Block::control("control_all_at_once", |script, node, tail| script.stack(node.stack("SUBSTACK"), tail)),
        Block::control("control_forever", |script, node, _| script.repeat(node, |_| Ok(true.into()), |_| ())),
        Block::control("control_while", |script, node, _| {
            script.repeat(node, |script| condition(script, node), |_| ())
        }),
        Block::control("control_repeat_until", |script, node, _| {
            script.repeat(node, |script| not_yet(script, node), |_| ())
        }),
        Block::control("control_repeat", repeat),
        Block::control("control_for_each", for_each),
        Block::control("control_wait_until", |script, node, _| script.wait_while(|script| not_yet(script, node))),
        Block::control("control_stop", stop),
        Block::new("control_start_as_clone", &[], Body::Hat(|_| Hat::Cloned)),
    ]
}

fn condition(script: &mut Script<'_, '_>, node: &Node) -> Result<Arg> {
    Ok(script.inputs(node, &[Bool("CONDITION")])?[0])
}

fn not_yet(script: &mut Script<'_, '_>, node: &Node) -> Result<Arg> {
    let holds = condition(script, node)?;
    Ok(script.b.op(Op::Not, &[holds]))
}

fn choose(script: &mut Script<'_, '_>, node: &Node, otherwise: &[Node], tail: Tail) -> Result<()> {
    let holds = condition(script, node)?;
    script.either(holds, |script, holds| script.stack(if holds { node.stack("SUBSTACK") } else { otherwise }, tail))
}

fn repeat(script: &mut Script<'_, '_>, node: &Node, _: Tail) -> Result<()> {
    let times = script.inputs(node, &[Num("TIMES")])?;
    let rounded = script.b.op(Op::Round, &times);
    // An integer is the faster to count with, and a double the faster to keep across a yield.
    let (typ, times, [zero, one]) = match script.never_refreshes() {
        true => (Type::INT, script.b.op(Op::ToInt, &[rounded]), [0_i64, 1].map(Arg::from)),
        false => (Type::NUM, rounded, [0.0, 1.0].map(Arg::from)),
    };
    let left = script.b.slot("rounds_left", typ);
    script.b.assign(left, times);
    let goes_on = |script: &mut Script<'_, '_>| Ok(script.with_slot(Op::Gt, left, zero));
    script.repeat(node, goes_on, |script| {
        let fewer = script.with_slot(Op::Sub, left, one);
        script.b.assign(left, fewer);
    })
}

fn for_each(script: &mut Script<'_, '_>, node: &Node, _: Tail) -> Result<()> {
    let (variable, index) = (script.variable(node)?, script.b.slot("index", Type::NUM));
    script.b.assign(index, 0.0.into());
    let goes_on = |script: &mut Script<'_, '_>| {
        let limit = script.inputs(node, &[Num("VALUE")])?[0];
        Ok(script.with_slot(Op::Lt, index, limit))
    };
    script.repeat(node, goes_on, |script| {
        let next = script.with_slot(Op::Add, index, 1.0.into());
        script.b.assign(index, next);
        script.write(variable, next);
    })
}

fn stop(script: &mut Script<'_, '_>, node: &Node, _: Tail) -> Result<()> {
    match script.choice(node, "STOP_OPTION")?.as_str() {
        "all" => {
            script.call("scratch_stop_all", &[]);
            // The script is never resumed.
            script.give_way();
            script.leave();
        }
        STOP_AT_LOST_BLOCK => {
            script.call("scratch_end_script", &[]);
            script.give_way();
            script.leave();
        }
        "other scripts in sprite" | "other scripts in stage" => _ = script.call("scratch_stop_others", &[]),
        "this script" => script.leave(),
        _ => {}
    }
    Ok(())
}
