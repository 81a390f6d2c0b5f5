//! What materials do with an image, which decides how its mips and blocks are made.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::hash::FastMap;
use crate::scene::{AlphaMode, Material, SceneBundle, Texture, TextureRole, TextureSlot};

/// What the users of an image need of it. The default is what an image with no users needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(in crate::ship) struct TextureUse {
    /// How many of red, green, blue and alpha are read as data, counting up to the last that is.
    pub channels: u8,
    pub alpha_tested: bool,
}

/// What comes before a use in the name of a job.
const MARK: &str = ".used-for-";

impl TextureUse {
    /// The use by code that may read any channel.
    pub const UNKNOWN: Self = Self { channels: 4, alpha_tested: false };

    /// Each texture of `material`, with its use there.
    pub fn in_material<T>(material: &Material<T>) -> impl Iterator<Item = (&T, Self)> {
        use TextureSlot::*;
        let is_masked = matches!(material.alpha_mode, AlphaMode::Mask(_));
        material.textures.iter().map(move |binding| {
            let channels = match binding.slot {
                Occlusion | Transmission | Clearcoat | Iridescence => 1,
                Thickness | ClearcoatRoughness | IridescenceThickness => 2,
                slot if slot.role() == TextureRole::Data => 4,
                _ => 0,
            };
            let alpha_tested = is_masked && binding.slot == BaseColor;
            (&binding.texture, Self { channels, alpha_tested })
        })
    }

    pub fn in_model(bundle: &SceneBundle) -> ModelUses {
        let mut uses = FastMap::default();
        for (&index, usage) in bundle.materials.iter().flat_map(Self::in_material) {
            if let Some(entry) = bundle.textures.get(index) {
                let known = uses.entry(Arc::as_ptr(&entry.texture).addr()).or_insert(usage);
                *known = known.and(usage);
            }
        }
        ModelUses(uses)
    }

    /// What both uses need.
    pub fn and(self, other: Self) -> Self {
        Self {
            channels: self.channels.max(other.channels),
            alpha_tested: self.alpha_tested || other.alpha_tested,
        }
    }

    /// The name under which `file` is processed for this use. It is never a name in a pack.
    pub fn name_for(self, file: &str) -> String {
        let test = if self.alpha_tested { "t" } else { "" };
        if self == Self::UNKNOWN {
            file.to_owned()
        } else {
            format!("{file}{MARK}{}{test}", self.channels)
        }
    }

    /// The file and the use that [`name_for`](Self::name_for) has joined.
    pub fn split_name(name: &str) -> (&str, Self) {
        let split = || {
            let (file, code) = name.rsplit_once(MARK)?;
            let channels = code.strip_suffix('t').unwrap_or(code).parse().ok()?;
            Some((file, Self { channels, alpha_tested: code.ends_with('t') }))
        };
        split().unwrap_or((name, Self::UNKNOWN))
    }
}

/// What the materials of one model need of each of its textures, by the texture's address.
pub(in crate::ship) struct ModelUses(FastMap<usize, TextureUse>);

impl ModelUses {
    /// `texture` must be the model's own, and not a copy.
    pub fn of(&self, texture: &Texture) -> TextureUse {
        self.0.get(&std::ptr::from_ref(texture).addr()).copied().unwrap_or(TextureUse::UNKNOWN)
    }
}
