//! Writes to the standard streams, so that no text from a program or a file name can send an escape sequence to a
//! terminal. Colour is used only on a terminal, and not if `NO_COLOR` is set.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();

/// The words that messages start with.
const HEADINGS: [(&str, Style); 4] = [("error", BAD), ("warning", DOUBTFUL), ("note", BOLD), ("remark", BOLD)];

/// Puts a program's text on one line, and replaces its control characters.
pub fn inert(text: impl Display) -> String {
    text.to_string().replace('\t', " ").replace(char::is_control, "\u{fffd}")
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", inert(text))
}

/// Writes a message to standard error. If that has been closed, there is nowhere left to say so.
pub fn tell(message: impl Display) {
    let paint = |line: &str| {
        let line: String = line.split('\t').map(inert).collect::<Vec<_>>().join("\t");
        let (heading, rest) = line.split_at(line.find(": ").unwrap_or(0));
        match HEADINGS.iter().find(|(word, _)| heading.split('[').next() == Some(word)) {
            Some(&(_, style)) => format!("{}{rest}\n", styled(style, heading)),
            None => line + "\n",
        }
    };
    let _ = anstream::stderr().write_all(message.to_string().split('\n').map(paint).collect::<String>().as_bytes());
}

/// Writes styled text to standard output. The caller has made all that comes from a program [`inert`].
pub fn show(text: &str) -> Result<()> {
    let mut output = anstream::stdout();
    unless_closed(output.write_all(text.as_bytes()).and_then(|()| output.flush()))
}

/// Writes a command's result to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    unless_closed(write_inertly(io::stdout(), bytes.as_ref()))
}

/// A pipe or a file gets the exact bytes. A terminal gets them [for a terminal](for_terminal).
pub fn write_inertly(mut stream: impl Write + IsTerminal, bytes: &[u8]) -> io::Result<()> {
    if stream.is_terminal() {
        stream.write_all(for_terminal(bytes).as_bytes())?;
    } else {
        stream.write_all(bytes)?;
    }
    stream.flush()
}

/// With no control character but for tabs and line ends.
pub fn for_terminal(bytes: &[u8]) -> String {
    let is_unsafe = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\r' | '\t');
    String::from_utf8_lossy(bytes).replace(is_unsafe, "\u{fffd}")
}

/// A reader that has closed its pipe has seen enough, which is no failure.
pub fn unless_closed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}
