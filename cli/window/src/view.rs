//! What the window shows, and its pixels.

use std::time::Instant;

use irtool_scratch_host::RgbaImage;
use irtool_scratch_host::overlay::{Area, Canvas, Colour, Overlay, TextStyle, Typesetter};

use crate::ask::AskBox;
use crate::frames::{Foreground, Painting};
use crate::layout::Layout;
use crate::mailbox::{Mailbox, Mode};
use crate::toolbar::{self, Button, Toolbar};

/// Around a stage that does not fill the window.
const SURROUND: Colour = 0x202020;
const WHITE: Colour = 0xffffff;
const NOTICE: TextStyle = TextStyle { size: 14.0, colour: toolbar::INK, is_bold: false, is_centred: true };

pub struct View {
    pub layout: Layout,
    /// None until the project has been compiled.
    pub overlay: Option<Overlay>,
    pub ask: Option<AskBox>,
    pub hovered: Option<Button>,
    pub is_turbo: bool,
    /// As the last frame had it. The button goes by what the user has asked for since then.
    was_turbo: bool,
    /// The painter's latest picture, and its scale. None until the first frame.
    painting: Option<(RgbaImage, f64)>,
    typesetter: Typesetter,
    stage: RgbaImage,
    toolbar: Option<(Toolbar, RgbaImage)>,
    opened: Instant,
}

impl View {
    pub fn new(layout: Layout) -> View {
        View {
            layout,
            overlay: None,
            ask: None,
            hovered: None,
            is_turbo: false,
            was_turbo: false,
            painting: None,
            typesetter: Typesetter::default(),
            stage: RgbaImage::default(),
            toolbar: None,
            opened: Instant::now(),
        }
    }

    pub fn has_frame(&self) -> bool {
        self.painting.is_some()
    }

    pub fn update(&mut self, Painting { stage, scale, foreground }: Painting) {
        self.painting = Some((stage, scale));
        let Some(Foreground { monitors, question, is_turbo }) = foreground else { return };
        if let Some(overlay) = &mut self.overlay {
            overlay.set_monitors(monitors);
        }
        if self.ask.as_ref().map(|ask| ask.number) != question.as_ref().map(|question| question.number) {
            self.ask = question.map(|question| AskBox::new(&question, self.layout.stage, &mut self.typesetter));
        }
        if std::mem::replace(&mut self.was_turbo, is_turbo) != is_turbo {
            self.is_turbo = is_turbo;
        }
    }

    /// `pixels` has the window's size, and each is `0xRRGGBB`.
    pub fn draw(&mut self, pixels: &mut [u32], mailbox: &Mailbox) {
        let mode = mailbox.mode();
        if self.has_frame() {
            self.draw_stage(mode);
        } else {
            self.draw_progress(&mailbox.progress().unwrap_or_else(|| "starting".to_owned()));
        }
        let [width, height] = self.layout.window;
        if self.stage.dimensions() != (width, height - self.layout.toolbar_height()) {
            pixels.fill(SURROUND);
        }
        copy(&self.stage, self.layout.corner(), pixels, width);
        copy(self.toolbar(mode), [0, 0], pixels, width);
    }

    fn draw_stage(&mut self, mode: Mode) {
        let (&Some((ref painted, scale)), Some(overlay)) = (&self.painting, &mut self.overlay) else { return };
        self.stage.clone_from(painted);
        overlay.draw(&mut self.stage, scale);
        if mode == Mode::Waiting {
            self.stage
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| index % 4 != 3)
                .for_each(|(_, level)| *level -= *level / 4);
        }
        let Some(mut canvas) = Canvas::new(&mut self.stage, scale, &mut self.typesetter) else { return };
        if let Some(ask) = &self.ask {
            ask.draw(self.layout.stage, &mut canvas);
        }
        if mode == Mode::Waiting {
            let centre = self.layout.stage.map(|side| f64::from(side) / 2.0);
            canvas.rounded_box(Area::around(centre, 40.0), 40.0, WHITE);
            toolbar::draw_icon(Button::Flag, centre, 2.2, &mut canvas);
        }
    }

    /// The number of passes is not known beforehand, so the bar only shows that work goes on.
    fn draw_progress(&mut self, step: &str) {
        let (scale, size) = (self.layout.scale(), self.layout.stage.map(f64::from));
        let [width, height] = size.map(|side| (side * scale).round() as u32);
        self.stage = RgbaImage::from_pixel(width, height, [255; 4].into());
        let Some(mut canvas) = Canvas::new(&mut self.stage, scale, &mut self.typesetter) else { return };
        let seconds = self.opened.elapsed().as_secs_f64();
        let track = Area::new([size[0] / 4.0, size[1] / 2.0], [size[0] / 2.0, 8.0]);
        let travel = 0.75 * track.width * (1.0 - (3.0 * seconds).cos()) / 2.0;
        canvas.rounded_box(track, 4.0, toolbar::BACKGROUND);
        canvas.rounded_box(Area { left: track.left + travel, width: track.width / 4.0, ..track }, 4.0, toolbar::INK);
        let line = Area::new([0.0, track.top - 36.0], [size[0], 24.0]);
        canvas.text(&format!("{seconds:.1} s: {step}"), line, NOTICE);
    }

    /// It is drawn anew only when it has changed.
    fn toolbar(&mut self, mode: Mode) -> &RgbaImage {
        let Layout { window: [width, _], density, .. } = self.layout;
        let size = (width, self.layout.toolbar_height());
        let toolbar = Toolbar {
            width: f64::from(width) / density,
            hovered: self.hovered,
            is_paused: mode == Mode::Paused,
            is_turbo: self.is_turbo,
        };
        self.toolbar.take_if(|(drawn, picture)| *drawn != toolbar || picture.dimensions() != size);
        let (_, picture) = self.toolbar.get_or_insert_with(|| {
            let mut picture = RgbaImage::new(size.0, size.1);
            if let Some(mut canvas) = Canvas::new(&mut picture, density, &mut self.typesetter) {
                toolbar.draw(&mut canvas);
            }
            (toolbar, picture)
        });
        picture
    }
}

/// Whatever lies outside the window is left out.
fn copy(picture: &RgbaImage, [left, top]: [u32; 2], pixels: &mut [u32], window_width: u32) {
    let rows = picture.as_chunks::<4>().0.chunks(picture.width().max(1) as usize);
    for (row, line) in rows.zip(pixels.chunks_mut(window_width as usize).skip(top as usize)) {
        for (&rgba, pixel) in row.iter().zip(&mut line[left as usize..]) {
            let abgr = u32::from_le_bytes(rgba);
            *pixel = (abgr & 0xff) << 16 | abgr & 0xff00 | (abgr >> 16) & 0xff;
        }
    }
}
