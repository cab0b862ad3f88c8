//! The frames that the project's thread sends to the window's.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use irtool_scratch_host::Scene;
use irtool_scratch_host::overlay::{MonitorView, Overlay};
use winit::event_loop::EventLoopProxy;

/// A project that gets this many frames ahead of the window waits for it.
pub const MOST_AHEAD: usize = 4;

pub enum Message {
    /// Comes before the first frame.
    Ready {
        stage_size: [u32; 2],
        overlay: Overlay,
    },
    Frame(Frame),
    End,
}

pub struct Frame {
    pub scene: Scene,
    pub monitors: Vec<MonitorView>,
    /// If an answer is awaited, the question to show above its box. That is empty if a bubble shows it.
    pub question: Option<String>,
    pub is_turbo: bool,
}

pub struct FrameSender {
    sender: SyncSender<Message>,
    waker: EventLoopProxy<()>,
}

pub fn channel(waker: EventLoopProxy<()>) -> (FrameSender, Receiver<Message>) {
    let (sender, receiver) = sync_channel(MOST_AHEAD);
    (FrameSender { sender, waker }, receiver)
}

impl FrameSender {
    /// If the window is gone, the mailbox says so.
    pub fn send(&self, message: Message) {
        if self.sender.send(message).is_ok() {
            let _ = self.waker.send_event(());
        }
    }

    pub fn end(&self) {
        self.send(Message::End);
    }
}
