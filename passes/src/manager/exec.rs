//! `exec:COMMAND`: a pass that is another program, which reads a module as JSON and writes one.
//!
//! The program may write a [`Request`] instead. It is then started again, on the module after the passes that it needs,
//! with the analyses that it wants. Its input ends after one module, so one process cannot ask and then read on.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use irtool_ir::Module;
use irtool_ir::json::{self, Request};

use super::{Step, suggest};
use crate::utils::remove_unreachable;
use crate::{Pass, PassContext};

pub const PREFIX: &str = "exec:";

/// The pass for a step such as `exec:cat`. It has the step's name, so that observers can tell two programs apart.
pub fn pass_named(name: &str) -> &'static Pass {
    // A pass's name is static, so each distinct command is kept for as long as the process lasts.
    static INTERNED: Mutex<BTreeMap<String, &'static Pass>> = Mutex::new(BTreeMap::new());
    let mut interned = INTERNED.lock().unwrap_or_else(PoisonError::into_inner);
    interned.entry(name.to_owned()).or_insert_with(|| {
        Box::leak(Box::new(Pass::on_module(name.to_owned().leak(), "Runs a program on the module as JSON", run)))
    })
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    if let Err(reason) = exchange(module, context) {
        context.fail(reason);
    }
}

fn exchange(module: &mut Module, context: &mut PassContext<'_>) -> Result<(), String> {
    let command = &context.step.name[PREFIX.len()..];
    let mut document = json::write(module);
    let mut reply = run_program(command, document.clone())?;
    if let Reply::Request(request) = reply {
        prepare(module, &request, context)?;
        document = json::write(module);
        reply = run_program(command, json::write_with_analyses(module, &request.analyses, context.analyses))?;
    }
    let Reply::Module(result) = reply else {
        return Err("it makes a second request. The input that answers a request has the key \"analyses\"".into());
    };
    // An unchanged module is kept, with its ids and profile counts, and its claims are still our own.
    if json::write(&result) != document {
        *module = *result;
        module.bodies.iter_mut().for_each(|function| remove_unreachable(function, context.analyses));
    }
    Ok(())
}

/// Runs the passes that a request needs. The analyses of functions are defined on SSA form.
fn prepare(module: &mut Module, request: &Request, context: &PassContext<'_>) -> Result<(), String> {
    let known = json::analysis_names();
    if let Some(name) = request.analyses.iter().find(|name| !known.clone().any(|known| known == *name)) {
        return Err(format!("it asks for the analysis {name:?}; {}", suggest(name, known)));
    }
    let manager = context.manager.ok_or("it makes a request outside a pipeline")?;
    let needs_ssa = request.analyses.iter().any(|name| name != json::OPERATIONS);
    for name in needs_ssa.then_some("ssa").into_iter().chain(request.needs.iter().map(String::as_str)) {
        let step = Step::from(name);
        if step.is_external() {
            return Err(format!("it needs `{name}`, but only irtool's own passes can be needed"));
        }
        let pass = manager.find(&step).map_err(|error| format!("it needs another pass, but {error}"))?;
        if (pass.is_done)(module) {
            continue;
        }
        if manager.is_disabled(pass) {
            return Err(format!("it needs `{name}`, which is disabled"));
        }
        manager.run(module, &[step], &mut ()).map_err(|error| error.to_string())?;
    }
    // A needed pass may have left SSA form.
    if needs_ssa && !manager.find(&"ssa".into()).is_ok_and(|ssa| (ssa.is_done)(module)) {
        return Err("the passes that it needs do not leave the SSA form that its analyses need".into());
    }
    Ok(())
}

enum Reply {
    Module(Box<Module>),
    Request(Request),
}

fn run_program(command: &str, document: String) -> Result<Reply, String> {
    let words = shlex::split(command).ok_or("a quote in its command is not closed")?;
    let (program, arguments) = words.split_first().ok_or("it names no program")?;
    let mut child = (Command::new(program).args(arguments))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    // Another thread writes, since the program may fill its output before it has read everything. If it stops
    // reading, what it prints and its status still say all that there is to say.
    let input = child.stdin.take();
    std::thread::spawn(move || input.map(|mut input| input.write_all(document.as_bytes())));
    let output = child.wait_with_output().map_err(|error| format!("cannot read its output: {error}"))?;

    let problem = match std::str::from_utf8(&output.stdout) {
        _ if !output.status.success() => format!("it ended badly ({})", output.status),
        Err(error) => format!("what it printed is not UTF-8: {error}"),
        Ok(text) if text.trim().is_empty() => "it printed nothing, where a module as JSON is wanted".to_owned(),
        Ok(text) => match read_reply(text) {
            Ok(reply) => {
                // Its messages may quote the module's text, which must not send escape sequences to a terminal.
                let is_unsafe = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
                let messages = String::from_utf8_lossy(&output.stderr).replace(is_unsafe, "\u{fffd}");
                let _ = std::io::stderr().write_all(messages.as_bytes());
                return Ok(reply);
            }
            Err(problem) => problem,
        },
    };
    Err(match String::from_utf8_lossy(&output.stderr).trim_end() {
        "" => problem,
        said => format!("{problem}\nits standard error:\n{said}"),
    })
}

fn read_reply(text: &str) -> Result<Reply, String> {
    let errors = match json::read(text) {
        Ok(module) => return Ok(Reply::Module(Box::new(module))),
        Err(errors) => errors,
    };
    match Request::read(text) {
        Some(request) => request.map(Reply::Request).map_err(|error| format!("its request is not valid: {error}")),
        None => Err(format!("what it printed is not a valid module\n{}", errors.render("<its output>", text))),
    }
}
