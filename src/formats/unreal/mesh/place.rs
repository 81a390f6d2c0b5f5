//! A mesh as nodes: its first level on one, with a child for each other level, bone and socket.

use glam::{Affine3A, DAffine3};

use super::{Model, collision::Response};
use crate::base::{error::Result, hash::FastMap, pose::LocalPose};
use crate::formats::unreal::{Importer, values::Value};
use crate::import::levels::screen_ranges;
use crate::scene::{Collider, DetailLevel, DrawFlags, Node, Primitive, Skin};

/// The nodes of a placed mesh's bones and sockets, by their names in lower case.
pub type Attachments = FastMap<String, usize>;

/// What a component changes about its mesh.
#[derive(Default)]
pub struct Look<'a> {
    /// By slot.
    pub materials: &'a [Value],
    pub draw: DrawFlags,
    pub hidden: bool,
    pub response: Option<Response>,
    /// The one level that is shown at any distance.
    pub forced_level: Option<usize>,
}

/// The sections of one level that agree on shadows, which are a node's setting.
pub struct Part {
    level: usize,
    pub primitives: Vec<Primitive>,
    draw: DrawFlags,
    detail: Option<DetailLevel>,
}

impl Importer<'_> {
    pub async fn place_model(
        &mut self,
        model: &Model,
        node: usize,
        look: &Look<'_>,
    ) -> Result<Attachments> {
        let parts = self.parts(model, look).await?;
        let mut attachments = Attachments::default();
        let skin = self.add_bones(model, node, look, &mut attachments)?;
        self.add_parts(model, &parts, node, skin, look)?;
        // A socket hides a bone of the same name, and an earlier socket a later one.
        let mut sockets = Vec::new();
        for socket in &model.sockets {
            let parent = attachments.get(&socket.bone.to_lowercase());
            // A skeleton has sockets for bones that only some of its meshes have.
            let Some(&parent) = parent.or(socket.bone.is_empty().then_some(&node)) else {
                continue;
            };
            let added =
                self.builder.add_node(Node::new(&*socket.name, Some(parent), socket.pose))?;
            sockets.push((socket.name.to_lowercase(), added));
        }
        attachments.extend(sockets.into_iter().rev());
        Ok(attachments)
    }

    /// What `model` draws with the materials of `look`.
    pub async fn parts(&mut self, model: &Model, look: &Look<'_>) -> Result<Vec<Part>> {
        let all = &model.levels[..];
        let forced = look.forced_level.and_then(|level| all.get(level..=level));
        let levels = forced.unwrap_or(all);
        // A level ends where the next takes over. A size that does not fall is not one that was set.
        let mut above = f32::MAX;
        let falls = |&size: &f32| size > 0.0 && size < std::mem::replace(&mut above, size);
        let ends = levels.iter().skip(1).map_while(|level| level.screen_size).take_while(falls);
        let (min, max) = model.bounds.map_or(Default::default(), |it| (it.min, it.max));
        let ranges = screen_ranges(min.distance(max) as f32, &Vec::from_iter(ends), levels.len());
        let mut parts = Vec::new();
        for (number, (level, range)) in levels.iter().zip(ranges).enumerate() {
            let (mut casting, mut not_casting) = (Vec::new(), Vec::new());
            for section in &level.sections {
                let own = model.materials.get(section.slot).and_then(Option::as_ref);
                let given = look.materials.get(section.slot).and_then(Value::reference);
                let material = self.material(given.or(own)).await?;
                let casts = section.casts_shadow && look.draw.casts_shadow;
                let list = if casts { &mut casting } else { &mut not_casting };
                list.push(Primitive::new(section.geometry.clone(), Some(material)));
            }
            let detail = DetailLevel::new(0, number as u32, range);
            let detail =
                (levels.len() > 1).then(|| detail.with_center(min.midpoint(max).as_vec3()));
            for (primitives, casts_shadow) in [(casting, true), (not_casting, false)] {
                if !primitives.is_empty() || (level.sections.is_empty() && casts_shadow) {
                    let draw = DrawFlags { casts_shadow, ..look.draw };
                    parts.push(Part { level: number, primitives, draw, detail });
                }
            }
        }
        Ok(parts)
    }

    /// Gives `node` the first of `parts` and the model's colliders, and a child for each other part.
    pub fn add_parts(
        &mut self,
        model: &Model,
        parts: &[Part],
        node: usize,
        skin: Option<usize>,
        look: &Look,
    ) -> Result<()> {
        let mut top = (0, node);
        for (index, part) in parts.iter().enumerate() {
            let suffix = if part.level > 0 { format!("_LOD{}", part.level) } else { String::new() };
            let mut drawing = node;
            if index > 0 {
                let name = format!("{}{suffix}", self.builder.bundle.nodes[node].name);
                let parent = if part.level == top.0 { top.1 } else { node };
                drawing =
                    self.builder.add_node(Node::new(name, Some(parent), LocalPose::IDENTITY))?;
                top = (part.level, drawing);
            }
            let name = format!("{}{suffix}", model.name);
            let mesh = self.builder.add_mesh(&name, &[], part.primitives.iter().cloned())?;
            let own = &mut self.builder.nodes_mut()[drawing];
            own.mesh = Some(mesh);
            own.skin = skin;
            own.draw = part.draw;
            own.detail = part.detail.map(|detail| DetailLevel { group: node, ..detail });
            if look.hidden {
                self.builder.hide_mesh(drawing);
            }
        }
        self.add_colliders(node, &model.colliders, look.response.unwrap_or(model.response))
    }

    pub fn add_colliders(
        &mut self,
        node: usize,
        all: &[Collider],
        response: Response,
    ) -> Result<()> {
        self.builder.count_bytes(all.len(), size_of::<Collider>())?;
        self.builder.nodes_mut()[node].colliders.extend(all.iter().map(|it| response.apply(it)));
        Ok(())
    }

    /// Returns their skin, if the model has both bones and a mesh.
    fn add_bones(
        &mut self,
        model: &Model,
        node: usize,
        look: &Look,
        attachments: &mut Attachments,
    ) -> Result<Option<usize>> {
        let first = self.builder.bundle.nodes.len();
        let mut binds = Vec::<DAffine3>::with_capacity(model.bones.len());
        for bone in &model.bones {
            let parent = bone.parent.map_or(node, |parent| first + parent);
            let added = self.builder.add_node(Node::new(&*bone.name, Some(parent), bone.pose))?;
            self.add_colliders(added, &bone.colliders, look.response.unwrap_or_default())?;
            attachments.insert(bone.name.to_lowercase(), added);
            binds.push(
                bone.parent.map_or(DAffine3::IDENTITY, |it| binds[it]) * bone.pose.to_affine(),
            );
        }
        if binds.is_empty() || model.levels.is_empty() {
            return Ok(None);
        }
        // A bone that is scaled to nothing has no inverse.
        let inverse =
            |bind: &DAffine3| Some(bind.inverse().as_affine3a()).filter(Affine3A::is_finite);
        let joints = (first..).zip(binds.iter().map(|bind| inverse(bind).unwrap_or_default()));
        self.builder.add_skin(Skin { name: model.name.clone(), ..Skin::new(joints) }).map(Some)
    }
}
