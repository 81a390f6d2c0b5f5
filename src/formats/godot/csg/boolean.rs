//! Uniting, intersecting and subtracting solids, with Manifold, as Godot does.

use glam::{DVec2, DVec3};
use manifold_rust::{
    manifold::Manifold,
    types::{Error as Status, MeshGL64, OpType},
};

use super::{
    super::document::Fields,
    solid::{Finish, Solid, Triangle, point_key},
};
use crate::base::{bounds::Aabb, budget::Budget, error::Result, hash::FastMap};
use crate::import::panics::catch_panic;
use crate::load::context::LoadContext;

/// A vertex is its position, its texture coordinates, and the number of its face's finish.
const VERTEX_NUMBERS: usize = 6;
/// What each triangle of an operation counts against the budget, which so also bounds the time.
const TRIANGLE_BYTES: usize = 512;
/// The same, for each pair of triangles that may cut each other.
const PAIR_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Union,
    Intersection,
    Subtraction,
}

impl Operation {
    pub fn of(node: &impl Fields) -> Self {
        match node.int("operation", 0) {
            1 => Self::Intersection,
            2 => Self::Subtraction,
            _ => Self::Union,
        }
    }
}

/// A solid that operations can take.
#[derive(Clone)]
pub(super) struct Body {
    closed: Manifold,
    /// The triangles of shapes that are not closed, which are only carried along.
    open: Solid,
}

impl Default for Body {
    fn default() -> Self {
        Self { closed: Manifold::empty(), open: Solid::default() }
    }
}

/// What some unions and subtractions in a row do: take one body away, and then add another.
struct Change {
    removed: Body,
    added: Body,
}

/// The state of evaluating one tree.
pub(super) struct Evaluator<'a> {
    context: &'a LoadContext,
    finishes: Vec<Finish>,
    numbers: FastMap<Finish, usize>,
    /// Whether no shape that is open has had to cut or be cut.
    pub is_exact: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(context: &'a LoadContext) -> Self {
        Self { context, finishes: Vec::new(), numbers: FastMap::default(), is_exact: true }
    }

    /// Applies `steps` to `body` in order.
    pub fn combine(
        &mut self,
        mut body: Body,
        steps: impl Iterator<Item = (Operation, Body)>,
    ) -> Result<Body> {
        let mut changes = Vec::new();
        for (operation, other) in steps {
            match operation {
                Operation::Union => changes.push(Change { removed: Body::default(), added: other }),
                Operation::Subtraction => {
                    changes.push(Change { removed: other, added: Body::default() })
                }
                Operation::Intersection => {
                    body = self.change(body, std::mem::take(&mut changes))?;
                    body = self.apply(body, operation, other)?;
                }
            }
        }
        self.change(body, changes)
    }

    /// Changes are joined in pairs, so that their cost is not the square of their number.
    fn change(&mut self, body: Body, mut changes: Vec<Change>) -> Result<Body> {
        while changes.len() > 1 {
            let mut rest = std::mem::take(&mut changes).into_iter();
            while let Some(mut first) = rest.next() {
                if let Some(second) = rest.next() {
                    first.removed =
                        self.apply(first.removed, Operation::Union, second.removed.clone())?;
                    first.added = self.change(first.added, vec![second])?;
                }
                changes.push(first);
            }
        }
        let Some(Change { removed, added }) = changes.pop() else { return Ok(body) };
        let body = self.apply(body, Operation::Subtraction, removed)?;
        self.apply(body, Operation::Union, added)
    }

    fn apply(&mut self, mut one: Body, operation: Operation, other: Body) -> Result<Body> {
        self.context.check_cancelled()?;
        let budget = self.context.budget();
        budget.spend(one.open.0.len() + other.open.0.len(), size_of::<Triangle>())?;
        let is_empty = |body: &Body| body.closed.is_empty() && body.open.0.is_empty();
        match operation {
            Operation::Union => one.open.0.extend(other.open.0),
            Operation::Intersection if is_empty(&other) => return Ok(other),
            _ if is_empty(&one) || is_empty(&other) => return Ok(one),
            _ => self.is_exact &= one.open.0.is_empty() && other.open.0.is_empty(),
        }
        if other.closed.is_empty() {
            return Ok(one);
        }
        if one.closed.is_empty() {
            let closed = if operation == Operation::Union { other.closed } else { one.closed };
            return Ok(Body { closed, ..one });
        }
        budget.spend(one.closed.num_tri() + other.closed.num_tri(), TRIANGLE_BYTES)?;
        count_pairs(&mut boxes(&one.closed), &boxes(&other.closed), budget)?;
        let kind = match operation {
            Operation::Union => OpType::Add,
            Operation::Intersection => OpType::Intersect,
            Operation::Subtraction => OpType::Subtract,
        };
        let closed = catch_panic(|| Ok(one.closed.boolean(&other.closed, kind))).ok();
        match closed.filter(|closed| closed.status() == Status::NoError) {
            Some(closed) => one.closed = closed,
            None => self.is_exact = false,
        }
        Ok(one)
    }

    pub fn body(&mut self, solid: Solid) -> Result<Body> {
        solid.check_finite()?;
        let mut mesh = MeshGL64 { num_prop: VERTEX_NUMBERS as u64, ..MeshGL64::default() };
        let (mut vertices, mut first_at) = (FastMap::default(), FastMap::default());
        for triangle in &solid.0 {
            let finish = *self.numbers.entry(triangle.finish).or_insert_with(|| {
                self.finishes.push(triangle.finish);
                self.finishes.len() - 1
            });
            for (point, uv) in triangle.corners {
                let next = vertices.len() as u64;
                let key = (point_key(point), uv.to_array().map(f64::to_bits), finish);
                mesh.tri_verts.push(*vertices.entry(key).or_insert_with(|| {
                    mesh.vert_properties.extend([
                        point.x,
                        point.y,
                        point.z,
                        uv.x,
                        uv.y,
                        finish as f64,
                    ]);
                    let first = *first_at.entry(key.0).or_insert(next);
                    if first != next {
                        mesh.merge_from_vert.push(next);
                        mesh.merge_to_vert.push(first);
                    }
                    next
                }));
            }
        }
        let closed = catch_panic(|| Ok(Manifold::from_mesh_gl64(&mesh))).ok();
        Ok(match closed.filter(|closed| closed.status() == Status::NoError && !closed.is_empty()) {
            Some(closed) => Body { closed, open: Solid::default() },
            None => Body { open: solid, ..Body::default() },
        })
    }

    pub fn solid(&self, body: Body) -> Solid {
        let mut solid = body.open;
        for corners in triangles(&body.closed) {
            let finish =
                self.finishes.get(corners[0][5].round() as usize).copied().unwrap_or_default();
            solid.add(
                corners.map(|[x, y, z, u, v, _]| (DVec3::new(x, y, z), DVec2::new(u, v))),
                finish,
            );
        }
        solid
    }
}

