//! Finds the files of costumes and sounds.

use serde::Serialize;

use super::Picture;
use super::json::Json;
use crate::scratch::sb3::Archive;

/// The members that name one file: by a number, and by its MD5 hash with an extension.
#[derive(Clone, Copy)]
struct File {
    number: &'static str,
    hash: &'static str,
}

const BASE_LAYER: File = File { number: "baseLayerID", hash: "baseLayerMD5" };
const TEXT_LAYER: File = File { number: "textLayerID", hash: "textLayerMD5" };
const SOUND: File = File { number: "soundID", hash: "md5" };

/// The stage's middle, which is the centre of every backdrop, whatever the file says.
const MIDDLE: [f64; 2] = [240.0, 180.0];

impl File {
    /// An .sb2 names a file by its number, and the Scratch website by its hash.
    fn names(self, asset: &Json<'_>) -> [String; 2] {
        let hashed = asset[self.hash].to_string();
        let (hash, extension) = hashed.split_once('.').unwrap_or((&hashed, "png"));
        [format!("{}.{extension}", asset[self.number]), format!("{hash}.{extension}")]
    }

    fn find(self, asset: &Json<'_>, archive: &Archive) -> String {
        let [numbered, hashed] = self.names(asset);
        if !archive.has(&numbered) && archive.has(&hashed) { hashed } else { numbered }
    }
}

/// Every name that the files of a target may have.
pub fn files(target: &Json<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for (list, file) in [("costumes", BASE_LAYER), ("costumes", TEXT_LAYER), ("sounds", SOUND)] {
        let assets = target[list].items().iter().filter(|asset| asset.has(file.number) || asset.has(file.hash));
        names.extend(assets.flat_map(|asset| file.names(asset)));
    }
    names
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Costume {
    name: String,
    md5ext: String,
    bitmap_resolution: f64,
    rotation_center_x: Option<f64>,
    rotation_center_y: Option<f64>,
}

impl Costume {
    pub fn new(costume: &Json<'_>, is_backdrop: bool, archive: &Archive) -> Costume {
        let base = BASE_LAYER.find(costume, archive);
        let md5ext = if base.to_lowercase().ends_with(".svg") {
            Picture::Vector(&base).name()
        } else if costume.has(TEXT_LAYER.hash) {
            Picture::Layered { base: &base, text: &TEXT_LAYER.find(costume, archive) }.name()
        } else {
            base
        };
        let bitmap_resolution = costume["bitmapResolution"].number().filter(|&number| number != 0.0).unwrap_or(1.0);
        let [rotation_center_x, rotation_center_y] = match is_backdrop {
            true => MIDDLE.map(|distance| Some(distance * bitmap_resolution)),
            false => ["rotationCenterX", "rotationCenterY"].map(|key| costume[key].number()),
        };
        let name = costume["costumeName"].to_string();
        Costume { name, md5ext, bitmap_resolution, rotation_center_x, rotation_center_y }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sound {
    name: String,
    md5ext: String,
    sample_count: Option<f64>,
    rate: Option<f64>,
}

impl Sound {
    pub fn new(sound: &Json<'_>, archive: &Archive) -> Sound {
        Sound {
            name: sound["soundName"].to_string(),
            md5ext: SOUND.find(sound, archive),
            sample_count: sound["sampleCount"].number(),
            rate: sound["rate"].number(),
        }
    }
}
