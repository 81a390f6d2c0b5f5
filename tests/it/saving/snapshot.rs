//! All that a game can see of a world, as text that names no `Entity` and no asset id.

use std::collections::HashMap;

use super::*;

/// Tells the entities that are not nodes apart, in the world and in a save of it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tag(pub usize);

impl Game {
    /// Every tagged entity, each followed by its nodes and theirs, with a name for each.
    pub fn everything(&self) -> Vec<(String, Entity)> {
        let mut tagged: Vec<_> =
            self.world.query::<(&Tag, Entity)>().iter().map(|(tag, it)| (tag.0, it)).collect();
        tagged.sort();
        let mut all: Vec<_> = tagged.iter().map(|(tag, it)| (tag.to_string(), *it)).collect();
        let mut next = 0;
        while let Some((name, entity)) = all.get(next).cloned() {
            if let Ok(instance) = self.world.get::<&PrefabInstance>(entity) {
                let nodes = instance.entities().filter(|&node| self.world.contains(node));
                all.extend(nodes.enumerate().map(|(i, node)| (format!("{name}/{i}"), node)));
            }
            next += 1;
        }
        all
    }

    /// A line for each entity.
    pub fn snapshot(&mut self) -> Vec<String> {
        let all = self.everything();
        let names: HashMap<_, _> = all.iter().map(|(name, it)| (*it, name.as_str())).collect();
        let tables = render::tables(&mut self.world, &self.assets);
        let rows: Vec<_> = (0..tables.meshes.len()).filter_map(|row| tables.entity(row)).collect();
        let line = |(name, entity): &(String, Entity)| {
            let has_row = rows.contains(entity);
            format!(
                "{name}: row {has_row} {}",
                self.describe(*entity, |it| names.get(&it).copied())
            )
        };
        let mut lines: Vec<_> = all.iter().map(line).collect();
        lines.push(format!("{:?}", self.names()));
        lines
    }

    fn describe<'a>(&self, entity: Entity, name: impl Fn(Entity) -> Option<&'a str>) -> String {
        let rounded = |number: f64| (number * 1e3).round() as i64;
        let paint = |list: &[(String, Handle<Material>)]| {
            Vec::from_iter(list.iter().map(|(of, it)| (of.clone(), self.assets[it].name.clone())))
        };
        let playback = |it: &Playback| {
            (rounded(it.time.into()), rounded(it.faded_weight().into()), it.has_ended())
        };
        let placing = (
            self.read::<Name>(entity),
            self.read::<Transform64>(entity).map(|pose| pose.to_cols_array().map(rounded)),
            self.read::<TransformAttachment>(entity)
                .map(|it| (name(it.parent()), it.local().to_affine().to_cols_array().map(rounded))),
            self.read::<Socket>(entity).map(|it| (name(it.placement), it.node)),
            self.world.satisfies::<&PrefabInstance>(entity),
        );
        let drawing = (
            self.read::<ShadedGeometry>(entity).and_then(|it| {
                let (geometry, material) =
                    (self.assets.get(it.geometry)?, self.assets.get(it.material)?);
                Some((geometry.positions(), geometry.morph_targets.len(), &material.name))
            }),
            self.read::<MorphWeights>(entity)
                .map(|it| Vec::from_iter(it.iter().map(|&it| rounded(it.into())))),
            self.read::<Light>(entity),
            self.read::<Camera>(entity),
            self.read::<Overrides>(entity)
                .map(|it| (paint(&it.materials), paint(&it.node_materials), it.hidden)),
        );
        let playing = (
            self.read::<Animator>(entity).map(|it| {
                let playbacks = Vec::from_iter(it.playbacks().iter().map(playback));
                (playbacks, it.state().map(String::from))
            }),
            self.read::<Health>(entity),
            self.read::<Follows>(entity).map(|it| name(it.0)),
        );
        format!("{placing:?} {drawing:?} {playing:?}")
    }
}
