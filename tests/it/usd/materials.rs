use super::*;

/// A material whose surface has `inputs`, beside the shaders `others`.
fn material(name: &str, inputs: &str, others: &str) -> String {
    format!(
        r#"def Material "{name}" {{
            token outputs:surface.connect = </{name}/S.outputs:surface>
            def Shader "S" {{
                uniform token info:id = "UsdPreviewSurface"
                token outputs:surface
                {inputs}
            }}
            {others}
        }}
        "#
    )
}

fn texture(name: &str, file: &str, inputs: &str) -> String {
    format!(
        "def Shader \"{name}\" {{\nuniform token info:id = \"UsdUVTexture\"\nasset inputs:file = @{file}@\n{inputs}\n}}\n"
    )
}

const BOUND: &str = r#"def Mesh "M" { QUAD rel material:binding = </A> }"#;
const TEXTURED: &str = "color3f inputs:diffuseColor.connect = </A/T.outputs:rgb>";

#[test]
fn a_preview_surface_gives_its_values() {
    let inputs = "color3f inputs:diffuseColor = (1, 0.5, 0.25)
        color3f inputs:emissiveColor = (2, 0, 0)
        float inputs:metallic.connect = </A.inputs:shine>
        float inputs:clearcoat = 0.5
        float inputs:ior = 1.25
        float inputs:opacity = 0.75
        float inputs:opacityThreshold = 0.5";
    let mesh = r#"def Mesh "M" { QUAD rel material:binding = </A>
        uniform bool doubleSided = true
        color3f[] primvars:displayColor = [(0, 0, 0)] (interpolation = "uniform") }"#;
    let bundle = stage("", &(material("A", inputs, "float inputs:shine = 0.125") + mesh));
    let found = bundle.material("M");
    assert_eq!((found.base_color, found.emissive), ([1.0, 0.5, 0.25, 0.75], [2.0, 0.0, 0.0]));
    assert_eq!((found.metallic, found.roughness, found.ior), (0.125, 0.5, 1.25));
    assert_eq!(found.clearcoat.map(|coat| (coat.factor, coat.roughness)), Some((0.5, 0.01)));
    assert_eq!((found.alpha_mode, found.double_sided), (AlphaMode::Mask(0.5), true));
    assert_eq!(bundle.geometry("M").colors(0), None);
}

#[test]
fn subsets_split_a_mesh_and_holes_leave_it() {
    let mesh = r#"def Mesh "M" {
        int[] faceVertexCounts = [3, 3, 3, 3]
        int[] faceVertexIndices = [0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2]
        point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0)]
        int[] holeIndices = [3]
        rel material:binding = </A>
        def GeomSubset "Part" { int[] indices = [1, 2, 3]
            rel material:binding = </B> }
    }"#;
    let bundle = stage("", &(material("A", "", "") + &material("B", "", "") + mesh));
    let parts = bundle.primitives("M").iter().map(|part| {
        (&*bundle.materials[part.material.unwrap()].name, part.geometry.triangles().count())
    });
    assert_eq!(parts.collect::<Vec<_>>(), [("A", 1), ("B", 2)]);
}

#[test]
fn bindings_are_inherited_by_strength_and_collection() {
    let prims = r#"def Xform "Weak" { rel material:binding = </A>
            rel collection:odd:includes = </Weak/Member>
            rel material:binding:collection:odd = [</Weak.collection:odd>, </B>]
            def Cube "Heir" {}
            def Cube "Member" {}
            def Cube "Own" { rel material:binding = </B> } }
        def Xform "Strong" { rel material:binding = </A> (bindMaterialAs = "strongerThanDescendants")
            def Cube "Overruled" { rel material:binding = </B> } }"#;
    let bundle = stage("", &(material("A", "", "") + &material("B", "", "") + prims));
    let names = ["Heir", "Member", "Own", "Overruled"].map(|name| &*bundle.material(name).name);
    assert_eq!(names, ["A", "B", "B", "A"]);
}

