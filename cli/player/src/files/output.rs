//! Writes a command's output files.
//!
//! A regular file is replaced atomically, and only by a complete result. Anything else, such as a pipe, a device or
//! an open file descriptor, is appended to.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::ops::Deref;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser, ValueParserFactory};
use rustix::fs::Access;

use super::{FileId, is_standard};
use crate::console::terminal::write_inertly;

/// A file that a command writes. Only the parser of the command line can make one, so the guard has seen them all.
#[derive(Clone)]
pub struct OutputPath(PathBuf);

impl Deref for OutputPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl ValueParserFactory for OutputPath {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        PathBufValueParser::new().map(OutputPath).into()
    }
}

/// What an output's path leads to.
#[derive(PartialEq)]
pub enum Destination {
    /// By any name, even that of the file to which it is redirected.
    Stdout,
    Stderr,
    /// A device, a named pipe, or another open file descriptor.
    Stream,
    /// A regular file, which may not exist yet. This path has no link in it.
    File(PathBuf),
}

#[derive(PartialEq)]
enum Kind {
    Data,
    Executable,
}

impl OutputPath {
    /// A parser that refuses a name whose extension promises another format.
    pub fn with_extension_only(format: &'static str) -> impl TypedValueParser<Value = OutputPath> {
        PathBufValueParser::new().try_map(move |path| match path.extension() {
            Some(other) if !other.eq_ignore_ascii_case(format) => Err(format!("only a .{format} file can be written")),
            _ => Ok(OutputPath(path)),
        })
    }

    /// Its extension in lower case, or empty text.
    pub fn format(&self) -> String {
        self.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub fn is_stdout(&self) -> bool {
        Destination::of(self).is_ok_and(|destination| destination == Destination::Stdout)
    }

    /// Whether a second write replaces the first.
    pub fn is_regular_file(&self) -> bool {
        matches!(Destination::of(self), Ok(Destination::File(_)))
    }

    /// Finds out whether it can be written, and changes nothing.
    pub fn probe(&self) -> Result<Destination> {
        let probe = || -> io::Result<Destination> {
            let destination = Destination::of(self)?;
            // Replacing a file needs no permission on the file itself, but one that is read-only is not ours to replace.
            if self.exists() && matches!(destination, Destination::File(_) | Destination::Stream) {
                rustix::fs::access(&self.0, Access::WRITE_OK)?;
            }
            if let Destination::File(path) = &destination {
                tempfile::tempfile_in(folder_of(path))?;
            }
            Ok(destination)
        };
        self.naming_it(probe())
    }

    /// A file with no name, for a result that is too large to collect in memory. Even a crash leaves nothing behind.
    pub fn spool(&self) -> Result<File> {
        self.naming_it(Destination::of(self).and_then(|destination| match destination {
            // The temporary folder may be in memory.
            Destination::File(path) => tempfile::tempfile_in(folder_of(&path)),
            _ => tempfile::tempfile(),
        }))
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write_from(bytes.as_ref())
    }

    pub fn write_from(&self, contents: impl Read) -> Result<()> {
        self.write_as(Kind::Data, contents)
    }

    /// Whoever may read the new file may also run it.
    pub fn write_executable(&self, bytes: &[u8]) -> Result<()> {
        self.write_as(Kind::Executable, bytes)
    }

    fn write_as(&self, kind: Kind, contents: impl Read) -> Result<()> {
        self.naming_it(Destination::of(self).and_then(|destination| match destination {
            Destination::Stdout => append(io::stdout(), contents),
            Destination::Stderr => append(io::stderr(), contents),
            Destination::Stream => append(File::options().append(true).open(&self.0)?, contents),
            Destination::File(path) => replace(&path, kind, contents),
        }))
    }

    fn naming_it<T>(&self, result: io::Result<T>) -> Result<T> {
        result.with_context(|| match is_standard(self) {
            true => "cannot write the output".to_owned(),
            false => format!("cannot write {}", self.display()),
        })
    }
}

/// Writes a file whose name follows from a test's, such as its snapshot, as any other output is written.
pub fn write_golden_file(path: &Path, text: &str) -> Result<()> {
    let output = OutputPath(path.to_owned());
    output.probe()?;
    output.write(text)
}

impl Destination {
    fn of(path: &Path) -> io::Result<Destination> {
        if is_standard(path) {
            return Ok(Destination::Stdout);
        }
        let metadata = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return follow_links(path).map(Destination::File),
            metadata => metadata?,
        };
        let id = Some(FileId::of(&metadata));
        if metadata.is_dir() {
            Err(ErrorKind::IsADirectory.into())
        } else if id == FileId::of_stream(io::stdout()) {
            Ok(Destination::Stdout)
        } else if id == FileId::of_stream(io::stderr()) {
            Ok(Destination::Stderr)
        } else if metadata.file_type().is_socket() {
            Err(io::Error::other("it is a socket"))
        } else if metadata.is_file() {
            let target = follow_links(path)?;
            Ok(if is_descriptor(&target) { Destination::Stream } else { Destination::File(target) })
        } else {
            Ok(Destination::Stream)
        }
    }
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet, and stops at a file descriptor.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    /// Linux gives up after as many.
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..=MAX_LINKS {
        let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let name = path.file_name().filter(|_| !names_folder).ok_or(ErrorKind::IsADirectory)?;
        let file = folder_of(&path).canonicalize()?.join(name);
        match file.read_link() {
            Ok(target) if !is_descriptor(&file) => path = folder_of(&file).join(target),
            _ => return Ok(file),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// On Linux, `/dev/fd` is a link to `/proc/PID/fd`.
fn is_descriptor(file: &Path) -> bool {
    let folder = folder_of(file);
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn append(mut stream: impl Write + IsTerminal, mut contents: impl Read) -> io::Result<()> {
    let written = if stream.is_terminal() {
        let mut bytes = Vec::new();
        contents.read_to_end(&mut bytes)?;
        write_inertly(stream, &bytes)
    } else {
        io::copy(&mut contents, &mut stream).and_then(|_| stream.flush())
    };
    // A reader that has closed its pipe has seen enough.
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// The new file has the permissions of the old one.
fn replace(path: &Path, kind: Kind, mut contents: impl Read) -> io::Result<()> {
    let mut draft = tempfile::Builder::new().make_in(folder_of(path), |name| File::create_new(name))?;
    if let Ok(metadata) = path.metadata() {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    if kind == Kind::Executable {
        let mode = draft.as_file().metadata()?.permissions().mode();
        draft.as_file().set_permissions(Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    io::copy(&mut contents, draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
