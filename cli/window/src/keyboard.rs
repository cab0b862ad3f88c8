//! Turns the keyboard's events into Scratch's keys.

use std::collections::HashMap;

use irtool_scratch_host::Input;
use winit::keyboard::{Key, NamedKey, PhysicalKey};

/// Remembers what each key that is down has been pressed as, since Shift may have changed by its release.
#[derive(Default)]
pub struct Keyboard(HashMap<PhysicalKey, String>);

impl Keyboard {
    /// A repeat is another press, as in Scratch. The result is empty for a key that Scratch does not know.
    pub fn press(&mut self, physical: PhysicalKey, logical: &Key) -> Vec<Input> {
        let name = match logical {
            Key::Character(letter) => letter.as_str(),
            Key::Named(NamedKey::Space) => "space",
            Key::Named(NamedKey::Enter) => "enter",
            Key::Named(NamedKey::ArrowLeft) => "left",
            Key::Named(NamedKey::ArrowRight) => "right",
            Key::Named(NamedKey::ArrowUp) => "up",
            Key::Named(NamedKey::ArrowDown) => "down",
            _ => return Vec::new(),
        };
        let Ok(press) = Input::key(name, true) else { return Vec::new() };
        let other_name = self.0.insert(physical, name.to_owned()).filter(|earlier| earlier != name);
        other_name.and_then(release).into_iter().chain([press]).collect()
    }

    pub fn release(&mut self, physical: PhysicalKey) -> Option<Input> {
        self.0.remove(&physical).and_then(release)
    }

    pub fn release_all(&mut self) -> Vec<Input> {
        self.0.drain().filter_map(|(_, name)| release(name)).collect()
    }
}

fn release(name: String) -> Option<Input> {
    Input::key(&name, false).ok()
}

#[cfg(test)]
mod tests {
    use winit::keyboard::KeyCode;

    use super::*;

    #[test]
    fn no_key_stays_down_when_shift_changes_its_letter() {
        let (mut keyboard, one) = (Keyboard::default(), PhysicalKey::Code(KeyCode::Digit1));
        let key = |name, down| Input::key(name, down).unwrap();
        assert_eq!(keyboard.press(one, &Key::Character("1".into())), [key("1", true)]);
        assert_eq!(keyboard.press(one, &Key::Character("!".into())), [key("1", false), key("!", true)]);
        assert_eq!(keyboard.release(one), Some(key("!", false)));
        assert_eq!(keyboard.release_all(), []);
    }
}
