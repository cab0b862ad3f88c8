//! Costumes and sounds: their names, sizes and lengths. No pixel or sample is decoded.

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::json::{AssetFile, Loose};
use super::names::unused_name;
use irtool_scratch_host::assets::{Archive, MAX_TOTAL, TooLarge};
use irtool_scratch_host::manifest::{Costume, Sound};
use irtool_scratch_host::{MAX_PIXELS, measure_bitmap, svg};

impl AssetFile {
    fn name(&self) -> String {
        self.name.as_ref().map(Loose::text).unwrap_or_default()
    }

    /// The two names that its file may have. Scratch looks for a costume by the first, and for a sound by the second.
    pub fn file_names(&self) -> [Option<String>; 2] {
        let format = self.data_format.text().unwrap_or_else(|| "png".to_owned());
        [self.asset_id.text().map(|id| format!("{id}.{format}")), self.md5ext.text()]
    }
}

/// `unpacked` counts the bytes that have been read for the project's costumes.
pub fn costumes(files: &[AssetFile], archive: &mut Archive, unpacked: &mut u64) -> Result<Vec<Costume>> {
    let mut names = FxHashSet::default();
    let costume = |file: &AssetFile| {
        let name = unused_name(&file.name(), |name| names.contains(name));
        let [by_id, stated] = file.file_names();
        let path = by_id.clone().filter(|path| archive.has(path)).or(stated).or(by_id).unwrap_or_default();
        names.insert(name.clone());
        let bytes = match archive.read_counting(&path, unpacked) {
            Err(error) if error.is::<TooLarge>() => return Err(error),
            bytes => bytes.ok().flatten().unwrap_or_default(),
        };

        ensure!(*unpacked <= MAX_TOTAL, "the costumes unpack to more than the limit of {} GiB", MAX_TOTAL >> 30);
        // A bitmap has two pixels to the stage's unit, unless it says that it has one.
        let vector = path.to_lowercase().ends_with(".svg");
        let scale = if vector || file.bitmap_resolution.number() == Some(1.0) { 1.0 } else { 0.5 };
        let from_corner = |[width, height]: [f64; 2]| [0.0, 0.0, width, height];
        let (frame, missing) = match vector {
            true => (svg::measure(&bytes), svg::QUESTION_MARK_FRAME),
            false => (measure_bitmap(&bytes).map(from_corner), from_corner([svg::QUESTION_MARK_SIDE; 2])),
        };
        let [left, top, size @ ..] = frame.unwrap_or(missing);
        ensure!(
            vector || size[0] * size[1] <= MAX_PIXELS,
            "the costume {name:?} has more pixels than the limit of {MAX_PIXELS}"
        );
        let stated = file.rotation_center_x.number().zip(file.rotation_center_y.number()).filter(|_| frame.is_some());
        let (x, y) = stated.unwrap_or((size[0] / 2.0, size[1] / 2.0));
        let centre = if size.contains(&0.0) { [0.0; 2] } else { [x - left, y - top] };
        let [size, centre] = [size, centre].map(|pair| pair.map(|distance| distance * scale));
        Ok(Costume { name, size, centre, vector, asset: frame.map(|_| path) })
    };
    files.iter().map(costume).collect()
}

pub fn sound(file: &AssetFile, archive: &Archive) -> Sound {
    let milliseconds =
        file.sample_count.number().zip(file.rate.number()).map(|(samples, rate)| 1000.0 * samples / rate);
    let asset = file.file_names().into_iter().rev().flatten().find(|path| archive.has(path));
    Sound { name: file.name(), milliseconds: milliseconds.filter(|length| length.is_finite()).unwrap_or(0.0), asset }
}
