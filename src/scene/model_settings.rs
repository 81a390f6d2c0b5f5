use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ClipEvent, ColliderRule, LodSettings, MeshletSettings};
use crate::base::settings::Settings;

/// What is made of a model's geometry and clips as it is imported, whatever its format.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// let settings = ModelSettings::default()
///     .with_lods(LodSettings::default())
///     .with_meshlets(MeshletSettings::default());
/// let one_model = Request::new("rock.glb").with_settings(&settings);
/// let every_model = Assets::builder().settings(&settings);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelSettings {
    /// Fills [`Geometry::lods`](super::Geometry::lods).
    pub lods: Option<LodSettings>,
    /// Fills [`Geometry::meshlets`](super::Geometry::meshlets).
    pub meshlets: Option<MeshletSettings>,
    /// Events to add to the clip with each name or, if no clip has that name, index. The load fails
    /// if there is no such clip, or if an event lies outside it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", with = "authored_events")]
    pub events: BTreeMap<String, Vec<ClipEvent>>,
    /// Fills [`Node::colliders`](super::Node::colliders) from the nodes' meshes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub colliders: Vec<ColliderRule>,
}

impl ModelSettings {
    /// These settings, with levels of detail.
    #[must_use]
    pub fn with_lods(self, lods: LodSettings) -> Self {
        Self { lods: Some(lods), ..self }
    }

    /// These settings, with meshlets.
    #[must_use]
    pub fn with_meshlets(self, meshlets: MeshletSettings) -> Self {
        Self { meshlets: Some(meshlets), ..self }
    }

    /// These settings, with one more event on the clip with this name.
    #[must_use]
    pub fn with_event(mut self, clip: &str, event: ClipEvent) -> Self {
        self.events.entry(clip.to_owned()).or_default().push(event);
        self
    }

    /// These settings, with one more rule for colliders, after the others.
    #[must_use]
    pub fn with_collider_rule(mut self, rule: ColliderRule) -> Self {
        self.colliders.push(rule);
        self
    }
}

impl Settings for ModelSettings {
    const KEY: &'static str = "model";
}

/// Events in the form that is written by hand.
mod authored_events {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serializer};

    use crate::scene::{AuthoredEvent, ClipEvent};

    type ByClip<T> = BTreeMap<String, Vec<T>>;

    pub fn serialize<S: Serializer>(all: &ByClip<ClipEvent>, to: S) -> Result<S::Ok, S::Error> {
        let authored =
            |events: &[ClipEvent]| Vec::from_iter(events.iter().map(AuthoredEvent::from));
        to.collect_map(all.iter().map(|(clip, events)| (clip, authored(events))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<ByClip<ClipEvent>, D::Error> {
        let all = ByClip::<AuthoredEvent>::deserialize(from)?.into_iter();
        Ok(all.map(|(clip, events)| (clip, events.into_iter().map(Into::into).collect())).collect())
    }
}
