use super::container::BlobWriter;
use crate::base::hash::FastMap;
use crate::formats::stored::colliders::{ColliderJson, CollidersJson, ShapeJson};
use crate::scene::{Collider, ColliderShape, HeightField, Node, TriangleMesh};

/// Takes the colliders out of `nodes`, and writes them.
pub(crate) fn take_colliders(nodes: &mut [Node], blob: &mut BlobWriter) -> CollidersJson {
    let mut json = CollidersJson::default();
    // The shapes stay alive until the end, since they are known by their addresses.
    let taken: Vec<_> = nodes.iter_mut().map(|node| std::mem::take(&mut node.colliders)).collect();
    let mut shared = FastMap::default();
    for (node, colliders) in taken.iter().enumerate() {
        for &Collider { ref shape, offset, layers, mask, trigger, enabled } in colliders {
            let next = json.shapes.len();
            let index = shape.shared_address().map_or(next, |it| *shared.entry(it).or_insert(next));
            if index == next {
                json.shapes.push(write_shape(shape, blob));
            }
            let (shape, disabled) = (index, !enabled);
            let collider = ColliderJson { node, shape, offset, layers, mask, trigger, disabled };
            json.colliders.push(collider);
        }
    }
    json
}

fn write_shape(shape: &ColliderShape, blob: &mut BlobWriter) -> ShapeJson {
    match shape {
        ColliderShape::ConvexHull(points) => ShapeJson::ConvexHull(blob.array(points)),
        ColliderShape::TriangleMesh(mesh) => {
            let TriangleMesh { positions, triangles } = &**mesh;
            let (positions, triangles) = (blob.array(positions), blob.array(triangles));
            ShapeJson::TriangleMesh { positions, triangles }
        }
        ColliderShape::HeightField(field) => {
            let HeightField { columns, rows, ref heights, size } = **field;
            ShapeJson::HeightField { columns, rows, heights: blob.array(heights), size }
        }
        simple => ShapeJson::Simple(simple.clone()),
    }
}
