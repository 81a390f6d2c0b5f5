//! `Sprite3D` and `AnimatedSprite3D`: a quad that shows one frame of a texture.

use std::sync::Arc;

use glam::{Vec2, Vec3};

use super::{
    Importer,
    document::{Fields, ResourceRef, Value},
    files::{ResolvedResource, Target},
    kept,
    material::{as_imported, sampler},
    texture::Image,
    tree::Item,
};
use crate::base::{error::Result, hash::FastMap};
use crate::geometry::shapes::{Shape, WHOLE_TEXTURE, box_faces};
use crate::import::surface::{Mapping, Surface};
use crate::scene::{
    AlphaMode, Clip, Geometry, Interpolation, Material, OmissionKind, Primitive, TextureRole,
    TextureSlot, UvTransform, ValueChannel, ValueProperty, Wrap,
};

#[derive(Default)]
pub(super) struct Sprites {
    /// For the node of each sprite that shows its own texture.
    pub frames: FastMap<usize, Frames>,
    quads: FastMap<QuadKey, Arc<Geometry>>,
}

/// The bits of a quad's corners and of its texture coordinates.
type QuadKey = ([[u32; 3]; 4], [[u32; 2]; 2]);

/// How a sprite's texture is divided into frames, in texture coordinates.
#[derive(Clone, Copy)]
pub(super) struct Frames {
    image: usize,
    origin: Vec2,
    size: Vec2,
    columns: f32,
    /// Whether its material is its own, as that of a sprite which clips drive must be.
    is_animated: bool,
}

impl Frames {
    /// Where the frame with this number starts.
    pub fn offset(&self, frame: f32) -> Vec2 {
        self.offset_of_cell(frame, 0.0)
    }

    /// Where the frame starts that comes `count` frames after the start of a `row`.
    pub fn offset_of_cell(&self, count: f32, row: f32) -> Vec2 {
        let frame = count.floor() + row.floor() * self.columns;
        self.origin + self.size * Vec2::new(frame % self.columns, (frame / self.columns).floor())
    }
}

/// The part of an image that a texture shows, in pixels.
struct Region {
    image: Image,
    whole: Vec2,
    origin: Vec2,
    size: Vec2,
}

/// Whether the item is a sprite whose settings a game needs.
pub(super) fn is_effect(item: &Item) -> bool {
    &*item.class == "AnimatedSprite3D" || &*item.class == "Sprite3D" && follows_camera(item)
}

fn follows_camera(item: &Item) -> bool {
    item.flag("billboard", false) || item.flag("fixed_size", false)
}

/// The animation of `frames` that an animated sprite stands at.
fn current_animation<'a>(item: &Item, frames: &'a ResolvedResource) -> Option<&'a Value> {
    let name = item.text("animation").unwrap_or("default");
    frames.list("animations").iter().find(|animation| animation.text("name") == Some(name))
}

