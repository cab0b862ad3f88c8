//! `exec:COMMAND`: a pass that is another program, which reads a module as JSON and writes one.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use irtool_ir::{Module, json};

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
    let document = json::write(module);
    match run_program(&context.step.name[PREFIX.len()..], document.clone()) {
        // An unchanged module is kept, with its ids and profile counts, and its claims are still our own.
        Ok(result) if json::write(&result) == document => return,
        Ok(result) => *module = result,
        Err(reason) => return context.fail(reason),
    }
    module.bodies.iter_mut().for_each(|function| remove_unreachable(function, context.analyses));
}

fn run_program(command: &str, document: String) -> Result<Module, String> {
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
        Ok(text) => match json::read(text) {
            Ok(module) => {
                // Its messages may quote the module's text, which must not send escape sequences to a terminal.
                let is_unsafe = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
                let messages = String::from_utf8_lossy(&output.stderr).replace(is_unsafe, "\u{fffd}");
                let _ = std::io::stderr().write_all(messages.as_bytes());
                return Ok(module);
            }
            Err(errors) => format!("what it printed is not a valid module\n{}", errors.render("<its output>", text)),
        },
    };
    Err(match String::from_utf8_lossy(&output.stderr).trim_end() {
        "" => problem,
        said => format!("{problem}\nits standard error:\n{said}"),
    })
}
