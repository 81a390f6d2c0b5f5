//! The clips of a scene: those of its animation players' libraries, and of the models in it.

mod channels;
pub(super) mod imported;
mod track;
mod values;

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value as Json, json};

use super::{
    Importer, ResourceKey,
    document::{Fields, ResourceRef, Value},
    emit::EmittedNodes,
    extras::merged,
    files::{ResolvedResource, Target},
    tree::{Item, Tree},
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::scene::{Clip, Extras, OmissionKind};
use crate::store::Asset;

/// The clips so far. Those of one name become one, if they play in the same way.
#[derive(Default)]
pub(super) struct Clips {
    all: Vec<Clip>,
    /// By name, whether it starts by itself and loops, and its length if that must agree.
    alike: FastMap<(String, bool, bool, Option<u32>), usize>,
    name_uses: FastMap<String, usize>,
    /// For each clip that others have joined, the tracks in their extras.
    joined_tracks: BTreeMap<usize, Vec<Json>>,
}

/// An animation, the number of a track in it, and the bits of the scale of its positions.
pub(super) type TrackKey = (ResourceKey, usize, u32);

fn other_tracks(clip: &Clip) -> Vec<Json> {
    clip.extras.get("tracks").ok().flatten().unwrap_or_default()
}

impl Clips {
    /// A clip whose name is taken by one that it cannot join gets `@owner` after it.
    pub fn add(&mut self, mut clip: Clip, owner: &str, keeps_length: bool) {
        let length = (keeps_length || clip.autoplay).then_some(clip.duration.to_bits());
        let key = (clip.name.clone(), clip.autoplay, clip.looping, length);
        if let Some(&known) = self.alike.get(&key).filter(|_| !clip.name.is_empty()) {
            self.joined_tracks.entry(known).or_default().extend(other_tracks(&clip));
            let merged = &mut self.all[known];
            merged.channels.append(&mut clip.channels);
            merged.value_channels.append(&mut clip.value_channels);
            merged.events.append(&mut clip.events);
            merged.duration = merged.duration.max(clip.duration);
            return;
        }
        self.alike.insert(key, self.all.len());
        if !clip.name.is_empty() && self.count_use(&clip.name) > 1 {
            clip.name = format!("{}@{owner}", clip.name);
            if let repeat @ 2.. = self.count_use(&clip.name) {
                clip.name += &repeat.to_string();
            }
        }
        self.all.push(clip);
    }

    fn count_use(&mut self, name: &str) -> usize {
        *self.name_uses.entry(name.to_owned()).and_modify(|uses| *uses += 1).or_insert(1)
    }

    /// The editor's `RESET` pose comes last.
    pub fn finish(mut self) -> impl Iterator<Item = Clip> {
        for (index, joined) in self.joined_tracks.into_iter().filter(|it| !it.1.is_empty()) {
            let clip = &mut self.all[index];
            let tracks = json!({ "tracks": ([other_tracks(clip), joined].concat()) }).to_string();
            clip.extras = merged(&clip.extras, &Extras::new(Some(&tracks), None));
        }
        self.all.sort_by_key(|clip| clip.name.starts_with("RESET"));
        self.all.into_iter().map(|mut clip| {
            clip.merge_events([]);
            clip
        })
    }
}

/// The references in the dictionary `entries`, in order of their names.
fn entries_of(document: &Arc<super::Document>, entries: &Value) -> BTreeMap<String, ResourceRef> {
    let Value::Map(entries) = entries else { return BTreeMap::new() };
    let references = entries.iter().filter(|(_, value)| value.is_reference());
    let reference =
        |value: &Value| ResourceRef { document: document.clone(), value: value.clone() };
    references.map(|(name, value)| (name.to_string(), reference(value))).collect()
}

/// A player's libraries by name. Up to Godot 4.4 they are one dictionary.
fn libraries(player: &Item) -> BTreeMap<String, ResourceRef> {
    let mut all = BTreeMap::new();
    for (document, properties) in player.layers() {
        if let Some(entries) = properties.get("libraries") {
            all = entries_of(document, entries);
        }
        for key in properties.keys() {
            all.extend(key.strip_prefix("libraries/").map(Into::into).zip(player.reference(key)));
        }
    }
    all
}

impl Importer<'_> {
    /// Adds the clips of the item `index`, an `AnimationPlayer` or an `AnimationTree`.
    pub async fn add_player(
        &mut self,
        emitted: &EmittedNodes<'_>,
        index: usize,
        clips: &mut Clips,
    ) -> Result<()> {
        let player = &emitted.tree.items[index];
        let owner = &emitted.tree.items[player.parent.unwrap_or(index)].name;
        let autoplay =
            player.text("autoplay").filter(|name| !name.is_empty() && player.flag("active", true));
        let speed =
            Some(player.float("speed_scale", 1.0)).filter(|speed| (1e-6..1e6).contains(speed));
        if speed.is_none() {
            let cause = "players that stand still or play backwards play at their usual speed";
            self.builder.warnings.seen(OmissionKind::Animation, cause, &player.name);
        }
        let budget = self.context.budget();
        let mut add = |mut clip: Clip, is_own: bool| {
            clip.autoplay = autoplay
                .is_some_and(|name| name == clip.name || name == imported::plain_name(&clip.name));
            if let Some(speed) = speed.filter(|&speed| speed != 1.0) {
                budget.spend(1, clip.byte_size())?;
                clip.speed_up(speed);
            }
            clips.add(clip, owner, is_own);
            Ok::<_, Error>(())
        };
        let libraries = libraries(player);
        // A model's clips are the library with no name, which a scene may replace.
        if let Some(origin) = player.origin.as_ref().filter(|_| !libraries.contains_key("")) {
            for clip in &origin.model.clips {
                add(self.bind_model_clip(emitted, index, origin, clip)?, false)?;
            }
        }
        let Some(root) = emitted.tree.find(index, player.text("root_node").unwrap_or("..")) else {
            return Ok(());
        };
        for (library, reference) in libraries {
            let prefix = if library.is_empty() { library } else { library + "/" };
            let found = match self.follow(&reference).await? {
                Target::Imported(path) => {
                    for clip in self.library_of_model(emitted, root, &path).await? {
                        add(Clip { name: format!("{prefix}{}", clip.name), ..clip }, false)?;
                    }
                    continue;
                }
                target => self.expect_resource(target),
            };
            for (name, animation) in self.animations(found).await? {
                self.context.check_cancelled()?;
                add(
                    self.convert_animation(emitted, root, &format!("{prefix}{name}"), &animation)
                        .await?,
                    true,
                )?;
            }
        }
        Ok(())
    }

    /// The animations of a library, or the one that `found` is.
    async fn animations(
        &mut self,
        found: Option<ResolvedResource>,
    ) -> Result<Vec<(String, ResolvedResource)>> {
        let Some(found) = found else { return Ok(Vec::new()) };
        if found.class() == "Animation" {
            return Ok(vec![(found.name().to_owned(), found)]);
        }
        let mut all = Vec::new();
        for (name, reference) in
            entries_of(&found.document, found.field("_data").unwrap_or(&Value::Nil))
        {
            all.extend(self.resource(Some(reference)).await?.map(|animation| (name, animation)));
        }
        Ok(all)
    }

    /// Imports an animation or a library by itself, with a node for each that its tracks name, so
    /// that its clips bind to other models by those names.
    pub async fn import_animations(&mut self, found: ResolvedResource) -> Result<()> {
        let mut tree = Tree::default();
        tree.add(Item::new(found.name().into(), "Node3D", None, LocalPose::IDENTITY));
        let animations = self.animations(Some(found)).await?;
        for (_, animation) in &animations {
            let tracks = (0..).map(|number| track::Track { animation, number });
            for track in tracks.take_while(|track| track.text("type").is_some()) {
                let path = track.text("path").unwrap_or_default();
                let (nodes, bone) = path.split_once(':').unwrap_or((path, ""));
                let bone =
                    track.text("type").is_some_and(|kind| kind.ends_with("_3d")).then_some(bone);
                let mut at = 0;
                for step in
                    nodes.split('/').chain(bone).filter(|it| !matches!(*it, "" | "." | ".."))
                {
                    self.builder.count_bytes(1, size_of::<Item>())?;
                    at = tree.find(at, step).unwrap_or_else(|| {
                        tree.add(Item::new(step.into(), "Node3D", Some(at), LocalPose::IDENTITY))
                    });
                }
            }
        }
        let emitted = self.emit(&tree).await?;
        for (name, animation) in animations {
            let clip = self.convert_animation(&emitted, 0, &name, &animation).await?;
            self.builder.add_clip(clip);
        }
        Ok(())
    }
}