fn triangles(closed: &Manifold) -> Vec<[[f64; VERTEX_NUMBERS]; 3]> {
    let mesh = closed.get_mesh_gl64(-1);
    let vertices = mesh.vert_properties.as_chunks().0;
    let triangles = mesh.tri_verts.as_chunks::<3>().0.iter();
    triangles.map(|triangle| triangle.map(|vertex| vertices[vertex as usize])).collect()
}

fn boxes(closed: &Manifold) -> Vec<Aabb> {
    let boxes = triangles(closed).into_iter().map(|corners| {
        let [a, b, c] = corners.map(|corner| DVec3::from_slice(&corner));
        Aabb { min: a.min(b).min(c), max: a.max(b).max(c) }
    });
    boxes.collect()
}

fn overlap(a: &Aabb, b: &Aabb) -> bool {
    a.min.cmple(b.max).all() && b.min.cmple(a.max).all()
}

/// Counts the pairs of boxes that overlap against the budget, before Manifold allocates for them.
fn count_pairs(these: &mut [Aabb], those: &[Aabb], budget: &Budget) -> Result<()> {
    let Some(whole) = these.iter().copied().reduce(Aabb::union) else { return Ok(()) };
    budget.spend(those.len(), 1)?;
    let near: Vec<_> = those.iter().copied().filter(|it| overlap(it, &whole)).collect();
    if these.len() == 1 || near.is_empty() {
        return budget.spend(near.len(), PAIR_BYTES);
    }
    let (axis, middle) = ((whole.max - whole.min).max_position(), these.len() / 2);
    these.select_nth_unstable_by(middle, |a, b| {
        (a.min + a.max)[axis].total_cmp(&(b.min + b.max)[axis])
    });
    let (low, high) = these.split_at_mut(middle);
    count_pairs(low, &near, budget)?;
    count_pairs(high, &near, budget)
}
