//! The triangles of a CSG node, and Godot's shapes with its own vertices.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DVec2, DVec3, Vec2, Vec3};

use super::super::document::Fields;
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::FastMap,
};
use crate::geometry::polygons::{Layer, Polygons, Rate};
use crate::scene::{Geometry, Semantic};

/// Faces that meet at a point in greater numbers are not compared by their angles.
const MAX_COMPARED: usize = 64;

/// How a face is drawn.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Finish {
    pub material: Option<usize>,
    pub is_smooth: bool,
    /// Whether it is seen from inside the solid.
    pub is_flipped: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Triangle {
    /// Each with its texture coordinates, counter-clockwise from outside.
    pub corners: [(DVec3, DVec2); 3],
    pub finish: Finish,
}

impl Triangle {
    pub fn points(&self) -> [DVec3; 3] {
        self.corners.map(|corner| corner.0)
    }
}

#[derive(Clone, Default)]
pub(super) struct Solid(pub Vec<Triangle>);

/// Equal for points that differ only by rounding.
pub(super) fn point_key(point: DVec3) -> [i64; 3] {
    // The odd scale keeps round coordinates away from the edges of the cells.
    point.to_array().map(|coordinate| (coordinate * 1_000_003.7).round() as i64)
}

impl Solid {
    /// Adds a triangle, unless two of its corners are one.
    pub fn add(&mut self, corners: [(DVec3, DVec2); 3], finish: Finish) {
        let [a, b, c] = corners.map(|corner| point_key(corner.0));
        if a != b && b != c && c != a {
            self.0.push(Triangle { corners, finish });
        }
    }

    pub fn add_quad(&mut self, [a, b, c, d]: [(DVec3, DVec2); 4], finish: Finish) {
        self.add([a, b, c], finish);
        self.add([c, d, a], finish);
    }

    /// A face is smooth if its corners' normals differ.
    pub fn add_geometry(&mut self, geometry: &Geometry, finish: Finish) {
        let (points, normals, uvs) = (geometry.positions(), geometry.normals(), geometry.uvs(0));
        for triangle in geometry.triangles().map(|it| it.map(|vertex| vertex as usize)) {
            let [a, b, c] = triangle.map(|at| normals.map_or(Vec3::ZERO, |all| all[at].into()));
            let is_smooth = !a.abs_diff_eq(b, 1e-4) || !a.abs_diff_eq(c, 1e-4);
            let corners = triangle.map(|at| {
                let uv = uvs.map_or(Vec2::ZERO, |uvs| uvs[at].into());
                (Vec3::from(points[at]).as_dvec3(), uv.as_dvec2())
            });
            self.add(corners, Finish { is_smooth, ..finish });
        }
    }

