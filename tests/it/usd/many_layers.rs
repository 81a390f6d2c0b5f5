//! Stages of so many files that they are opened in batches.

use super::*;

const COUNT: usize = 30;

/// Each asset has the variants `big`, whose payload has a sublayer, and `bad`, whose payload would
/// fail the load. The payload of asset 7 is missing.
fn import_assets(flag: &str, selected: &str, settings: &UsdSettings) -> Result<SceneBundle> {
    let mut files = vec![("bad.usda".to_owned(), layer("", "def Cube \"M\" { double size = 1m }"))];
    let mut prims = String::new();
    for i in 0..COUNT {
        prims += &format!("def \"n{i}\" ({flag}\nreferences = @{i}/asset.usda@</A>) {{}}\n");
        let asset = format!(
            "def \"A\" (variants = {{ string lod = \"{selected}\" }}\nvariantSets = \"lod\") {{\n\
             variantSet \"lod\" = {{\n\"none\" {{}}\n\
             \"big\" {{ def \"m{i}\" (payload = @big.usda@</M>) {{}} }}\n\
             \"bad\" {{ def \"m{i}\" (payload = @../bad.usda@</M>) {{}} }}\n}}\n}}"
        );
        files.push((format!("{i}/asset.usda"), layer("", &asset)));
        let cube = format!("def Cube \"M\" {{ double size = {} }}", 2 * i + 2);
        files.push((format!("{i}/cube.usda"), layer("", &cube)));
        if i != 7 {
            files.push((format!("{i}/big.usda"), layer("subLayers = [@cube.usda@]", "")));
        }
    }
    files.push(("a.usda".into(), as_crate(&layer("", &prims))));
    let files: Vec<_> = files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    import_within(Limits::default(), &files, Request::new("a.usda").with_settings(settings))
}

#[test]
fn every_selected_layer_is_composed_and_no_other_is_read() {
    let (plain, big) = (UsdSettings::default(), UsdSettings::default().with_variant("lod", "big"));
    for flag in ["", "instanceable = true"] {
        for (selected, settings) in [("big", &plain), ("none", &big)] {
            let bundle = import_assets(flag, selected, settings).unwrap();
            assert_eq!(bundle.nodes.len(), 2 * COUNT);
            for (i, node) in bundle.nodes.iter().skip(1).step_by(2).enumerate() {
                let reach = node
                    .mesh
                    .map(|mesh| bundle.meshes[mesh].primitives[0].geometry.positions()[0][0].abs());
                assert_eq!(
                    (&*node.name, reach),
                    (&*format!("m{i}"), (i != 7).then_some(i as f32 + 1.0))
                );
            }
            assert_eq!(bundle.warnings.len(), 1, "{:?}", bundle.warnings);
            assert!(bundle.warnings[0].starts_with("layer 7/big.usda is left out"));
        }
    }
    let error = import_assets("", "bad", &plain).unwrap_err();
    assert_eq!(error.to_string(), "a.usda: bad.usda: line 6: 1m is not a number");
}

/// The stack as the root's own, where it is merged, or behind a reference, where it is not.
fn import_stack(is_referenced: bool) -> SceneBundle {
    let mut files = Vec::new();
    for i in 0..2 * COUNT {
        let own = match i {
            3 => "over \"n40\" { double size = 8 }\ndef Cube \"shared\" { double size = 6 }",
            9 => "over \"n41\" (active = false) {}\nreorder nameChildren = [\"n20\", \"n50\"]",
            12 => "over \"n42\" { double size.timeSamples = { 0: 10 } }",
            30 => "def Sphere \"shared\" { double size = 4 }",
            _ => "",
        };
        let specifier = if i == 45 { "def Xform" } else { "over" };
        let prims = format!(
            "{specifier} \"World\" {{\ndef \"n{i}\" (references = @part.usda@</M>) {{}}\n{own}\n}}"
        );
        files.push((format!("{i}/layer.usda"), layer("", &prims)));
        let part = format!("def Cube \"M\" {{ double size = {} }}", 2 * i + 2);
        files.push((format!("{i}/part.usda"), layer("", &part)));
    }
    let names: String = (0..2 * COUNT).map(|i| format!("@{i}/layer.usda@, ")).collect();
    files.push(("stack.usda".into(), layer(&format!("subLayers = [{names}@gone.usda@]"), "")));
    files.push((
        "user.usda".into(),
        layer("", "def \"World\" (references = @stack.usda@</World>) {}"),
    ));
    let files: Vec<_> = files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    let root = if is_referenced { "user.usda" } else { "stack.usda" };
    import_within(Limits::default(), &files, root).unwrap()
}

#[test]
fn a_long_stack_of_sublayers_composes_as_its_layers_do() {
    let [merged, plain] = [false, true].map(import_stack);
    let sizes = |bundle: &SceneBundle| -> Vec<_> {
        let reach =
            |mesh: usize| bundle.meshes[mesh].primitives[0].geometry.positions()[0][0].abs();
        bundle.nodes.iter().map(|node| (node.name.clone(), node.mesh.map(reach))).collect()
    };
    assert_eq!(sizes(&merged), sizes(&plain));
    assert_eq!(merged.nodes.len(), 2 * COUNT + 1);
    for (name, reach) in [("n40", 4.0), ("shared", 3.0), ("n7", 8.0)] {
        assert!(sizes(&merged).contains(&(name.into(), Some(reach))), "{name}");
    }
    assert_eq!(merged.warnings, plain.warnings);
    assert!(merged.warnings[0].contains("gone.usda"));
}
