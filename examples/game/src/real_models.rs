//! `--models`: a folder of real models, in place of those that the game makes.

use std::path::Path;

use hecs_assets::{source::FolderSource, *};
use viewer::Outcome;

use crate::content;

const SOURCE: &str = "real";
const EXTENSIONS: [&str; 10] =
    ["glb", "gltf", "model", "fbx", "obj", "usdz", "usd", "usda", "usdc", "vrm"];

/// `Knight.glb` stands for `models/knight.model`, and `pine.glb` for each kind of pine.
pub fn mount(assets: &Assets, folder: &Path) -> Outcome {
    assets.mount(SOURCE, FolderSource::new(folder));
    assets.add_transformer(FitCharacter);
    let mut replaced = 0;
    for entry in folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let real = AssetPath::new(&format!("{SOURCE}://")).join(&name);
        if EXTENSIONS.iter().any(|extension| real.has_extension(extension)) {
            let role = name.split('.').next().unwrap_or_default().to_lowercase();
            for own in content::files_of(&role) {
                assets.alias(own, &real);
                replaced += 1;
            }
        }
    }
    match replaced {
        0 => {
            Err(format!("{}: no model there has a name that --help lists", folder.display()).into())
        }
        _ => Ok(()),
    }
}

/// Characters are often sold holding every weapon.
struct FitCharacter;

impl Transformer for FitCharacter {
    type Asset = SceneBundle;

    async fn transform(
        &self,
        mut model: SceneBundle,
        context: &LoadContext,
    ) -> Result<SceneBundle> {
        if context.path().source() == Some(SOURCE) {
            empty_hands(&mut model);
        }
        Ok(model)
    }
}

fn empty_hands(model: &mut SceneBundle) {
    for index in 0..model.nodes.len() {
        let parent = model.nodes[index].parent;
        if parent.is_some_and(|parent| model.nodes[parent].name.starts_with("handslot")) {
            model.nodes[index].hidden = true;
        }
    }
}