impl Importer<'_> {
    /// Gives `node` its quad.
    pub async fn sprite(&mut self, item: &Item, node: usize, is_animated: bool) -> Result<()> {
        if follows_camera(item) {
            let cause = "sprites do not follow the camera";
            self.builder.warnings.omit(kept(OmissionKind::Effect, cause, &item.name));
        }
        let texture = match self.resource(item.reference("sprite_frames")).await? {
            Some(frames) => current_animation(item, &frames)
                .and_then(|animation| animation.list("frames").get(item.int("frame", 0) as usize))
                .and_then(|frame| frames.reference_in(frame, "texture")),
            None => item.reference("texture"),
        };
        let Some(mut region) = self.region(texture).await? else { return Ok(()) };
        if item.flag("region_enabled", false) {
            let [x, y, width, height] = item.vector("region_rect", [0.0; 4]);
            region.origin += Vec2::new(x, y);
            region.size = Vec2::new(width, height);
        }
        let counts = Vec2::from(["hframes", "vframes"].map(|key| item.int(key, 1).max(1) as f32));
        let size = region.size / counts;
        let frames = Frames {
            image: region.image.index,
            origin: region.origin / region.whole,
            size: size / region.whole,
            columns: counts.x,
            is_animated,
        };
        let start =
            frames.offset(if &*item.class == "Sprite3D" { item.float("frame", 0.0) } else { 0.0 });

        let (material, uvs) = match self
            .referenced_material(item.reference("material_override"))
            .await?
        {
            Some(material) => (material, [start, start + frames.size]),
            None => {
                self.sprites.frames.insert(node, frames);
                let transform =
                    UvTransform { offset: start.into(), rotation: 0.0, scale: frames.size.into() };
                let owner = is_animated.then_some(node);
                (self.sprite_material(item, &region.image, transform, owner)?, WHOLE_TEXTURE)
            }
        };
        let quad = Primitive::new(self.quad(item, size, uvs)?, Some(material));
        self.builder.nodes_mut()[node].mesh =
            Some(self.builder.add_mesh(&item.name, &[], [quad])?);
        Ok(())
    }

    /// If `node` is a sprite, gives it a material that it shares with no other.
    pub async fn unshare_sprite(&mut self, item: &Item, node: usize) -> Result<()> {
        match self.sprites.frames.get(&node) {
            Some(frames) if !frames.is_animated => self.sprite(item, node, true).await,
            _ => Ok(()),
        }
    }

    async fn region(&mut self, texture: Option<ResourceRef>) -> Result<Option<Region>> {
        let Some(texture) = texture else { return Ok(None) };
        let Some(image) = self.image(&texture, TextureRole::Color).await? else { return Ok(None) };
        let Some(whole) = self.builder.textures.size(image.index).await else { return Ok(None) };
        let whole = Vec2::from(whole.map(|side| side as f32));
        let [x, y, width, height] = match self.follow(&texture).await? {
            Target::Resource(atlas) => atlas.vector("region", [0.0; 4]),
            _ => [0.0; 4],
        };
        let size = if width > 0.0 { Vec2::new(width, height) } else { whole };
        Ok(Some(Region { image, whole, origin: Vec2::new(x, y), size }))
    }

    /// Sprites that look alike share a material, unless it has an `owner`.
    fn sprite_material(
        &mut self,
        item: &Item,
        image: &Image,
        transform: UvTransform,
        owner: Option<usize>,
    ) -> Result<usize> {
        let mut mapping = Mapping { uv_set: 0, transform, sampler: sampler(item) };
        mapping.sampler.wrap = [Wrap::Clamp; 2];
        let opacity = 1.0 - item.float("transparency", 0.0).clamp(0.0, 1.0);
        let mut tint = item.linear_color("modulate", [1.0; 4]);
        tint[3] *= opacity;
        let alpha_mode = match item.int("alpha_cut", 0) {
            _ if opacity < 1.0 => AlphaMode::Blend,
            _ if !item.flag("transparent", true) => AlphaMode::Opaque,
            1 | 3 => AlphaMode::Mask(item.float("alpha_scissor_threshold", 0.5)),
            _ => AlphaMode::Blend,
        };
        let (double_sided, unlit) = (item.flag("double_sided", true), !item.flag("shaded", false));
        let look =
            format!("{:?}", (owner, image.index, mapping, tint, alpha_mode, double_sided, unlit));
        let name = item.name.to_string();
        let mut surface = Surface::new(Material {
            name,
            metallic: 0.0,
            alpha_mode,
            double_sided,
            unlit,
            ..Material::default()
        });
        surface.set(
            TextureSlot::BaseColor,
            as_imported(image.index, mapping, [1.0; 4], &image.settings),
            1.0,
        );
        surface.tint(tint);
        self.builder.add_surface((self.context.path().with_label(&look), 0), surface)
    }

    /// A quad for a frame of `size` pixels, with the corners `uvs` of its texture.
    fn quad(&mut self, item: &Item, size: Vec2, mut uvs: [Vec2; 2]) -> Result<Arc<Geometry>> {
        let centre = if item.flag("centered", true) { size / 2.0 } else { Vec2::ZERO };
        let low = Vec2::from(item.vector("offset", [0.0; 2])) - centre;
        let corners = box_faces(Vec3::new(1.0, 1.0, 0.0))[0].map(|corner| {
            let at = (low + size * (corner.truncate() + 0.5)) * item.float("pixel_size", 0.01);
            match item.int("axis", 2) {
                0 => Vec3::new(0.0, at.y, -at.x),
                1 => Vec3::new(at.x, 0.0, -at.y),
                _ => at.extend(0.0),
            }
        });
        for (axis, key) in ["flip_h", "flip_v"].into_iter().enumerate() {
            if item.flag(key, false) {
                let [first, last] = &mut uvs;
                std::mem::swap(&mut first[axis], &mut last[axis]);
            }
        }
        let key = (
            corners.map(|it| it.to_array().map(f32::to_bits)),
            uvs.map(|it| it.to_array().map(f32::to_bits)),
        );
        self.builder.count_bytes(1, 1024)?;
        let quad = self.sprites.quads.entry(key).or_insert_with(|| {
            let mut shape = Shape::default();
            shape.face(corners, uvs, [1, 1]);
            shape.finish().into()
        });
        Ok(quad.clone())
    }

    /// A clip for each animation of the `AnimatedSprite3D` at `node`, which moves its texture.
    pub async fn sprite_clips(&mut self, item: &Item, node: usize) -> Result<Vec<Clip>> {
        let mut clips = Vec::new();
        let Some(source) = self.resource(item.reference("sprite_frames")).await? else {
            return Ok(clips);
        };
        self.unshare_sprite(item, node).await?;
        for animation in source.list("animations").iter().filter(|it| !it.list("frames").is_empty())
        {
            let name = animation.text("name").unwrap_or_default();
            let rate = animation.float("speed", 5.0) * item.float("speed_scale", 1.0);
            let Some((channel, duration)) =
                self.frame_channel(&source, animation, node, rate).await?
            else {
                let cause = "animations whose frames are not like parts of the sprite's image are not played";
                self.builder.warnings.omit(kept(OmissionKind::Animation, cause, name));
                continue;
            };
            clips.push(Clip {
                duration,
                looping: animation.flag("loop", true),
                autoplay: item.text("autoplay") == Some(name),
                value_channels: vec![channel],
                ..Clip::new(name, Vec::new())
            });
        }
        Ok(clips)
    }

    /// The channel that shows `rate` frames a second, and its length. `None` if a frame has another
    /// image or size than the sprite's.
    async fn frame_channel(
        &mut self,
        source: &ResolvedResource,
        animation: &Value,
        node: usize,
        rate: f32,
    ) -> Result<Option<(ValueChannel, f32)>> {
        let Some(&own) = self.sprites.frames.get(&node) else { return Ok(None) };
        let (mut times, mut offsets, mut time) = (Vec::new(), Vec::new(), 0.0);
        for frame in animation.list("frames") {
            self.builder.count_bytes(1, size_of::<ValueChannel>())?;
            let region = self.region(source.reference_in(frame, "texture")).await?;
            let region =
                region.filter(|it| it.image.index == own.image && it.size / it.whole == own.size);
            let Some(region) = region else { return Ok(None) };
            times.push(time);
            offsets.extend((region.origin / region.whole).to_array());
            time += frame.float("duration", 1.0).max(0.0) / rate.max(1e-3);
        }
        let bundle = &self.builder.bundle;
        let material =
            bundle.nodes[node].mesh.and_then(|mesh| bundle.meshes[mesh].primitives[0].material);
        Ok(material.map(|material| {
            let (name, property) = (
                &bundle.materials[material].name,
                ValueProperty::TextureOffset(TextureSlot::BaseColor),
            );
            (ValueChannel::new(material, name, property, Interpolation::Step, times, offsets), time)
        }))
    }
}
