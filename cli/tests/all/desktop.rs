//! A display of the test's own, on Xvfb, with xdotool as its user.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::command::Outcome;

/// Other tests may be keeping every core busy.
const PATIENCE: Duration = Duration::from_secs(60);

/// A test that fails leaves no process behind.
pub struct Process(Option<Child>);

impl Process {
    pub fn wait(mut self) -> Outcome {
        let child = self.0.as_mut().unwrap();
        eventually("the process ends", || child.try_wait().unwrap().is_some());
        Outcome::of(self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            // Xvfb removes its socket only if it is asked to end.
            _ = Command::new("kill").arg(child.id().to_string()).status();
            _ = child.wait();
        }
    }
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it is never so that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// It has no window manager, so a window lies in the top left corner and has no frame.
pub struct Desktop {
    _server: Process,
    name: String,
    /// Xvfb keeps the screen in a file here.
    folder: TempDir,
}

impl Desktop {
    pub fn start() -> Desktop {
        let folder = TempDir::new().unwrap();
        let mut server = Command::new("Xvfb")
            .args("-displayfd 1 -nolisten tcp -noreset -nocursor -screen 0 1280x1024x24 -fbdir".split(' '))
            .arg(folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("scripts/test installs Xvfb");
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Desktop { _server: Process(Some(server)), name: format!(":{number}"), folder }
    }

    /// An empty configuration leaves ALSA without devices, so no test is ever heard.
    pub fn launch(&self, mut command: Command) -> Process {
        command.envs([("DISPLAY", &*self.name), ("WINIT_X11_SCALE_FACTOR", "1"), ("ALSA_CONFIG_PATH", "/dev/null")]);
        Process(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// Runs a chain of xdotool's commands.
    pub fn act(&self, commands: &str) {
        assert!(self.try_to(commands), "xdotool {commands}");
    }

    fn try_to(&self, commands: &str) -> bool {
        let mut xdotool = Command::new("xdotool");
        xdotool.args(commands.split(' ')).env("DISPLAY", &self.name).output().unwrap().status.success()
    }

    pub fn focus(&self, title: &str) {
        let commands = format!("search --onlyvisible --name ^{title}$ windowfocus");
        eventually("the window is open", || self.try_to(&commands));
    }

    /// As `0xRRGGBB`.
    pub fn colour_at(&self, [x, y]: [usize; 2]) -> u32 {
        // The file is in the format of xwd: a header of big-endian words, a table of colours, and the pixels.
        let screen = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let (words, _) = screen.as_chunks::<4>();
        let [header_bytes, line_bytes, colours] = [0, 12, 19].map(|index| u32::from_be_bytes(words[index]) as usize);
        let pixel = &screen[header_bytes + 12 * colours + y * line_bytes + 4 * x..];
        u32::from_le_bytes(*pixel.first_chunk().unwrap()) & 0xff_ffff
    }

    pub fn await_colour(&self, pixel: [usize; 2], colour: u32) {
        eventually(&format!("the pixel {pixel:?} is {colour:06x}"), || self.colour_at(pixel) == colour);
    }
}
