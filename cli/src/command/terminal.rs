//! Text for people. It has colour only on a terminal, and not if `NO_COLOR` is set.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;

use crate::files;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();

/// The words that messages start with.
const HEADINGS: [(&str, Style); 4] = [("error", BAD), ("warning", DOUBTFUL), ("note", BOLD), ("remark", BOLD)];

/// A program's text on one line, where it cannot command the terminal.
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

/// Writes text to standard output, in which all that comes from a program is [`inert`].
pub fn show(text: &str) -> Result<()> {
    let mut output = anstream::stdout();
    files::unless_closed(output.write_all(text.as_bytes()).and_then(|()| output.flush()))
}
