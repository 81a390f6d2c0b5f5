use super::*;

fn size(bundle: &SceneBundle, name: &str) -> f64 {
    bundle.geometry(name).bounds().unwrap().max.x * 2.0
}

#[test]
fn arcs_compose_across_folders_and_encodings() {
    let root = layer(
        "subLayers = [@layers/over.usd@]",
        r#"class Cube "Big" { double size = 9 }
        def "Referred" (references = @parts/box.usd@) {}
        def "Loaded" (payload = @./parts/box.usd@</Box>) {}
        def "Heir" (inherits = </Big>) {}"#,
    );
    let over = layer("", r#"over "Loaded" { double size = 5 }"#);
    let part = as_crate(&layer("defaultPrim = \"Box\"", r#"def Cube "Box" { double size = 3 }"#));
    let files =
        [("set/a.usda", &*root), ("set/layers/over.usd", &over), ("set/parts/box.usd", &part)];
    let bundle = import(&files).unwrap();
    assert_eq!(["Referred", "Loaded", "Heir"].map(|name| size(&bundle, name)), [3.0, 5.0, 9.0]);
    assert_eq!(bundle.warnings, [""; 0]);
}

#[test]
fn content_counts_before_the_name() {
    let text = layer("", r#"def Cube "C" {}"#);
    let usdz = package(CompressionMethod::Stored, &[("a.usda", &text)]);
    let windows =
        [&b"\xef\xbb\xbf"[..], String::from_utf8_lossy(&text).replace('\n', " \r\n").as_bytes()]
            .concat();
    for file in
        [("a.usdc", &*text), ("a.usda", &as_crate(&text)), ("a.model", &usdz), ("a", &windows)]
    {
        assert_eq!(import(&[file]).unwrap().drawn(), ["C"], "{}", file.0);
    }
}

#[test]
fn a_missing_reference_is_a_warning_that_names_it() {
    let bundle = stage(
        "",
        r#"def "A" (references = @gone.usda@) {}
        def "B" (references = @../outside.usda@) {}
        def Cube "C" {}"#,
    );
    assert_eq!(bundle.drawn(), ["C"]);
    assert!(
        bundle.warnings[0].starts_with("layer ../outside.usda is left out"),
        "{:?}",
        bundle.warnings
    );
    assert_eq!(bundle.warnings[1], "layer gone.usda is left out: gone.usda: not found");
}

#[test]
fn settings_select_variants() {
    let text = layer(
        "",
        r#"class "Kit" {
            def Cube "Box" (variants = { string scale = "small" }
                prepend variantSets = "scale") {
                variantSet "scale" = {
                    "small" { double size = 1 }
                    "large" { double size = 8 }
                }
            }
        }
        def "A" (references = </Kit/Box>) {}
        def "B" (references = </Kit/Box>) {}
        def "C" (instanceable = true
            references = </Kit>) {}"#,
    );
    let sizes = |settings: UsdSettings| {
        let request = Request::new("a.usda").with_settings(&settings);
        let bundle = import_within(Limits::default(), &[("a.usda", &text)], request).unwrap();
        (["A", "B", "Box"].map(|name| size(&bundle, name)), bundle.warnings)
    };
    let (none, large) =
        (UsdSettings::default(), UsdSettings::default().with_variant("scale", "large"));
    assert_eq!(sizes(none.clone()), ([1.0; 3], vec![]));
    assert_eq!(sizes(large.clone()), ([8.0; 3], vec![]));
    assert_eq!(sizes(large.with_variant_at("/B", "scale", "small")).0, [8.0, 1.0, 8.0]);
    assert_eq!(sizes(none.clone().with_variant_at("/C/Box", "scale", "large")).0, [1.0, 1.0, 8.0]);
    let warning = "no prim has the variant \"huge\" in the set \"scale\"";
    assert_eq!(sizes(none.with_variant("scale", "huge")), ([1.0; 3], vec![warning.to_owned()]));
}
