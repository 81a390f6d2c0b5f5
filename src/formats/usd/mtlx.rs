//! A MaterialX document as a USD layer, laid out as OpenUSD's own plug-in does: each material is at
//! `/MaterialX/Materials/<name>`, holds the nodes that it needs, and has its shader's values as its
//! own inputs, where other layers override them.

use roxmltree::{Document, Node};

use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
};
use crate::import::numbers::{expected, miscounted, on_line};

/// Marks a shader that takes from its material each input that it lacks.
pub(super) const READS_MATERIAL_INPUTS: &str = "info:readsMaterialInputs";

/// How deep elements may nest. Graphs are written by recursion, and a real document has four levels.
const MAX_DEPTH: usize = 32;
/// About what the parser keeps for each element or attribute.
const ITEM_BYTES: usize = 256;

/// Units of distance, in metres.
const UNITS: [(&str, f32); 6] = [
    ("millimeter", 1e-3),
    ("centimeter", 1e-2),
    ("inch", 0.0254),
    ("foot", 0.3048),
    ("yard", 0.9144),
    ("kilometer", 1e3),
];

pub(super) fn recognizes(text: &str) -> bool {
    text.trim_start().starts_with('<') && text.contains("<materialx")
}

/// The text of the layer.
pub(super) fn to_layer(text: &str, budget: &Budget) -> Result<String> {
    budget.afford(text.matches(['<', '=']).count(), ITEM_BYTES)?;
    let document = Document::parse(text.trim_start())
        .map_err(|error| Error::malformed(error).context("MaterialX"))?;
    if document.descendants().any(|node| node.ancestors().nth(MAX_DEPTH).is_some()) {
        let cause = format_args!("MaterialX elements are nested more than {MAX_DEPTH} deep");
        return Err(Error::new(ErrorKind::TooLarge, cause));
    }
    let root = document.root_element();
    let includes = elements(root).filter(|it| tag(*it) == "include");
    let includes: Vec<_> = includes.filter_map(|it| it.attribute("href")).map(asset).collect();
    let sublayers = if includes.is_empty() {
        String::new()
    } else {
        format!("subLayers = [{}]", includes.join(", "))
    };
    let mut layer = format!(
        "#usda 1.0\n(\ndefaultPrim = \"MaterialX\"\n{sublayers}\n)\ndef \"MaterialX\" {{\ndef \"Materials\" {{\n"
    );
    let by_name = elements(root).filter_map(|it| Some((it.attribute("name")?, it))).collect();
    let mut names = FastSet::default();
    for material in elements(root).filter(|it| tag(*it) == "surfacematerial") {
        if names.insert(name_of(material)) {
            let path = format!("/MaterialX/Materials/{}", name_of(material));
            Writer { layer: &mut layer, by_name: &by_name, path }.material(material)?;
            budget.afford(layer.len(), 2)?;
        }
    }
    Ok(layer + "}\n}\n")
}

/// Writes one material.
struct Writer<'a, 'input> {
    layer: &'a mut String,
    /// The topmost elements.
    by_name: &'a FastMap<&'a str, Node<'a, 'input>>,
    /// Of the material.
    path: String,
}

impl<'a, 'input> Writer<'a, 'input> {
    fn material(&mut self, material: Node<'a, 'input>) -> Result<()> {
        self.line(format_args!("def Material \"{}\" {{", name_of(material)));
        let surface = ports(material).find(|it| it.attribute("name") == Some("surfaceshader"));
        let shader = surface.and_then(|it| self.by_name.get(it.attribute("nodename")?)).copied();
        let mut pending = Vec::new();
        if let Some(shader) = shader {
            let id = id_of(shader);
            self.line(format_args!(
                "token outputs:mtlx:surface.connect = <{}/{id}.outputs:out>",
                self.path.clone()
            ));
            let (connected, plain): (Vec<_>, Vec<_>) =
                ports(shader).partition(|it| self.source(*it).is_some());
            self.ports(plain)?;
            self.line(format_args!("def Shader \"{id}\" {{\nuniform token info:id = \"{id}\""));
            self.line(format_args!("uniform bool {READS_MATERIAL_INPUTS} = true"));
            self.ports(connected.iter().copied())?;
            self.line("}");
            pending = connected;
        } else if let Some((port, source)) = surface.and_then(|it| Some((it, self.source(it)?))) {
            self.line(format_args!("token outputs:mtlx:surface.connect = <{source}>"));
            pending.push(port);
        }
        let mut written = FastSet::default();
        while let Some(port) = pending.pop() {
            let name = port.attribute("nodegraph").or(port.attribute("nodename"));
            let Some(&element) = name.and_then(|name| self.by_name.get(name)) else { continue };
            if written.insert(name_of(element)) {
                self.prim(element)?;
                pending.extend(ports(element).filter(|it| tag(*it) != "output"));
            }
        }
        self.line("}");
        Ok(())
    }

    /// Writes a node, or a graph with its nodes.
    fn prim(&mut self, element: Node<'a, 'input>) -> Result<()> {
        if tag(element) == "nodegraph" {
            self.line(format_args!("def NodeGraph \"{}\" {{", name_of(element)));
            let mut names = FastSet::default();
            for node in elements(element).filter(|it| !is_port(*it) && names.insert(name_of(*it))) {
                self.prim(node)?;
            }
        } else {
            let (name, id) = (name_of(element), id_of(element));
            self.line(format_args!("def Shader \"{name}\" {{\nuniform token info:id = \"{id}\""));
        }
        self.ports(ports(element))?;
        self.line("}");
        Ok(())
    }

