//! A scene is what the stage shows in one frame. A painter makes pixels of it at any scale, on any thread.

use image::{RgbaImage, imageops};

pub struct Scene(pub(crate) RgbaImage);

#[derive(Default)]
pub struct Painter {
    latest: RgbaImage,
    picture: RgbaImage,
}

impl Painter {
    /// It must be given every scene of one player in their order, also those that it will not paint.
    pub fn update(&mut self, scene: Scene) {
        self.latest = scene.0;
    }

    /// The latest scene, with `scale` pixels to the stage's unit. Each side is rounded to whole pixels.
    pub fn paint(&mut self, scale: f64) -> &RgbaImage {
        let [width, height] =
            [self.latest.width(), self.latest.height()].map(|side| (f64::from(side) * scale).round() as u32);
        self.picture = imageops::resize(&self.latest, width, height, imageops::FilterType::Nearest);
        &self.picture
    }
}
