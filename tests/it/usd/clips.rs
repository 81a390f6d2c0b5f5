use super::*;

const MOVED: &str = r#"double3 xformOp:translate
    uniform token[] xformOpOrder = ["xformOp:translate"]"#;

fn clips(numbers: &[(&str, &str)]) -> String {
    let numbers: String =
        numbers.iter().map(|(key, value)| format!("double template{key} = {value}\n")).collect();
    format!(
        "clips = {{ dictionary default = {{\nstring primPath = \"/A\"\n\
         string templateAssetPath = \"c.#.usda\"\n{numbers}}} }}"
    )
}

fn template(start: &str, end: &str, stride: &str) -> String {
    clips(&[("StartTime", start), ("EndTime", end), ("Stride", stride)])
}

fn prim(metadata: &str) -> Vec<u8> {
    layer("", &format!("def Cube \"A\" ({metadata}) {{\n{MOVED}\n}}"))
}

#[test]
fn a_template_moves_its_prim() {
    let clip = |time| {
        let samples =
            format!("double3 xformOp:translate.timeSamples = {{ {time}: ({time}, 0, 0) }}");
        layer("", &format!("over \"A\" {{\n{samples}\n}}"))
    };
    let root = prim(&template("1", "2", "1"));
    let bundle = import(&[("a.usda", &root), ("c.1.usda", &clip(1)), ("c.2.usda", &clip(2))]);
    assert_eq!(*bundle.unwrap().clips[0].channels[0].values, [1.0, 0.0, 0.0, 2.0, 0.0, 0.0]);
}

#[test]
fn endless_templates_are_refused_in_any_layer_or_variant() {
    for (metadata, cause) in [
        (template("1", "10000000000", "1"), "Limits::decoded_bytes"),
        (template("1", "2", "1e-12"), "Limits::decoded_bytes"),
        (template("1", "1", "1e-12"), "Limits::decoded_bytes"),
        (template("1e30", "1e30", "1"), "Limits::decoded_bytes"),
        (template("1", "inf", "1"), "Limits::decoded_bytes"),
        (template("1", "5000", "1"), "more than 4096 clips"),
        (template("1", "2", "0"), "templateStride above 0"),
    ] {
        let text = prim(&metadata);
        let variant = format!(
            "def Cube \"A\" (variants = {{ string v = \"x\" }}\nvariantSets = \"v\") {{\n{MOVED}\n\
             variantSet \"v\" = {{ \"x\" ({metadata}) {{}} }}\n}}"
        );
        let users = [layer("subLayers = [@b.usd@]", ""), prim("payload = @b.usd@</A>")];
        for root in [text.clone(), as_crate(&text), layer("", &variant)].iter().chain(&users) {
            let error = import(&[("a.usd", root), ("b.usd", &as_crate(&text))]).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}

#[test]
fn a_template_is_counted_across_the_layers_that_give_its_numbers() {
    let root = prim(&format!("references = @b.usda@</A>\n{}", clips(&[("EndTime", "1e10")])));
    let error = import(&[("a.usda", &root), ("b.usda", &prim(&template("1", "2", "1")))]);
    assert_eq!(error.unwrap_err().kind(), ErrorKind::TooLarge);
}
