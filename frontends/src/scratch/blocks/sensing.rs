//! What one sprite can see of another.

use anyhow::Result;
use irtool_ir::{Arg, Op, Terminator, Type};
use irtool_scratch_host::{ATTRIBUTES, Attribute};

use super::In::Text;
use super::{Block, Body};
use crate::scratch::lower::Script;
use crate::scratch::project::Node;

pub fn all() -> Vec<Block> {
    vec![Block::new("sensing_of", &[Text("OBJECT")], Body::Lowered(attribute))]
}

/// Variables are read in the IR, where passes can see it, so a computed sprite becomes a switch over them all.
fn attribute(script: &mut Script<'_, '_>, node: &Node, object: &[Arg]) -> Result<Arg> {
    let (project, property) = (script.project(), script.choice(node, "PROPERTY")?);
    if let Some(name) = node.choice("OBJECT") {
        let is_named =
            |&target: &usize| name == if target == project.stage { "_stage_" } else { &project.targets[target].name };
        let target = (0..project.targets.len()).find(is_named);
        return Ok(target.map_or(0.0.into(), |target| property_of(script, target, &property)));
    }
    let (found, result) = (script.call("scratch_find_target", object), script.b.slot("property", Type::ANY));
    let (cases, done): (Vec<_>, _) =
        (project.targets.iter().map(|_| script.b.block("of")).collect(), script.b.block("found"));
    script.b.assign(result, 0.0.into());
    script.b.terminate(Terminator::Switch(found, &[cases.as_slice(), &[done]].concat()));
    for (target, case) in cases.into_iter().enumerate() {
        script.b.enter(case);
        let value = property_of(script, target, &property);
        script.b.assign(result, value);
        script.b.jump(done);
    }
    script.b.enter(done);
    Ok(script.b.op(Op::Load, &[result.into()]))
}

fn property_of(script: &mut Script<'_, '_>, target: usize, property: &str) -> Arg {
    let project = script.project();
    let names = |attribute: &Attribute| if target == project.stage { attribute.of_stage } else { attribute.of_sprite };
    if let Some(index) = ATTRIBUTES.iter().position(|attribute| names(attribute).contains(&property)) {
        return script.call("scratch_attribute", &[(target as f64).into(), (index as f64).into()]);
    }
    project.variable_named(target, property).map_or(0.0.into(), |variable| script.read_original(variable))
}