#[test]
fn a_texture_transform_samples_the_same_texel() {
    let shaders = texture(
        "T",
        "wood.png",
        "token inputs:wrapS = \"clamp\"\nfloat2 inputs:st.connect = </A/X.outputs:result>",
    ) + r#"def Shader "X" {
            uniform token info:id = "UsdTransform2d"
            float2 inputs:in.connect = </A/R.outputs:result>
            float inputs:rotation = 90
            float2 inputs:scale = (2, 3)
            float2 inputs:translation = (0.5, 0.25)
        }
        def Shader "R" { uniform token info:id = "UsdPrimvarReader_float2"
            string inputs:varname = "second" }"#;
    let mesh = r#"def Mesh "M" { QUAD rel material:binding = </A>
        texCoord2f[] primvars:second = [(0.1, 0.2)]
        texCoord2f[] primvars:st = [(0, 0)] }"#;
    let text = layer("", &(material("A", TEXTURED, &shaders) + mesh));
    let bundle = import(&[("in/a.usda", &text), ("in/wood.png", &png(&[[9; 4]]))]).unwrap();
    let binding = bundle.material("M").texture(TextureSlot::BaseColor).unwrap();
    assert_eq!((binding.uv_set, binding.sampler.wrap), (1, [Wrap::Clamp, Wrap::Repeat]));
    let uv = bundle.geometry("M").uvs(1).unwrap()[0];
    // (0.1, 0.2) is scaled to (0.2, 0.6), turned to (-0.6, 0.2) and moved to (-0.1, 0.45).
    assert_eq!(
        rounded(binding.transform.to_affine().transform_point2(uv.into()).into()),
        [-0.1, 0.55]
    );
    assert_eq!(bundle.material("M").base_color, [1.0; 4]);
}

#[test]
fn separate_maps_are_packed_as_gltf_has_them() {
    let inputs = format!(
        "{TEXTURED}
        float inputs:opacity.connect = </A/G.outputs:g>
        float inputs:roughness.connect = </A/Gloss.outputs:r>
        float inputs:metallic.connect = </A/T.outputs:a>"
    );
    let inverse = "float4 inputs:scale = (-1, -1, -1, -1)\nfloat4 inputs:bias = (1, 1, 1, 1)";
    let shaders = texture("T", "t.png", "")
        + &texture("G", "g.png", "")
        + &texture("Gloss", "g.png", inverse);
    let text = layer("", &(material("A", &inputs, &shaders) + BOUND));
    let (t, g) = (png(&[[1, 2, 3, 4]]), png(&[[10, 20, 0, 0], [30, 40, 0, 0]]));
    let bundle = import(&[("a.usda", &text), ("t.png", &t), ("g.png", &g)]).unwrap();
    assert_eq!(bundle.pixels("M", TextureSlot::BaseColor), [1, 2, 3, 20, 1, 2, 3, 40]);
    assert_eq!(
        bundle.pixels("M", TextureSlot::MetallicRoughness),
        [255, 245, 4, 255, 255, 225, 4, 255]
    );
    assert_eq!((bundle.textures.len(), bundle.warnings.len()), (2, 0));
}

#[test]
fn a_package_holds_its_layers_and_textures() {
    let root = layer("subLayers = [@parts/look.usdc@]", BOUND);
    let look = as_crate(&layer("", &material("A", TEXTURED, &texture("T", "../maps/t.png", ""))));
    let files =
        [("root.usda", &*root), ("parts/look.usdc", &look), ("maps/t.png", &png(&[[1, 2, 3, 4]]))];
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let usdz = package(method, &files);
        let outer = layer("subLayers = [@kit/a.usdz@]", "");
        for files in [&[("a.usdz", &*usdz)][..], &[("b.usda", &outer), ("kit/a.usdz", &usdz)]] {
            assert_eq!(import(files).unwrap().pixels("M", TextureSlot::BaseColor), [1, 2, 3, 4]);
        }
    }
}

#[test]
fn an_artists_path_is_found_in_a_textures_folder() {
    let text = layer("", &(material("A", TEXTURED, &texture("T", "C:/art/t.png", "")) + BOUND));
    let bundle = import(&[("a.usda", &text), ("textures/t.png", &png(&[[7; 4]]))]).unwrap();
    assert_eq!(bundle.pixels("M", TextureSlot::BaseColor), [7; 4]);
}

#[test]
fn an_artists_path_is_found_by_name_or_named() {
    let text = layer("", &(material("A", TEXTURED, &texture("T", "C:/art/t.png", "")) + BOUND));
    let bundle = import(&[("a.usda", &text), ("t.png", &png(&[[7; 4]]))]).unwrap();
    assert_eq!(bundle.pixels("M", TextureSlot::BaseColor), [7; 4]);
    let bundle = import(&[("a.usda", &text)]).unwrap();
    assert!(bundle.warnings[0].starts_with("image \"C:/art/t.png\" is left out"));
}
