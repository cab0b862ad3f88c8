//! Lowers a project to IR.
//!
//! The stage's variables and lists are globals, and a sprite's are the fields of a record, which its clones copy.
//! Each script and custom block is a function that takes that record as `self`.

mod durations;
mod literals;
mod loops;
mod numbers;
mod procedures;
mod script;
mod unknown;

use anyhow::Result;
use irtool_hosts::Runner;
use irtool_ir::{Access, Arg, Builder, CellDef, Function, FunctionFlags, HostSection, Id, Module, Op, Start, Ty, Type};
pub use irtool_scratch_host::Cares;
use literals::{Holder, Literals, Sink};
use numbers::Numbers;
use procedures::Procedures;
pub use script::{Script, Tail};

use super::blocks::{Body, PART};
use super::project::{Datum, Monitor, Node, Project, Saved, Target, constant};
use crate::prelude::declare_extern;
use irtool_scratch_host::manifest::{Hat, Manifest, MonitorSpec, ScriptSpec, Style, TargetSpec};

pub fn lower(project: &Project, host: &str) -> Result<Module> {
    let procedures = Procedures::new(project);
    let skipped = unknown::check(project, &procedures)?;
    let mut builder = Builder::new();
    for part in project
        .table
        .primitives
        .externs()
        .iter()
        .filter(|offer| offer.name.starts_with(PART) && PRELUDE.contains(offer.name))
    {
        declare_extern(&mut builder, part);
    }
    irtool_ir::text::parse_into(&mut builder, PRELUDE)?;

    let mut lowering = Lowering::new(project, procedures, &mut builder);
    let targets =
        (0..project.targets.len()).map(|target| lowering.target(&mut builder, target)).collect::<Result<_>>()?;
    let monitors =
        project.monitors.iter().map(|monitor| lowering.monitor(&mut builder, monitor)).collect::<Result<_>>()?;
    while let Some((variant, id)) = lowering.procedures.next_wanted() {
        Script::lower_procedure(builder.body(id), &mut lowering, variant)?;
    }

    let manifest = Manifest {
        targets,
        stage: project.stage,
        layers: project.layers.clone(),
        messages: project.messages.clone(),
        monitors,
        tempo: project.tempo,
        settings: project.settings,
        warnings: [project.warnings.clone(), skipped].concat(),
    };
    builder.set_host(HostSection { name: host.to_owned(), text: manifest.to_text() });
    Ok(builder.finish()?)
}

const PRELUDE: &str = include_str!("prelude.ir");
/// The function of the prelude at which a script can be cut off.
const CHECKPOINT: &str = "scratch_checkpoint";

/// Makes the checkpoints of a module that has not been optimised yet do nothing.
/// Says whether any script had one.
pub fn remove_checkpoints(module: &mut Module) -> bool {
    let Some(id) = module.symbols.function_named(CHECKPOINT) else { return false };
    let checkpoint = &mut module.bodies[id];
    for test in checkpoint.find(Op::Overdue).collect::<Vec<_>>() {
        checkpoint.replace_def(test, false.into());
    }
    let calls_it = |function: &Function| {
        function.all_statements().any(|at| function[at].as_call().is_some_and(|call| call.0 == id))
    };
    module.bodies.iter().any(calls_it)
}

/// What the lowering of every script shares.
pub struct Lowering<'p> {
    project: &'p Project,
    literals: Literals,
    numbers: Numbers,
    procedures: Procedures,
    /// For each target, its kind of record and the global that holds the original, with that global's name.
    instances: Vec<(Id, Id, String)>,
    /// For each variable and list, with its symbol's name.
    places: Vec<(Storage, String)>,
}

#[derive(Clone, Copy)]
enum Storage {
    Global(Id),
    Field(Id),
}

