//! The vertices that quantising must leave where they are, since another surface may meet them.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};

use super::grid::Grid;
use crate::base::hash::{FastMap, FastSet};
use crate::scene::{Geometry, SceneBundle};

/// How many vertices a model's instances may add before they are too many to compare.
const MOST_INSTANCED_VERTICES: usize = 4_000_000;

/// The bits of a position.
type Point = [u32; 3];

fn point(position: [f32; 3]) -> Point {
    // Adding zero turns -0 into 0.
    position.map(|value| (value + 0.0).to_bits())
}

/// Positions, in the spaces of their geometries, that must stay exact. They are those
///
/// - on an open border or on a face of their geometry's box, where a mesh of any file may join;
/// - in two geometries whose grids differ;
/// - that meet another mesh of the model at rest, under another pose.
#[derive(Default)]
pub(crate) struct Seams {
    points: FastSet<Point>,
    /// Set for a model with too many instances to compare.
    holds_all: bool,
}

impl Seams {
    /// `geometry` must be valid.
    pub fn of_geometry(geometry: &Geometry) -> Self {
        let mut seams = Self::default();
        seams.add_outline(geometry);
        seams
    }

    /// `bundle` must be valid.
    pub fn of_model(bundle: &SceneBundle) -> Self {
        let mut seen = FastSet::default();
        let primitives = bundle.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let geometries =
            primitives.map(|it| &it.geometry).filter(|it| seen.insert(Arc::as_ptr(it)));
        let mut seams = Self::default();
        let mut grids = FastMap::default();
        let mut vertices = 0;
        for geometry in geometries {
            seams.add_outline(geometry);
            let grid = geometry.position_grid();
            for position in geometry.positions().iter().copied().map(point) {
                if *grids.entry(position).or_insert(grid) != grid {
                    seams.points.insert(position);
                }
            }
            vertices += geometry.positions().len();
        }
        drop(grids);
        seams.add_meeting_points(bundle, vertices + MOST_INSTANCED_VERTICES);
        seams
    }

    pub fn holds(&self, position: [f32; 3]) -> bool {
        self.holds_all || self.points.contains(&point(position))
    }

    fn add_outline(&mut self, geometry: &Geometry) {
        let positions = geometry.positions();
        let [min, max] = geometry.drawn_box();
        for &position in positions {
            let at = Vec3::from(position);
            if ((at.cmpeq(min) | at.cmpeq(max)) & min.cmplt(max)).any() {
                self.points.insert(point(position));
            }
        }
        let mut firsts = FastMap::default();
        let numbered = (0_u32..).zip(positions);
        let welded = numbered.map(|(vertex, &at)| *firsts.entry(point(at)).or_insert(vertex));
        let welded: Vec<_> = welded.collect();
        let mut edges = Vec::new();
        for triangle in geometry.triangles() {
            let [a, b, c] = triangle.map(|vertex| welded[vertex as usize]);
            let sides = [[a, b], [b, c], [c, a]].into_iter().filter(|[from, to]| from != to);
            edges.extend(sides.map(|[from, to]| [from.min(to), from.max(to)]));
        }
        edges.sort_unstable();
        for uses in edges.chunk_by(|a, b| a == b).filter(|uses| uses.len() % 2 == 1) {
            self.points.extend(uses[0].map(|vertex| point(positions[vertex as usize])));
        }
    }

    /// Adds the vertices that lie together in the model's space, under different poses.
    fn add_meeting_points(&mut self, bundle: &SceneBundle, most_vertices: usize) {
        let poses = rest_poses(bundle);
        let mut numbers = FastMap::default();
        let mut instances = Vec::new();
        let mut vertices = 0;
        for (node, pose) in bundle.nodes.iter().zip(&poses) {
            let Some(mesh) = node.mesh else { continue };
            // A skin poses the mesh in place of its node, and at rest all vertices alike.
            let skin = node.skin.map(|skin| &bundle.skins[skin]);
            let bind = skin.and_then(|it| it.joints.first().zip(it.inverse_binds.first()));
            let pose = bind.map_or(*pose, |(&joint, bind)| poses[joint] * bind.as_daffine3());
            let next = numbers.len() as u32;
            let number = *numbers.entry(pose.to_cols_array().map(f64::to_bits)).or_insert(next);
            for primitive in &bundle.meshes[mesh].primitives {
                instances.push((number, pose, primitive.geometry.positions()));
                vertices += primitive.geometry.positions().len().max(1);
            }
            if vertices > most_vertices {
                self.holds_all = true;
                return;
            }
        }
        if numbers.len() < 2 {
            return;
        }
        let placed = || {
            instances.iter().flat_map(|(number, pose, positions)| {
                let in_model = move |at: [f32; 3]| pose.transform_point3(Vec3::from(at).as_dvec3());
                positions.iter().map(move |&at| (*number, in_model(at), at))
            })
        };
        let reach = placed().fold(0.0, |reach: f64, (_, at, _)| reach.max(at.abs().max_element()));
        let Some(cell) = Grid::within(reach / f64::from(1 << 17)) else { return };
        let cell = f64::from(cell.size());
        // The first pose in each cell, or `None` once there have been two.
        let mut cells = FastMap::<u64, Option<u32>>::default();
        for (number, at, _) in placed() {
            for key in cells_near(at / cell) {
                cells.entry(key).or_insert(Some(number)).take_if(|first| *first != number);
            }
        }
        for (_, at, position) in placed() {
            if cells_near(at / cell).any(|key| cells[&key].is_none()) {
                self.points.insert(point(position));
            }
        }
    }
}

/// The unit cells within a float's rounding of `at`, which is less than 2^18 from the origin.
fn cells_near(at: DVec3) -> impl Iterator<Item = u64> {
    const MARGIN: f64 = 0.05;
    // The fraction keeps round coordinates away from the cells' walls.
    const OFFSET: f64 = (1 << 19) as f64 + 0.37;
    let [x, y, z] = at.to_array().map(|value| {
        let cell = |value: f64| (value + OFFSET).clamp(0.0, 2.0 * OFFSET) as u64;
        cell(value - MARGIN)..=cell(value + MARGIN)
    });
    let columns = x.flat_map(move |x| y.clone().map(move |y| x << 42 | y << 21));
    columns.flat_map(move |column| z.clone().map(move |z| column | z))
}

/// Each node's pose in the model's space.
fn rest_poses(bundle: &SceneBundle) -> Vec<DAffine3> {
    let mut poses = vec![DAffine3::IDENTITY; bundle.nodes.len()];
    for index in bundle.parents_first() {
        let node = &bundle.nodes[index];
        let parent = node.parent.map_or(DAffine3::IDENTITY, |parent| poses[parent]);
        poses[index] = parent * node.local.to_affine();
    }
    poses
}
