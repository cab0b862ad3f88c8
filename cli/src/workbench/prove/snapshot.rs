//! What a run on the interpreter shows at one moment, and how two runs differ.

use irtool_runtime::Store;

pub struct Snapshot {
    /// Such as `prints 3`. If the snapshot has the memory, this is the start of a sentence about that, such as `leaves`.
    text: String,
    memory: Vec<u8>,
}

impl From<String> for Snapshot {
    fn from(text: String) -> Snapshot {
        Snapshot { text, memory: Vec::new() }
    }
}

impl Snapshot {
    pub fn showing_memory(text: String, store: &Store) -> Snapshot {
        let mut memory = vec![0; store.memory_size()];
        store.read_memory(0, &mut memory).expect("that is the memory's size");
        Snapshot { text, memory }
    }

    /// A description of each of two snapshots, if they differ.
    pub fn difference(&self, other: &Snapshot) -> Option<[String; 2]> {
        let both = [self, other];
        if self.text != other.text {
            Some(both.map(|it| it.text.clone()))
        } else if self.memory == other.memory {
            None
        } else if let Some(address) = self.memory.iter().zip(&other.memory).position(|(a, b)| a != b) {
            Some(both.map(|it| format!("{} {}", it.text, byte(address as u64, it.memory[address].into()))))
        } else {
            Some(both.map(|it| format!("{} {}", it.text, size(it.memory.len() as u64))))
        }
    }
}

pub fn byte(address: u64, value: u64) -> String {
    format!("memory[{address}] = {value}")
}

pub fn size(bytes: u64) -> String {
    format!("mem_size = {bytes}")
}
