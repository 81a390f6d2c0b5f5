//! Bounds, culling, levels of detail and picking.

mod authored_levels;
mod culling;
mod levels;
mod picking;
mod random_worlds;

use hecs_assets::{glam::*, hecs::Entity, scene::*, spatial::*, *};

use crate::support::Game;

/// Facing +Z, from -1 to 1 in X and Y, in `cells` by `cells` squares. U runs with X and V with Y.
fn sheet(cells: u32) -> Geometry {
    let shares = (0..=cells).flat_map(|y| (0..=cells).map(move |x| [x, y]));
    let uvs: Vec<_> = shares.map(|it| it.map(|it| it as f32 / cells as f32)).collect();
    let positions = uvs.iter().map(|[u, v]| [2.0 * u - 1.0, 2.0 * v - 1.0, 0.0]).collect();
    let corners = (0..cells * cells).map(|cell| cell / cells * (cells + 1) + cell % cells);
    let square = [0, 1, cells + 2, 0, cells + 2, cells + 1];
    Geometry::new(Topology::Triangles, positions)
        .with_indices(corners.flat_map(|first| square.map(|it| first + it)).collect())
        .with_attribute(Semantic::Normal, vec![[0.0, 0.0, 1.0]; uvs.len()])
        .with_attribute(Semantic::TexCoord(0), uvs)
}

/// One node, `prop`, that draws `geometry`.
fn prop(geometry: Geometry) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let mesh = bundle.add_mesh(geometry, None);
    bundle.add_node(Node::new("prop", None, LocalPose::IDENTITY).with_mesh(mesh));
    bundle
}

/// A sheet, `flag`, whose top follows the joint `tip`, and whose bottom the joint `foot`. Its morph
/// target pushes its right side 1 along +Z. In one second, the clip `wave` moves `tip` 4 along +Z
/// and takes the morph weight from -1 to 2.
fn flag() -> SceneBundle {
    let sheet = sheet(4);
    let uvs = sheet.uvs(0).unwrap().to_vec();
    let weights = uvs.iter().map(|&[_, v]| [1.0 - v, v, 0.0, 0.0]).collect();
    let mut sheet = sheet.with_influences(0, vec![[0, 1, 0, 0]; uvs.len()], weights);
    let offsets = uvs.iter().map(|&[u, _]| [0.0, 0.0, u]).collect();
    let push = MorphTarget::new("push", vec![Attribute::new(Semantic::Position, offsets)]);
    sheet.morph_targets.push(push);
    let mut bundle = prop(sheet);
    bundle.nodes[0].name = "flag".into();
    bundle.nodes[0].skin = Some(0);
    bundle.nodes[0].weights = vec![0.0];
    let foot = bundle.add_node(Node::new("foot", None, LocalPose::IDENTITY));
    let tip = bundle.add_node(Node::new("tip", Some(foot), LocalPose::IDENTITY));
    bundle.skins.push(Skin::new([foot, tip].map(|joint| (joint, Affine3A::IDENTITY))).into());
    let linear = Interpolation::Linear;
    let channels = vec![
        Channel::new(
            tip,
            "tip",
            Property::Translation,
            linear,
            [0.0, 1.0],
            [0., 0., 0., 0., 0., 4.],
        ),
        Channel::new(0, "flag", Property::Weights, linear, [0.0, 1.0], [-1.0, 2.0]),
    ];
    bundle.clips.push(Clip::new("wave", channels).into());
    bundle
}

fn at(x: f64, y: f64, z: f64) -> Transform64 {
    Transform64::from_xyz(x, y, z)
}

/// Along -Z, 90 degrees wide and high, from 0.5 to 1,000, onto 1,000 pixels a side. So one metre at
/// a distance `d` covers `500 / d` pixels.
fn view_from(pose: Transform64) -> View {
    let projection = Projection::Perspective { fov_y: std::f32::consts::FRAC_PI_2, aspect: None };
    View::from_camera(&Camera::new(projection, 0.5, Some(1000.0)), &pose, [1000; 2])
}

impl Game {
    fn put(&mut self, model: impl Into<SGMesh>, pose: Transform64, flat: bool) -> Entity {
        let placement = self.world.spawn((model.into(), pose));
        if flat {
            self.world.insert_one(placement, Flat).unwrap();
        }
        placement
    }

    fn put_bundle(&mut self, bundle: &SceneBundle, pose: Transform64, flat: bool) -> Entity {
        let model = self.assets.compile(bundle).unwrap();
        self.put(model, pose, flat)
    }

    fn set_pose(&mut self, entity: Entity, pose: Transform64) {
        *self.world.query_one_mut::<&mut Transform64>(entity).unwrap() = pose;
    }

    /// A frame in which no clip advances.
    fn still_frame(&mut self) {
        systems::update_by(&mut self.world, &mut self.assets, 0.0);
    }

    fn cast(&self, ray: &Ray) -> Option<Hit> {
        cast_ray(&self.world, &self.assets, ray).unwrap()
    }

    /// What each mesh row belongs to, unless a query leaves it out.
    fn pickable(&self) -> Vec<MeshRef> {
        let all = Region::aabb(Aabb { min: DVec3::NEG_INFINITY, max: DVec3::INFINITY });
        overlapping_bounds(&self.world, &self.assets, &all)
    }

    /// The mesh rows in view, in rising order.
    fn seen(&self, view: &View) -> Vec<u32> {
        let mut visible = VisibleRows::new();
        cull(&self.world, &self.assets, view, &mut visible);
        let mut rows = visible.rows().to_vec();
        rows.sort_unstable();
        rows
    }
}
