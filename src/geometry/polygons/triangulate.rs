//! Ear clipping.

use glam::{DVec2, Vec3};

use super::normals::area_normal;

/// How many ear tests a face gets for each of its corners, which keeps the time linear.
const TESTS_PER_CORNER: usize = 2048;

/// Splits faces into triangles, reusing its buffers from one to the next.
#[derive(Default)]
pub(super) struct Triangulator {
    /// The face in its own plane, counter-clockwise.
    outline: Vec<DVec2>,
    /// The previous and the next corner that are not cut off yet.
    links: Vec<[usize; 2]>,
    /// The corners that can lie inside an ear, sorted by x.
    reflex_corners: Vec<usize>,
    /// Faces that ran out of tests, and whose remainder became a fan.
    pub fanned_faces: usize,
}

/// Marks the links of a corner that is cut off.
const CUT: usize = usize::MAX;

impl Triangulator {
    /// Emits `face.len() - 2` triangles that turn as the face does, as indices into `face`.
    #[inline]
    pub fn split(&mut self, points: &[[f32; 3]], face: &[u32], mut emit: impl FnMut([usize; 3])) {
        match *face {
            [_, _, _] => emit([0, 1, 2]),
            [a, b, c, d] => {
                let [a, b, c, d] = [a, b, c, d].map(|point| Vec3::from(points[point as usize]));
                // Halves that face opposite ways mean that the diagonal runs outside.
                let along_ac = (b - a).cross(c - a).dot((c - a).cross(d - a));
                let along_bd = || (c - b).cross(d - b).dot((d - b).cross(a - b));
                let first = usize::from(along_ac <= 0.0 && along_bd() > along_ac);
                emit([first, first + 1, first + 2]);
                emit([first, first + 2, (first + 3) % 4]);
            }
            _ => {
                self.flatten(points, face);
                self.clip_ears(&mut emit);
            }
        }
    }

    fn flatten(&mut self, points: &[[f32; 3]], face: &[u32]) {
        // Dropping an axis is exact, so corners that are in line stay in line.
        let normal = area_normal(points, face);
        let axis = normal.abs().max_position();
        let u = (axis + 1) % 3;
        let v = (axis + 2) % 3;
        let (u, v) = if normal[axis] < 0.0 { (v, u) } else { (u, v) };
        let flat = face.iter().map(|&point| points[point as usize]);
        self.outline.clear();
        self.outline.extend(flat.map(|point| DVec2::new(point[u].into(), point[v].into())));
    }

    fn clip_ears(&mut self, emit: &mut dyn FnMut([usize; 3])) {
        let count = self.outline.len();
        self.links.clear();
        self.links.extend((0..count).map(|i| [(i + count - 1) % count, (i + 1) % count]));
        let mut reflex_corners = std::mem::take(&mut self.reflex_corners);
        reflex_corners.clear();
        reflex_corners.extend((0..count).filter(|&corner| self.turn(corner) <= 0.0));
        reflex_corners.sort_unstable_by(|&a, &b| self.outline[a].x.total_cmp(&self.outline[b].x));
        self.reflex_corners = reflex_corners;

        let mut at = 1;
        let mut left = count;
        let mut misses = 0;
        let mut tests = 0;
        let budget = count * TESTS_PER_CORNER;
        while left > 3 {
            let [before, after] = self.links[at];
            // A whole round without an ear: the outline is degenerate or crosses itself. Corners
            // with no area go first then, and after another round any corner does.
            let cut = tests > budget
                || misses >= 2 * left
                || (misses >= left && self.turn(at) == 0.0)
                || self.is_ear(at, &mut tests);
            if cut {
                emit([before, at, after]);
                self.links[before][1] = after;
                self.links[after][0] = before;
                self.links[at] = [CUT; 2];
                // Skipping a corner keeps the ears small, and so quick to test.
                at = self.links[after][1];
                left -= 1;
                misses = 0;
            } else {
                at = after;
                misses += 1;
            }
        }
        emit([self.links[at][0], at, self.links[at][1]]);
        self.fanned_faces += usize::from(tests > budget);
    }

    /// Positive at a convex corner.
    fn turn(&self, corner: usize) -> f64 {
        let [before, after] = self.links[corner];
        side(self.outline[before], self.outline[corner], self.outline[after])
    }

    fn is_ear(&self, corner: usize, tests: &mut usize) -> bool {
        *tests += 1;
        let [before, after] = self.links[corner];
        let [a, b, c] = [before, corner, after].map(|corner| self.outline[corner]);
        if side(a, b, c) <= 0.0 {
            return false;
        }
        let low = a.x.min(b.x).min(c.x);
        let high = a.x.max(b.x).max(c.x);
        let first = self.reflex_corners.partition_point(|&reflex| self.outline[reflex].x < low);
        !self.reflex_corners[first..]
            .iter()
            .take_while(|&&reflex| self.outline[reflex].x <= high)
            .any(|&reflex| {
                *tests += 1;
                let p = self.outline[reflex];
                // A bridge to a hole visits its ends twice.
                self.links[reflex][0] != CUT
                    && ![a, b, c].contains(&p)
                    && side(a, b, p).min(side(b, c, p)).min(side(c, a, p)) >= 0.0
            })
    }
}

/// Positive if `p` is left of the line from `a` to `b`.
fn side(a: DVec2, b: DVec2, p: DVec2) -> f64 {
    (b - a).perp_dot(p - a)
}
