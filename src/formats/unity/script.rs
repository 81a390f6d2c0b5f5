//! A script's name, and the types that its source gives its fields. Saved values do not tell a
//! `bool` from a number, or a `string` of digits from one.

use std::sync::Arc;

use super::{field::Field, importer::Importer, object::Reference, project::Guid};
use crate::base::{error::Result, hash::FastMap, path::AssetPath};
use crate::import::warnings::is_fatal;
use crate::scene::OmissionKind::{self, Effect, Interface, Lighting};

pub(super) const HDRP_LIGHT: Guid = 0x7a68c43fe1f2a47cfa234b5eeaa98012;
pub(super) const PRO_BUILDER_MESH: Guid = 0x8233d90336aea43098adf6dbabd606a2;
/// The id of the class in a `.cs` file. Those in a library have others.
const MAIN_ID: i64 = 11_500_000;
const MAX_BASE_CLASSES: usize = 8;

/// Scripts of Unity's own packages, which a project does not hold, with what they draw.
const OF_PACKAGES: [(Guid, &str, Option<OmissionKind>); 18] = [
    (HDRP_LIGHT, "HDAdditionalLightData", None),
    (PRO_BUILDER_MESH, "ProBuilderMesh", None),
    (0x474bcb49853aa07438625e644c072ee6, "UniversalAdditionalLightData", None),
    (0xa79441f348de89743a2939f4d699eac1, "UniversalAdditionalCameraData", None),
    (0x76c392e42b5098c458856cdf6ecaaaa1, "EventSystem", None),
    (0x4f231c4fb786f3946a6b90b886c48677, "StandaloneInputModule", None),
    (0xdc42784cf147c0c48a680349fa168899, "GraphicRaycaster", None),
    (0x0cd44c1031e13a943bb63640046fad76, "CanvasScaler", None),
    (0x4e29b1a8efbd4b44bb3f3716e73f07ff, "Button", None),
    (0x0777d029ed3dffa4692f417d4aba19ca, "DecalProjector", Some(Effect)),
    (0xf19d9143a39eb3b46bc4563e9889cfbd, "DecalProjector", Some(Effect)),
    (0x9541d86e2fd84c1d9990edf0852d74ab, "TextMeshPro", Some(Effect)),
    (0x172515602e62fb746b5d573b38a5fe58, "Volume", Some(Effect)),
    (0xa4ee7c3a3b205a14a94094d01ff91d6b, "PlanarReflectionProbe", Some(Lighting)),
    (0xf4688fdb7df04437aeb418b961361dc5, "TextMeshProUGUI", Some(Interface)),
    (0x5f7201a12d95ffc409449d95f23cf332, "Text", Some(Interface)),
    (0xfe87c0e1cc204ed48ad3b37840f39efc, "Image", Some(Interface)),
    (0x1344c3c82d62a2a41a3576d8abb8e3ea, "RawImage", Some(Interface)),
];

#[derive(Default)]
pub(super) struct Script {
    pub name: String,
    /// What it draws, if it is one of Unity's that does.
    pub draws: Option<OmissionKind>,
    types: FastMap<String, FieldType>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum FieldType {
    #[default]
    Other,
    Bool,
    String,
    Bools,
    /// A list of integers of so many bytes each.
    Integers(usize),
}

impl Script {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn type_of(&self, key: &str) -> FieldType {
        let property = key.strip_prefix('<').and_then(|key| key.strip_suffix(">k__BackingField"));
        match key {
            "m_Name" | "m_Text" | "m_text" => FieldType::String,
            _ => self.types.get(property.unwrap_or(key)).copied().unwrap_or_default(),
        }
    }

