use super::*;

fn refusal(bytes: &[u8]) -> (ErrorKind, String) {
    let error = import(&[("a.usd", bytes)]).unwrap_err();
    (error.kind(), error.to_string())
}

#[test]
fn unsupported_and_malformed_are_told_apart() {
    let mut future = as_crate(&layer("", ""));
    future[9] = 40;
    assert_eq!(refusal(&future).0, ErrorKind::Unsupported);
    assert_eq!(
        refusal(b"#usda 2.0\n"),
        (ErrorKind::Unsupported, "a.usd: USD text version 2.0".into())
    );
    assert_eq!(refusal(b"solid cube").0, ErrorKind::Malformed);
    let (kind, message) = refusal(b"#usda 1.0\ndef Cube \"C\" {\n double size = = 2\n}");
    assert!(kind == ErrorKind::Malformed && message.starts_with("a.usd: line 3: "), "{message}");
    let stray =
        layer("", &r#"def Mesh "M" { QUAD }"#.replace("QUAD", &QUAD.replace("2, 3]", "2, 9]")));
    assert_eq!(refusal(&stray).1, "a.usd: /M: point index 9 is out of range (there are 4)");
}

#[test]
fn deep_nesting_is_refused_before_it_is_parsed() {
    let deep = layer("", &"def \"A\" {\n".repeat(100_000));
    assert_eq!(refusal(&deep).0, ErrorKind::TooLarge);
    let quoted = format!("doc = \"{0}\"\n# {0}", "(".repeat(200));
    assert_eq!(stage(&quoted, r#"def Cube "C" {}"#).drawn(), ["C"]);
}

#[test]
fn paths_that_would_recurse_too_far_are_refused() {
    let target = |path: &str| format!(r#"def Cube "C" {{ rel material:binding = <{path}> }}"#);
    let long = "/a".repeat(20_000);
    assert_eq!(refusal(&layer("", &target(&long))).0, ErrorKind::TooLarge);
    let named = layer("", r#"def Cube "a}b" {}"#);
    // openusd's writer would recurse too.
    let mut binary = as_crate(&layer("", r#"def Cube "aQb" {}"#));
    let name = binary.windows(3).position(|bytes| bytes == b"aQb").unwrap();
    binary[name + 1] = b'}';
    let default = layer(r#"defaultPrim = "a}b""#, r#"def "A" (references = @a.usd@) {}"#);
    let variant = layer("", r#"def "A" { variantSet "v" = { "a" {} "b}}" {} } }"#);
    let targets = ["/a}/b", "/a{x=y}}b", "/a{/../x}b"].map(|path| layer("", &target(path)));
    for bytes in [binary, named, default, variant].into_iter().chain(targets) {
        let (kind, message) = refusal(&bytes);
        assert!(kind == ErrorKind::Malformed && message.contains("not a valid path"), "{message}");
    }
    assert_eq!(stage("", r#"def Cube "C" { string class = "}" }"#).drawn(), ["C"]);
}

#[test]
fn an_instancer_of_itself_is_a_cycle() {
    let text = layer("", r#"def PointInstancer "P" { rel prototypes = </P> }"#);
    assert_eq!(refusal(&text).0, ErrorKind::Cycle);
}

#[test]
fn expansion_meets_the_limits() {
    let mut limits = Limits::default();
    (limits.decoded_bytes, limits.nodes) = (10_000, 20);
    let bomb = package(CompressionMethod::Deflated, &[("a.usda", &layer("", &" ".repeat(20_000)))]);
    let crowd = layer(
        "",
        &format!(
            "def PointInstancer \"P\" {{ rel prototypes = </P/C>\nint[] protoIndices = {:?}\ndef Cube \"C\" {{}} }}",
            [0; 30]
        ),
    );
    for bytes in [bomb, crowd] {
        let error = import_within(limits, &[("a.usd", &bytes)], "a.usd").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
    }
}

#[test]
fn damaged_files_give_errors() {
    let text = layer("customLayerData = { dictionary a = { int b = 1 } }", motion::ARM);
    let binary = as_crate(&text);
    survives_damage(&[("a.usda", &text)], 60);
    survives_damage(&[("a.usdc", &binary)], 300);
    survives_damage(&[("a.usdz", &package(CompressionMethod::Stored, &[("a.usdc", &binary)]))], 60);
}
