//! Where the toolbar and the stage lie in a window of some size.

pub type Point = [f64; 2];

/// In logical pixels.
pub const TOOLBAR_HEIGHT: f64 = 36.0;
/// Of a window that irtool asks for, in pixels.
const LONGEST_SIDE: f64 = 8192.0;
/// A new window takes no more than this share of the screen's width or height.
const SCREEN_SHARE: f64 = 0.85;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    /// In pixels.
    pub window: [u32; 2],
    /// Pixels to a logical pixel.
    pub density: f64,
    /// In the stage's units.
    pub stage: [u32; 2],
}

impl Layout {
    pub fn toolbar_height(&self) -> u32 {
        ((TOOLBAR_HEIGHT * self.density).round() as u32).min(self.window[1])
    }

    fn room(&self) -> [f64; 2] {
        [self.window[0], self.window[1] - self.toolbar_height()].map(f64::from)
    }

    /// Pixels to the stage's unit.
    pub fn scale(&self) -> f64 {
        let [across, down] = [0, 1].map(|axis| self.room()[axis].max(1.0) / f64::from(self.stage[axis]));
        across.min(down)
    }

    /// The stage's top left pixel.
    pub fn corner(&self) -> [u32; 2] {
        let margin = |axis: usize| (self.room()[axis] - (f64::from(self.stage[axis]) * self.scale()).round()) / 2.0;
        [margin(0) as u32, margin(1) as u32 + self.toolbar_height()]
    }

    /// From a window's pixel to the stage's units from its top left corner.
    pub fn on_overlay(&self, pixel: Point) -> Point {
        [0, 1].map(|axis| (pixel[axis] - f64::from(self.corner()[axis])) / self.scale())
    }

    /// From a window's pixel to Scratch's coordinates.
    pub fn on_stage(&self, pixel: Point) -> Point {
        let ([x, y], [width, height]) = (self.on_overlay(pixel), self.stage.map(f64::from));
        [x - width / 2.0, height / 2.0 - y]
    }

    pub fn is_on_stage(&self, pixel: Point) -> bool {
        (0..2).all(|axis| (0.0..f64::from(self.stage[axis])).contains(&self.on_overlay(pixel)[axis]))
    }

    /// The size of the window that shows the stage at this scale.
    pub fn window_for(&self, scale: f64) -> [u32; 2] {
        let [width, height] = self.stage.map(|side| (f64::from(side) * scale).round());
        [width, height + (TOOLBAR_HEIGHT * self.density).round()].map(|side| side.clamp(1.0, LONGEST_SIDE) as u32)
    }

    /// Twice Scratch's size, or as much of that as the screen has room for, in steps of a half where there is a choice.
    pub fn usual_scale(&self, screen: [u32; 2]) -> f64 {
        let most = Layout { window: screen.map(|side| (f64::from(side) * SCREEN_SHARE) as u32), ..*self }.scale();
        let scale = most.min(2.0 * self.density);
        if scale < 1.0 { scale } else { (2.0 * scale).floor() / 2.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::Layout;

    #[test]
    fn the_stage_is_centred_below_the_toolbar() {
        let layout = Layout { window: [1200, 756], density: 1.0, stage: [480, 360] };
        assert_eq!((layout.scale(), layout.corner()), (2.0, [120, 36]));
        assert_eq!(layout.on_stage([620.0, 376.0]), [10.0, 10.0]);
        assert!(!layout.is_on_stage([119.0, 400.0]));
        assert_eq!(layout.window_for(2.0), [960, 756]);
        assert_eq!([[1920, 1080], [1366, 768]].map(|screen| layout.usual_scale(screen)), [2.0, 1.5]);
    }

    #[test]
    fn a_window_may_be_too_small_for_anything() {
        let layout = Layout { window: [1, 1], density: 2.0, stage: [4096, 1] };
        assert!(layout.scale() > 0.0);
        assert_eq!(layout.corner(), [0, 1]);
    }
}