    pub fn cuboid(from: &impl Fields, finish: Finish) -> Self {
        let half = Vec3::from(from.vector("size", [1.0; 3])).as_dvec3() / 2.0;
        let mut solid = Self::default();
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            // U runs down the next axis, and V along the one after that.
            let corners = [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y].map(|uv| {
                let mut point = DVec3::splat(side);
                point[(axis + 1) % 3] = 1.0 - 2.0 * uv.x;
                point[(axis + 2) % 3] *= 1.0 - 2.0 * uv.y;
                (point * half, uv)
            });
            solid.add_quad(corners, finish);
        }
        solid
    }

    pub fn sphere(from: &impl Fields, finish: Finish, budget: &Budget) -> Result<Self> {
        let (radius, rings) = (f64::from(from.float("radius", 0.5)), count(from, "rings", 6, 1));
        let profile = (0..rings + 1).map(|ring| {
            let v = f64::from(ring) / f64::from(rings);
            let (across, up) = (PI * v).sin_cos();
            (DVec2::new(across, up) * radius, v, finish)
        });
        Self::lathe(profile, count(from, "radial_segments", 12, 4), TAU / 4.0, budget)
    }

    pub fn cylinder(from: &impl Fields, finish: Finish, budget: &Budget) -> Result<Self> {
        let radius = f64::from(from.float("radius", 0.5));
        let top_radius = if from.flag("cone", false) { 0.0 } else { radius };
        let top = f64::from(from.float("height", 2.0)) / 2.0;
        let flat = Finish { is_smooth: false, ..finish };
        let profile = [
            (DVec2::new(0.0, top), 0.0, flat),
            (DVec2::new(top_radius, top), 0.0, finish),
            (DVec2::new(radius, -top), 1.0, flat),
            (DVec2::new(0.0, -top), 1.0, flat),
        ];
        let mut solid = Self::lathe(profile.into_iter(), count(from, "sides", 8, 3), 0.0, budget)?;
        let is_cap = |it: &&mut Triangle| it.points().iter().all(|at| at.y == it.corners[0].0.y);
        for (point, uv) in solid.0.iter_mut().filter(is_cap).flat_map(|it| &mut it.corners) {
            *uv = DVec2::new(point.x, point.z) / (2.0 * radius) + 0.5;
        }
        Ok(solid)
    }

    pub fn torus(from: &impl Fields, finish: Finish, budget: &Budget) -> Result<Self> {
        let inner = f64::from(from.float("inner_radius", 0.5));
        let outer = f64::from(from.float("outer_radius", 1.0));
        let sides = count(from, "ring_sides", 6, 3);
        let profile = (0..sides + 1).map(|side| {
            let direction = DVec2::from_angle(TAU * f64::from(side % sides) / f64::from(sides));
            let at = DVec2::X * inner.midpoint(outer) + direction * (outer - inner).abs() / 2.0;
            (at, f64::from(side) / f64::from(sides), finish)
        });
        Self::lathe(profile, count(from, "sides", 8, 3), 0.0, budget)
    }

    /// Turns a profile around Y, from the angle `start`. Each of its points has a radius and a
    /// height, a V, and the finish of the band that follows it.
    fn lathe(
        profile: impl ExactSizeIterator<Item = (DVec2, f64, Finish)>,
        sides: u32,
        start: f64,
        budget: &Budget,
    ) -> Result<Self> {
        budget.spend(profile.len() as u64 * u64::from(sides), 2 * size_of::<Triangle>())?;
        let corner = |(at, v, _): (DVec2, f64, Finish), side: u32| {
            let turn = DVec2::from_angle(start - TAU * f64::from(side % sides) / f64::from(sides));
            let uv = DVec2::new(f64::from(side) / f64::from(sides), v);
            (DVec3::new(turn.x * at.x, at.y, turn.y * at.x), uv)
        };
        let mut solid = Self::default();
        for band in Vec::from_iter(profile).windows(2) {
            for side in 0..sides {
                let quad = [(0, side), (1, side), (1, side + 1), (0, side + 1)];
                solid.add_quad(quad.map(|(end, side)| corner(band[end], side)), band[0].2);
            }
        }
        Ok(solid)
    }

    /// The same solid, turned inside out if its volume is negative.
    pub fn facing_out(self) -> Self {
        let volumes = self.0.iter().map(|it| it.points()).map(|[a, b, c]| a.dot(b.cross(c)));
        if volumes.sum::<f64>() < -1e-12 && self.is_closed() { self.reversed() } else { self }
    }

    /// Whether each edge is walked as often one way as the other.
    fn is_closed(&self) -> bool {
        let mut edges = FastMap::<_, i32>::default();
        for [a, b, c] in self.0.iter().map(|it| it.points().map(point_key)) {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *edges.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
            }
        }
        edges.values().all(|&balance| balance == 0)
    }

    fn reversed(mut self) -> Self {
        for triangle in &mut self.0 {
            triangle.corners.swap(1, 2);
        }
        self
    }

    pub fn transformed(mut self, pose: DAffine3) -> Self {
        for (point, _) in self.0.iter_mut().flat_map(|triangle| &mut triangle.corners) {
            *point = pose.transform_point3(*point);
        }
        if pose.matrix3.determinant() < 0.0 { self.reversed() } else { self }
    }

    pub fn check_finite(&self) -> Result<()> {
        match self.0.iter().flat_map(Triangle::points).all(|point| point.as_vec3().is_finite()) {
            true => Ok(()),
            false => Err(Error::malformed("a CSG shape is not finite")),
        }
    }

    /// One geometry for each material. With an `angle` in degrees, faces that meet at less than
    /// that are smooth, whatever their finish.
    pub fn into_geometry(
        mut self,
        angle: Option<f32>,
        budget: &Budget,
    ) -> Result<Vec<(Option<usize>, Geometry)>> {
        self.check_finite()?;
        let (mut points, mut corners) = (Vec::new(), Vec::new());
        let (mut numbers, mut faces_at) = (FastMap::default(), Vec::<Vec<usize>>::new());
        let (mut face_normals, mut smooth_sums) = (Vec::new(), Vec::new());
        for (face, triangle) in self.0.iter_mut().enumerate() {
            if triangle.finish.is_flipped {
                triangle.corners.swap(1, 2);
            }
            let [a, b, c] = triangle.points();
            let normal = (b - a).cross(c - a).normalize_or_zero().as_vec3();
            face_normals.push(normal);
            for point in [a, b, c] {
                let number = *numbers.entry(point_key(point)).or_insert_with(|| {
                    points.push(point.as_vec3().to_array());
                    faces_at.push(Vec::new());
                    smooth_sums.push(Vec3::ZERO);
                    points.len() - 1
                });
                corners.push(number as u32);
                faces_at[number].push(face);
                smooth_sums[number] += normal * f32::from(triangle.finish.is_smooth);
            }
        }
        let normals = corners.iter().enumerate().map(|(corner, &point)| {
            let (own, around) = (face_normals[corner / 3], &faces_at[point as usize]);
            let sum = match angle.map(|degrees| degrees.to_radians().cos()) {
                Some(least) if around.len() <= MAX_COMPARED => {
                    around.iter().map(|&it| face_normals[it]).filter(|it| it.dot(own) > least).sum()
                }
                _ if self.0[corner / 3].finish.is_smooth => smooth_sums[point as usize],
                _ => own,
            };
            sum.normalize_or(own).to_array()
        });
        let uvs = self.0.iter().flat_map(|it| it.corners.map(|it| it.1.as_vec2().to_array()));
        let materials = self.0.iter().map(|it| it.finish.material.map_or(0, |it| it as u32 + 1));
        let polygons = Polygons {
            layers: vec![
                Layer::new(Semantic::Normal, Rate::Corner, normals.collect::<Vec<_>>()),
                Layer::new(Semantic::TexCoord(0), Rate::Corner, uvs.collect::<Vec<_>>()),
            ],
            points: points.into(),
            corners: corners.into(),
            materials: materials.collect(),
            ..Polygons::default()
        };
        let parts = polygons.build(budget, &mut Vec::new())?.into_iter();
        Ok(parts
            .map(|(material, geometry)| ((material as usize).checked_sub(1), geometry))
            .collect())
    }
}

pub(super) fn count(from: &impl Fields, key: &str, default: i64, least: i64) -> u32 {
    from.int(key, default).clamp(least, 1 << 24) as u32
}