    /// Adds the saved fields of all classes in `source`, and returns the base class of `class`.
    fn scan(&mut self, source: &str, class: &str) -> Option<String> {
        let mut base = None;
        for statement in without_comments_and_texts(source).split([';', '{', '}']) {
            let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
            let words = || statement.split(|letter| !is_word(letter)).filter(|it| !it.is_empty());
            let mut header = words().skip_while(|&word| word != "class").skip(1);
            if let Some(name) = header.next() {
                base = base.or(header.next().filter(|_| name == class).map(str::to_owned));
            } else if words().any(|word| matches!(word, "public" | "SerializeField")) {
                for (name, own) in declarations(statement) {
                    // Two classes of the file may use one name.
                    let known = self.types.entry(name.to_owned()).or_insert(own);
                    *known = if *known == own { own } else { FieldType::Other };
                }
            }
        }
        base
    }
}

/// The names in a statement such as `[Range(0, 1)] public bool open = true, locked`, with their type.
fn declarations(statement: &str) -> Vec<(&str, FieldType)> {
    let mut rest = statement.trim_start();
    while let Some(attribute) = rest.strip_prefix('[') {
        rest = attribute.split_once(']').unwrap_or_default().1.trim_start();
    }
    let is_modifier =
        |word| matches!(word, "public" | "private" | "protected" | "internal" | "new");
    let class = loop {
        let (word, after) = rest.split_once(char::is_whitespace).unwrap_or_default();
        rest = after.trim_start();
        if !is_modifier(word) {
            break word;
        }
    };
    let item = class
        .strip_suffix("[]")
        .or(class.strip_prefix("List<").and_then(|it| it.strip_suffix('>')));
    let own = match (class, item) {
        ("static" | "const" | "readonly", _) => return Vec::new(),
        ("bool", _) => FieldType::Bool,
        ("string", _) | (_, Some("string")) => FieldType::String,
        (_, Some("bool")) => FieldType::Bools,
        (_, Some("byte")) => FieldType::Integers(1),
        (_, Some("short")) => FieldType::Integers(2),
        (_, Some("int")) => FieldType::Integers(4),
        (_, Some("long")) => FieldType::Integers(8),
        _ => FieldType::Other,
    };
    // After a bracket, commas may part arguments.
    let names = rest.split_inclusive('(').next().unwrap_or_default().split(',');
    names.map(|name| (name.split('=').next().unwrap_or_default().trim(), own)).collect()
}

fn without_comments_and_texts(source: &str) -> String {
    let mut code = String::new();
    let mut rest = source;
    while let Some(at) = rest.find(['/', '"', '#']) {
        code.push_str(&rest[..at]);
        code.push(' ');
        let (start, after) = (rest.as_bytes()[at], &rest[at + 1..]);
        let past = |end: &str| after.split_once(end).unwrap_or_default().1;
        rest = match start {
            b'"' => {
                let mut is_escaped = false;
                let end = after.find(|letter| {
                    let ends = letter == '\n' || letter == '"' && !is_escaped;
                    is_escaped = letter == '\\' && !is_escaped;
                    ends
                });
                end.map_or("", |end| &after[end + 1..])
            }
            b'/' if after.starts_with('*') => past("*/"),
            b'/' if !after.starts_with('/') => after,
            _ => past("\n"),
        };
    }
    code + rest
}

impl Importer {
    /// The script that a component with these `fields` runs. Its name is that of its file; else the
    /// one that newer editors save with the fields; else its GUID.
    pub async fn script(&mut self, fields: &Field) -> Result<Arc<Script>> {
        let Some(&Reference::Guid(guid, id)) = fields["m_Script"].asset() else {
            return Ok(Arc::new(Script::named("MonoBehaviour")));
        };
        if let Some(known) = self.scripts.get(&(guid, id)) {
            return Ok(known.clone());
        }
        let mut script = Script::default();
        let saved = fields["m_EditorClassIdentifier"].text().rsplit([':', '.']).next();
        if let Some(&(_, name, draws)) = OF_PACKAGES.iter().find(|known| known.0 == guid) {
            script = Script { name: name.into(), draws, ..script };
        } else {
            let path = self.project.find_in_likely_folders(guid).await?;
            script.name = match (&path, saved.filter(|name| !name.is_empty())) {
                (Some(path), _) if id == MAIN_ID => path.stem().to_owned(),
                (_, Some(saved)) => format!("{saved:.256}"),
                (Some(library), _) => format!("{}:{id}", library.stem()),
                _ if id == MAIN_ID => format!("{guid:032x}"),
                _ => format!("{guid:032x}:{id}"),
            };
            self.scan_sources(&mut script, path.filter(|path| path.has_extension("cs"))).await?;
        }
        Ok(self.scripts.entry((guid, id)).or_insert(Arc::new(script)).clone())
    }

    /// Reads the types from the file `next` and from those of its base classes, as far as they are there.
    async fn scan_sources(
        &mut self,
        script: &mut Script,
        mut next: Option<AssetPath>,
    ) -> Result<()> {
        for _ in 0..MAX_BASE_CLASSES {
            let Some(path) = next else { break };
            let source = match self.project.read(path.clone()).await {
                Err(error) if is_fatal(&error) => return Err(error),
                source => source.unwrap_or_default(),
            };
            self.budget().spend(source.len(), 2)?;
            let base = script.scan(&String::from_utf8_lossy(&source), path.stem());
            let base = base.filter(|base| !matches!(&**base, "MonoBehaviour" | "ScriptableObject"));
            next = base.and_then(|base| self.project.find_by_name(&format!("{base}.cs")));
        }
        Ok(())
    }
}