    fn ports(&mut self, ports: impl IntoIterator<Item = Node<'a, 'input>>) -> Result<()> {
        for port in ports {
            let side = if tag(port) == "output" { "outputs" } else { "inputs" };
            let (kind, width) = usd_type(port);
            let attribute = format!("{kind} {side}:{}", name_of(port));
            if let Some(source) = self.source(port) {
                self.line(format_args!("{attribute}.connect = <{source}>"));
            } else if let Some(text) = port.attribute("value").filter(|_| kind != "token") {
                let line = || port.document().text_pos_at(port.range().start).row as usize;
                let value = value(port, text, kind, width).map_err(|it| on_line(line())(it))?;
                let space = color_space(port)
                    .map(|space| format!(" (colorSpace = \"{}\")", identifier(space)));
                self.line(format_args!("{attribute} = {value}{}", space.unwrap_or_default()));
            }
        }
        Ok(())
    }

    /// The path of the attribute that `port` is connected to.
    fn source(&self, port: Node) -> Option<String> {
        // A graph's inputs name what lies beside it, and its outputs what is inside.
        let scope = if tag(port) == "output" { port.parent()? } else { port.parent()?.parent()? };
        let graphs = scope.ancestors().filter(|it| tag(*it) == "nodegraph");
        let inner =
            graphs.fold(String::new(), |below, graph| format!("/{}{below}", name_of(graph)));
        let scope = format!("{}{inner}", self.path);
        if let Some(name) = port.attribute("interfacename") {
            return Some(format!("{scope}.inputs:{}", identifier(name)));
        }
        let graph = port.attribute("nodegraph");
        let only_output =
            || ports(*self.by_name.get(graph?)?).find(|it| tag(*it) == "output")?.attribute("name");
        // Before version 1.39, a port could pick one channel of what it is connected to.
        let channel = port.attribute("channels").filter(|it| it.len() == 1 && graph.is_none());
        let output = channel.or(port.attribute("output")).or_else(only_output).unwrap_or("out");
        let node = graph.or(port.attribute("nodename"))?;
        Some(format!("{scope}/{}.outputs:{}", identifier(node), identifier(output)))
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        self.layer.extend([&*text.to_string(), "\n"]);
    }
}

fn elements<'a, 'input>(parent: Node<'a, 'input>) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(Node::is_element)
}

fn ports<'a, 'input>(parent: Node<'a, 'input>) -> impl Iterator<Item = Node<'a, 'input>> {
    elements(parent).filter(|it| is_port(*it))
}

fn is_port(element: Node) -> bool {
    matches!(tag(element), "input" | "parameter" | "output")
}

fn tag<'input>(element: Node<'_, 'input>) -> &'input str {
    element.tag_name().name()
}

fn name_of(element: Node) -> String {
    identifier(element.attribute("name").unwrap_or_default())
}

fn id_of(node: Node) -> String {
    identifier(&format!("ND_{}_{}", tag(node), node.attribute("type").unwrap_or_default()))
}

/// `name` as USD allows it.
fn identifier(name: &str) -> String {
    let start =
        if name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_') { "" } else { "_" };
    start.to_owned() + &name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

fn asset(path: &str) -> String {
    format!("@@@{}@@@", path.replace('\\', "/").replace("@@@", "").replace(['\n', '\r', '`'], ""))
}

/// The attribute `name` of `element`, or of the nearest element above it that has one.
fn inherited<'a>(element: Node<'a, '_>, name: &str) -> Option<&'a str> {
    element.ancestors().find_map(|it| it.attribute(name))
}

/// The colour space of a colour or of an image.
fn color_space<'a>(port: Node<'a, '_>) -> Option<&'a str> {
    let is_color =
        |element: Node| element.attribute("type").is_some_and(|it| it.starts_with("color"));
    let is_file = port.attribute("type") == Some("filename");
    inherited(port, "colorspace").filter(|_| is_file || is_color(port))
}

/// The type of a port in USD, and how many numbers it has.
fn usd_type(port: Node) -> (&'static str, usize) {
    match port.attribute("type").unwrap_or_default() {
        "float" | "integer" => ("float", 1),
        "vector2" => ("float2", 2),
        "vector3" => ("float3", 3),
        "vector4" => ("float4", 4),
        "color3" => ("color3f", 3),
        "color4" => ("color4f", 4),
        "boolean" => ("bool", 0),
        "string" => ("string", 0),
        "filename" => ("asset", 0),
        _ => ("token", 0),
    }
}

fn value(port: Node, text: &str, kind: &str, width: usize) -> Result<String> {
    match kind {
        "bool" => return Ok((text.trim() == "true").to_string()),
        "string" => return Ok(format!("\"{}\"", text.replace(['"', '\\', '\n', '\r', '`'], ""))),
        "asset" if text.is_empty() => return Ok("@@".into()),
        "asset" => {
            return Ok(asset(&format!(
                "{}{text}",
                inherited(port, "fileprefix").unwrap_or_default()
            )));
        }
        _ => {}
    }
    let unit =
        UNITS.iter().find(|unit| Some(unit.0) == port.attribute("unit")).map_or(1.0, |unit| unit.1);
    let words = text.split([',', ' ']).filter(|word| !word.is_empty());
    let numbers = words.map(|word| match word.parse::<f32>().map(|number| number * unit) {
        Ok(number) if number.is_finite() => Ok(number.to_string()),
        _ => Err(expected("a number", word.as_bytes())),
    });
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    if numbers.len() != width {
        return Err(miscounted(&name_of(port), width, numbers.len()));
    }
    Ok(if width == 1 { numbers.concat() } else { format!("({})", numbers.join(", ")) })
}
