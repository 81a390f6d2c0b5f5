//! Merging equal vertices, whatever the number and the width of their attributes.

use hecs_assets::{scene::*, *};

#[test]
fn a_difference_in_any_of_many_morph_targets_keeps_vertices_apart() {
    for differing in [0, 13, 14, 15, 39] {
        let mut geometry = Geometry::new(Topology::Points, vec![[0.0; 3]; 3]);
        for target in 0..40 {
            let offsets = vec![[0.0; 3], [f32::from(target == differing); 3], [0.0; 3]];
            let offsets = Attribute::new(Semantic::Position, offsets);
            geometry.morph_targets.push(MorphTarget::new("", vec![offsets]));
        }
        geometry.weld().unwrap();
        assert_eq!(geometry.indices, Some(vec![0, 1, 0]), "target {differing}");
    }
}

#[test]
fn a_difference_at_the_end_of_a_wide_attribute_keeps_vertices_apart() {
    let mut rows = vec![[0.0; 150]; 4];
    rows[1][149] = 1.0;
    rows[3][149] = 1.0;
    let mut geometry = Geometry::new(Topology::Points, vec![[0.0; 3]; 4])
        .with_attribute(Semantic::Custom("wide".into()), rows);
    geometry.weld().unwrap();
    assert_eq!(geometry.indices, Some(vec![0, 1, 0, 1]));
}

#[test]
fn bad_indices_and_short_attributes_are_errors_and_no_vertices_is_none() {
    let points = || Geometry::new(Topology::Points, vec![[0.0; 3]; 2]);
    let short = points().with_attribute(Semantic::TexCoord(0), vec![[0.0; 2]]);
    for mut geometry in [points().with_indices(vec![2]), short] {
        assert_eq!(geometry.weld().unwrap_err().kind(), ErrorKind::Malformed);
    }
    let mut empty = Geometry::new(Topology::Points, Vec::new());
    empty.weld().unwrap();
    assert_eq!(empty.indices, Some(Vec::new()));
}