impl<'p> Lowering<'p> {
    fn new(project: &'p Project, procedures: Procedures, builder: &mut Builder) -> Lowering<'p> {
        // Every name made from the project's own has a dot in it, and so is no opcode.
        let instance = |target: &Target| {
            let (shape, original) = (builder.reserve(), builder.reserve());
            builder.define_shape(shape, &builder.fresh_name(&format!("{}.instance", target.name)), None, &[]);
            let name = builder.fresh_name(&format!("{}.original", target.name));
            let (access, typ, start) = (Access::Const, Ty::record(shape), Some(Start::Record(shape)));
            builder.define_global(original, &CellDef { name: &name, access, typ, start });
            (shape, original, name)
        };
        let (instances, literals): (Vec<_>, _) =
            (project.targets.iter().map(instance).collect(), Literals::new(project));

        let place = |(index, datum): (usize, &Datum)| {
            let mut saved = |value| constant(&literals.simplest(value, Sink::Holder(Holder::Datum(index))), builder);
            let (access, typ, start) = match &datum.saved {
                Saved::Variable(value) => (Access::Var, Type::ANY, Start::Const(saved(value))),
                Saved::List(items) => (Access::Const, Type::LIST, Start::List(items.iter().map(saved).collect())),
            };
            let (id, name) = (
                builder.reserve(),
                builder.fresh_name(&format!("{}.{}", project.targets[datum.owner].name, datum.name)),
            );
            let cell = CellDef { name: &name, access, typ: typ.into(), start: Some(start) };
            if datum.owner == project.stage {
                builder.define_global(id, &cell);
                return (Storage::Global(id), name);
            }
            builder.define_field(id, instances[datum.owner].0, &cell);
            (Storage::Field(id), name)
        };
        let places = project.data.iter().enumerate().map(place).collect();
        Lowering { project, literals, numbers: Numbers::new(project), procedures, instances, places }
    }

    /// Defines a function for the host to call, and gives its name.
    fn entry(
        &mut self,
        builder: &mut Builder,
        (target, name, result): (usize, &str, Type),
        body: impl FnOnce(&mut Script<'_, 'p>) -> Result<Arg>,
    ) -> Result<String> {
        let name = builder.fresh_name(&format!("{}.{name}", self.project.targets[target].name));
        let flags = FunctionFlags { entry: true, ..FunctionFlags::default() };
        let id = builder.function(&name, &[Ty::record(self.instances[target].0)], result.into(), flags);
        let mut script = Script::new(builder.body(id), self, target);
        let value = body(&mut script)?;
        script.finish(value);
        Ok(name)
    }

    fn target(&mut self, builder: &mut Builder, index: usize) -> Result<TargetSpec> {
        let target = &self.project.targets[index];
        let scripts = target.scripts.iter().map(|stack| self.script(builder, index, stack)).collect::<Result<_>>()?;
        let data = self.project.data.iter().zip(&self.places).filter(|(datum, _)| datum.owner == index);
        Ok(TargetSpec {
            name: target.name.clone(),
            instance: self.instances[index].2.clone(),
            pose: target.pose,
            odd_members: target.odd_members.clone(),
            costumes: target.costumes.clone(),
            sounds: target.sounds.clone(),
            data: data.map(|(datum, place)| (datum.name.clone(), place.1.clone())).collect(),
            scripts,
        })
    }

    fn script(&mut self, builder: &mut Builder, target: usize, stack: &[Node]) -> Result<ScriptSpec> {
        let (top, body) = stack.split_first().expect("a script has a hat");
        let name = top.opcode.split_once('_').map_or("script", |parts| parts.1);
        let (hat, test) = match self.project.table.get(&top.opcode).map(|block| &block.body) {
            Some(Body::Hat(hat)) => (hat(top), None),
            _ => (
                Hat::Edge(top.opcode.clone()),
                Some(self.entry(builder, (target, "test", Type::BOOL), |script| script.edge_test(top))?),
            ),
        };
        let entry =
            self.entry(builder, (target, name, Type::UNIT), |script| script.stack(body, None).map(|()| Arg::Unit))?;
        let is_preemptible = self.procedures.durations(target).may_be_cut_off(body);
        Ok(ScriptSpec { hat, entry, test, is_preemptible })
    }

    /// A slider that can never be seen writes nothing, and so costs its variable no type.
    fn setter(&mut self, builder: &mut Builder, monitor: &Monitor) -> Result<Option<String>> {
        let project = self.project;
        let (Style::Slider { .. }, Some(datum)) = (monitor.layout.style, monitor.node.datum) else { return Ok(None) };
        let shows_it = |node: &Node| node.opcode == "data_showvariable" && node.datum == Some(datum);
        let can_be_seen = monitor.visible || literals::each_node(project).any(|(_, node)| shows_it(node));
        if !can_be_seen || project.data[datum].is_list() {
            return Ok(None);
        }
        let name = builder.fresh_name(&format!("{}.slider", project.targets[monitor.target].name));
        let params = [Ty::record(self.instances[monitor.target].0), Type::FINITE.into()];
        let id = builder.function(
            &name,
            &params,
            Type::UNIT.into(),
            FunctionFlags { entry: true, ..FunctionFlags::default() },
        );
        let mut script = Script::new(builder.body(id), self, monitor.target);
        let value = script.b.params()[1].into();
        script.write(datum, value);
        script.finish(Arg::Unit);
        Ok(Some(name))
    }

    fn monitor(&mut self, builder: &mut Builder, monitor: &Monitor) -> Result<MonitorSpec> {
        let node = &monitor.node;
        let list = node.datum.filter(|&datum| node.opcode == "data_listcontents" && self.project.data[datum].is_list());
        let entry = self.entry(builder, (monitor.target, "monitor", Type::ANY), |script| {
            match (node.opcode.as_str(), node.datum) {
                _ if list.is_some() => Ok(Arg::Unit),
                ("data_variable" | "data_listcontents", Some(datum)) => Ok(script.read(datum)),
                // Scratch makes the variable or list that such a monitor has lost.
                ("data_variable", None) => Ok(0.0.into()),
                ("data_listcontents", None) => Ok(script.b.op(Op::ListNew, &[])),
                // Nothing updates the monitor of a block that Scratch does not have.
                (opcode, _) if script.project().table.get(opcode).is_none() => {
                    Ok(constant(&monitor.saved, script.b.builder))
                }
                _ if monitor.visible => script.reporter(node),
                // No block can show this one.
                _ => Ok(Arg::Unit),
            }
        })?;
        let setter = self.setter(builder, monitor)?;
        let Monitor { sprite, params, visible, target, .. } = monitor;
        Ok(MonitorSpec {
            opcode: node.opcode.clone(),
            sprite: sprite.clone(),
            params: params.clone(),
            visible: *visible,
            shows_zero: monitor.shows_zero,
            target: *target,
            entry,
            setter,
            layout: monitor.layout,
            list: list.map(|datum| self.places[datum].1.clone()),
        })
    }
}
