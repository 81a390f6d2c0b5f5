use glam::{DQuat, DVec3, Vec3};

use super::*;
use crate::base::pose::LocalPose;

fn face(outline: &[[f32; 2]]) -> Polygons<'static> {
    Polygons {
        points: outline.iter().map(|&[x, y]| [x, y, 0.0]).collect(),
        corners: (0..outline.len() as u32).collect(),
        face_sizes: Some(vec![outline.len() as u32].into()),
        ..Polygons::default()
    }
}

/// Two quads that meet at a right angle along the edge from point 1 to point 2.
fn fold() -> Polygons<'static> {
    let points = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, -1], [1, 1, -1]];
    Polygons {
        points: points.iter().map(|point| point.map(|x| x as f32)).collect(),
        corners: vec![0, 1, 2, 3, 1, 4, 5, 2].into(),
        face_sizes: Some(vec![4, 4].into()),
        ..Polygons::default()
    }
}

fn built(mesh: &Polygons) -> Geometry {
    let mut warnings = Vec::new();
    let mut parts = mesh.build(&Budget::default(), &mut warnings).unwrap();
    assert_eq!((parts.len(), warnings), (1, vec![]));
    parts[0].1.validate().unwrap();
    parts.remove(0).1
}

/// The area of each triangle, negative if it faces away from +Z.
fn areas(geometry: &Geometry) -> Vec<f32> {
    let corners = geometry.triangles().map(|t| t.map(|i| geometry.positions()[i as usize].into()));
    corners.map(|[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).z / 2.0).collect()
}

#[test]
fn concave_faces_are_covered_exactly_from_any_first_corner() {
    let dart = vec![[0, 0], [2, 1], [4, 0], [2, 4]];
    let ell = vec![[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]];
    let keyhole =
        vec![[0, 0], [3, 0], [3, 3], [0, 3], [0, 0], [1, 1], [1, 2], [2, 2], [2, 1], [1, 1]];
    for (outline, area) in [(dart, 6.0), (ell, 3.0), (keyhole, 8.0)] {
        let mut outline: Vec<_> = outline.iter().map(|point| point.map(|x| x as f32)).collect();
        for _ in 0..outline.len() {
            outline.rotate_left(1);
            let areas = areas(&built(&face(&outline)));
            assert_eq!(areas.len(), outline.len() - 2);
            assert_eq!(areas.iter().map(|area| area.abs()).sum::<f32>(), area, "{outline:?}");
            assert!(areas.iter().all(|&area| area >= 0.0));
        }
    }
}

#[test]
fn a_saw_of_thousands_of_teeth_is_covered_exactly() {
    let teeth = (0..=4000).rev().map(|x| [x as f32, 1.0 + (x % 2) as f32]);
    let outline: Vec<_> = [[0.0, 0.0], [4000.0, 0.0]].into_iter().chain(teeth).collect();
    assert_eq!(areas(&built(&face(&outline))).iter().map(|a| a.abs()).sum::<f32>(), 6000.0);
}

#[test]
fn faces_without_area_or_finite_points_still_end() {
    for outline in [[[1.0, 1.0]; 7], [[f32::NAN, 0.0]; 7]] {
        let parts = face(&outline).build(&Budget::default(), &mut Vec::new()).unwrap();
        assert_eq!(parts[0].1.triangles().count(), 5);
    }
}

#[test]
fn shading_decides_which_corners_share_a_vertex() {
    let vertices = |shading| built(&Polygons { shading, ..fold() }).positions().len();
    assert_eq!(vertices(Shading::Flat), 8);
    assert_eq!(vertices(Shading::Groups(vec![1, 2].into())), 8);
    assert_eq!(vertices(Shading::Groups(vec![0, 0].into())), 8);
    assert_eq!(vertices(Shading::Groups(vec![2, 2].into())), 6);
    let smooth = built(&Polygons { shading: Shading::Smooth, ..fold() });
    let half = std::f32::consts::FRAC_1_SQRT_2;
    assert_eq!(smooth.normals().unwrap()[..2], [[0.0, 0.0, 1.0], [half, 0.0, half]]);
}

#[test]
fn clockwise_faces_are_turned_over() {
    let geometry = built(&Polygons { clockwise: true, ..fold() });
    assert_eq!(areas(&geometry)[..2], [-0.5, -0.5]);
    assert_eq!(geometry.normals().unwrap()[0], [0.0, 0.0, -1.0]);
}

#[test]
fn materials_split_the_mesh_and_holes_vanish() {
    let split = |materials: [u32; 2]| {
        let mesh = Polygons { materials: materials.to_vec().into(), ..fold() };
        let parts = mesh.build(&Budget::default(), &mut Vec::new()).unwrap();
        parts.iter().map(|(material, part)| (*material, part.positions()[0])).collect::<Vec<_>>()
    };
    assert_eq!(split([7, 3]), [(3, [1.0, 0.0, 0.0]), (7, [0.0; 3])]);
    assert_eq!(split([HOLE, 3]), [(3, [1.0, 0.0, 0.0])]);
}

#[test]
fn deformers_follow_points_to_their_vertices() {
    let influence = |joint| Influence { point: 1, joint, weight: f32::from(joint) };
    let (points, offsets) = (Some(vec![1].into()), vec![[0.0, 5.0, 0.0]].into());
    let geometry = built(&Polygons {
        influences: [1, 2, 3, 4, 6].map(influence).to_vec(),
        morphs: vec![Morph { points, offsets, ..Morph::default() }],
        ..fold()
    });
    for vertex in [1, 4] {
        let sets: Vec<_> = geometry.influences().map(|(j, w)| (j[vertex], w[vertex][0])).collect();
        assert_eq!(sets, [([6, 4, 3, 2], 0.375), ([1, 0, 0, 0], 0.0625)]);
        assert_eq!(geometry.deformed_positions(&[1.0], &[])[vertex], [1.0, 5.0, 0.0]);
    }
}

#[test]
fn a_short_layer_is_a_warning_and_a_stray_corner_an_error() {
    let mut mesh = fold();
    mesh.layers.push(Layer::new(Semantic::TexCoord(0), Rate::Corner, vec![[0.0; 2]; 7]));
    let mut warnings = Vec::new();
    mesh.build(&Budget::default(), &mut warnings).unwrap();
    assert_eq!(warnings, ["TexCoord(0) is left out: it has 7 values for 8 corners"]);
    mesh.corners.to_mut()[3] = 6;
    let error = mesh.build(&Budget::default(), &mut warnings).unwrap_err();
    assert_eq!(error.to_string(), "point index 6 is out of range (there are 6)");
}

#[test]
fn converted_poses_place_converted_geometry_with_its_front_kept() {
    let turn = DQuat::from_axis_angle(DVec3::new(0.6, 0.0, 0.8), 1.0);
    let pose = LocalPose::from_trs([1.0, 2.0, 3.0], turn, [2.0, 3.0, 4.0]);
    let point = DVec3::new(5.0, 6.0, 7.0);
    for space in [Space::Z_UP, Space::Y_UP_LEFT, Space::Z_UP_LEFT.with_unit(0.01)] {
        let placed = space.pose(pose).to_affine().transform_point3(space.point(point));
        assert!(placed.abs_diff_eq(space.point(pose.to_affine().transform_point3(point)), 1e-12));
        let mut geometry = built(&fold());
        space.geometry(&mut geometry);
        let first = geometry.triangles().next().unwrap();
        let [a, b, c] = first.map(|i| Vec3::from(geometry.positions()[i as usize]));
        assert!((b - a).cross(c - a).dot(geometry.normals().unwrap()[0].into()) > 0.0);
    }
}
