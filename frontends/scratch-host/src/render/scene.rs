//! A scene is what the stage shows in one frame. A painter makes pixels of it at any scale, on any thread.
//!
//! A scene has no pixels. It lists the layers, and brings what the painter has not had yet: the pen's latest marks, and
//! the files of costumes that appear for the first time. The painter shares no state with the project, so painting
//! cannot change what the project senses.

use anyhow::{Context, Result};
use image::RgbaImage;
use rustc_hash::FxHashMap;

use super::pen::{Mark, PenUpdate};
use super::{Files, Fonts, Layer, Renderer};
use crate::manifest::Costume;

#[derive(Clone)]
pub struct Scene {
    /// Only a project's first scene has it.
    setting: Option<Setting>,
    files: ReceivedFiles,
    pen: PenUpdate,
    layers: Vec<Layer>,
}

/// What never changes in a project.
#[derive(Clone)]
struct Setting {
    costumes: Vec<Costume>,
    stage_size: [u32; 2],
    fonts: Fonts,
}

type ReceivedFiles = FxHashMap<String, Vec<u8>>;

impl Files for ReceivedFiles {
    fn read(&mut self, name: &str) -> Option<Vec<u8>> {
        self.get(name).cloned()
    }
}

impl Renderer {
    /// It fails, and changes nothing, if a costume's file is not among the assets.
    pub fn scene(&mut self, layers: Vec<Layer>) -> Result<Scene> {
        let skins = self.unsent_skins(&layers);
        let mut files = ReceivedFiles::default();
        for &skin in &skins {
            let Costume { asset: Some(asset), name, .. } = &self.skins[skin].costume else { continue };
            let lacking = || format!("the picture of the costume {name:?} is needed: name its project with --assets");
            files.insert(asset.clone(), self.assets.read(asset).with_context(lacking)?);
        }
        let setting = self.files_sent.is_none().then(|| Setting {
            costumes: self.skins.iter().map(|skin| skin.costume.clone()).collect(),
            stage_size: self.edges().size().map(|side| side as u32),
            fonts: self.fonts,
        });
        let files_sent = self.files_sent.get_or_insert_with(|| vec![false; self.skins.len()]);
        skins.into_iter().for_each(|skin| files_sent[skin] = true);
        Ok(Scene { setting, files, pen: self.pen.take_update(), layers })
    }

    /// Those that the next scene shows or stamps, and no earlier one has.
    fn unsent_skins(&self, layers: &[Layer]) -> Vec<usize> {
        let shown = layers.iter().map(|(Layer::Costume(look) | Layer::Bubble { speaker: look, .. })| look.skin);
        let stamped = self.pen.unsent().filter_map(|mark| match mark {
            Mark::Stamp(look) => Some(look.skin),
            Mark::Line(_) => None,
        });
        let is_unsent = |&skin: &usize| self.files_sent.as_ref().is_none_or(|sent| !sent[skin]);
        let mut skins: Vec<usize> = shown.chain(stamped).filter(is_unsent).collect();
        skins.sort_unstable();
        skins.dedup();
        skins
    }
}

#[derive(Default)]
pub struct Painter {
    /// None until the first scene.
    renderer: Option<Renderer<ReceivedFiles>>,
    layers: Vec<Layer>,
    /// The picture until then, which has no pixels.
    nothing: RgbaImage,
}

impl Painter {
    /// It must be given every scene of one player in their order, also those that it will not paint. The first scene of
    /// another player makes it start afresh.
    pub fn update(&mut self, scene: Scene) {
        let Scene { setting, files, pen, layers } = scene;
        if let Some(Setting { costumes, stage_size, fonts }) = setting {
            self.renderer = Some(Renderer::new(costumes.into_iter(), ReceivedFiles::default(), stage_size, fonts));
        }
        let Some(renderer) = &mut self.renderer else { return };
        self.layers = layers;
        renderer.assets.extend(files);
        if pen.restarts {
            renderer.pen.restart(pen.base);
        }
        if !pen.marks.is_empty() {
            let mut marks = pen.marks.into_iter();
            with_room_for_svg(|| marks.by_ref().for_each(|mark| renderer.mark(mark)));
        }
    }

    /// The latest scene, with `scale` pixels to the stage's unit. Each side is rounded to whole pixels. The scale is
    /// lowered if the picture would have more than [`MAX_PIXELS`](crate::MAX_PIXELS).
    pub fn paint(&mut self, scale: f64) -> &RgbaImage {
        let Some(renderer) = &mut self.renderer else { return &self.nothing };
        renderer.set_scale(scale);
        with_room_for_svg(|| {
            renderer.paint(&self.layers);
        });
        if renderer.pen.is_slow_to_replay() {
            renderer.pen.flatten();
        }
        renderer.compositor.picture()
    }
}

/// Reading and drawing an SVG recurse as deep as its elements nest. If the system refuses a large stack, the thread's
/// own has to do.
fn with_room_for_svg(mut work: impl FnMut()) {
    if irtool_runtime::on_large_stack(&mut work).is_err() {
        work();
    }
}
