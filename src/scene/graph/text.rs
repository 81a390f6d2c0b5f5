//! A graph as it is written, and the checks on the way to one that can run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{AnimationGraph, ClipKey, Condition, Parameter, State, Transition};
use crate::base::{
    error::{Error, Result},
    near::near_names,
};
use crate::scene::Clip;
use crate::store::Handle;

#[derive(Deserialize)]
#[serde(rename = "AnimationGraph", deny_unknown_fields)]
pub(crate) struct GraphText {
    #[serde(default)]
    parameters: BTreeMap<String, Number>,
    #[serde(default)]
    triggers: Vec<String>,
    states: Vec<StateText>,
    #[serde(default)]
    transitions: Vec<TransitionText>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, true or false")]
enum Number {
    Flag(bool),
    Value(f32),
}

#[derive(Deserialize)]
#[serde(rename = "State", deny_unknown_fields)]
struct StateText {
    name: String,
    clip: Option<ClipText>,
    blend_by: Option<String>,
    #[serde(default)]
    clips: Vec<(f32, ClipText)>,
    file: Option<String>,
    speed: Option<f32>,
    #[serde(default)]
    once: bool,
    #[serde(default)]
    idle: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a clip's name or index")]
enum ClipText {
    Index(usize),
    Name(String),
}

#[derive(Deserialize)]
#[serde(rename = "Transition", deny_unknown_fields)]
struct TransitionText {
    from: Option<Strings>,
    to: String,
    when: Option<Strings>,
    #[serde(default)]
    at_end: bool,
    #[serde(default)]
    fade: f32,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

fn each(strings: &Option<Strings>) -> impl Iterator<Item = &str> {
    let all = match strings {
        None => &[],
        Some(Strings::One(one)) => std::slice::from_ref(one),
        Some(Strings::Many(many)) => &many[..],
    };
    all.iter().map(String::as_str)
}

/// Requests the clip with a label in a file.
type Fetch<'a> = &'a dyn Fn(&str, &str) -> Result<Handle<Clip>>;

impl AnimationGraph {
    /// A graph from the text of an `.animgraph` file. Only one that is loaded from a source can
    /// take clips from other files.
    ///
    /// # Errors
    ///
    /// `Malformed` if the text is not a valid graph, and `Unsupported` if it names a clip of another file.
    pub fn from_ron(text: &str) -> Result<Self> {
        let graph = GraphText::from_ron(text)?.build(text, &|file, _| {
            Err(Error::unsupported(format_args!("only a loaded graph can take clips from {file}")))
        })?;
        Ok(Self { text: Some(text.into()), ..graph })
    }
}

impl GraphText {
    pub fn from_ron(text: &str) -> Result<Self> {
        let options = ron::Options::default();
        let options = options.with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        options.from_str(text).map_err(|error| {
            let at = error.span.start;
            Error::malformed(format_args!("{} at line {} column {}", error.code, at.line, at.col))
        })
    }

    /// `source` is the text that this was parsed from.
    pub fn build(&self, source: &str, fetch: Fetch) -> Result<AnimationGraph> {
        let values = self.parameters.iter().map(|(name, default)| {
            let default = match *default {
                Number::Flag(flag) => f32::from(flag),
                Number::Value(value) => value,
            };
            Parameter { name: name.into(), default, is_trigger: false }
        });
        let trigger =
            |name: &String| Parameter { name: name.into(), default: 0.0, is_trigger: true };
        let parameters: Vec<_> = values.chain(self.triggers.iter().map(trigger)).collect();
        let parameter_names = Names::new("parameter", parameters.iter().map(|each| &*each.name))?;
        let state_names = Names::new("state", self.states.iter().map(|state| &*state.name))?;
        if self.states.is_empty() {
            return Err(Error::malformed("the graph has no states"));
        }
        let states = self.states.iter().map(|state| {
            let part = format_args!("state {:?}", state.name);
            state.build(&parameter_names, fetch).map_err(|error| error.context(part))
        });
        let transitions = self.transitions.iter().enumerate().map(|(i, transition)| {
            let part = format_args!("transition {i}");
            transition
                .build(source, &state_names, &parameter_names)
                .map_err(|error| error.context(part))
        });
        let (states, transitions) =
            (states.collect::<Result<_>>()?, transitions.collect::<Result<_>>()?);
        Ok(AnimationGraph { parameters, states, transitions, text: None })
    }
}

impl StateText {
    fn build(&self, parameters: &Names, fetch: Fetch) -> Result<State> {
        let key = |clip: &ClipText| match (&self.file, clip) {
            (None, ClipText::Index(index)) => Ok(ClipKey::Index(*index)),
            (None, ClipText::Name(name)) => Ok(ClipKey::Name(name.into())),
            (Some(file), ClipText::Index(index)) => {
                fetch(file, &format!("Clip{index}")).map(ClipKey::Handle)
            }
            (Some(file), ClipText::Name(name)) => {
                fetch(file, &format!("Clip/{name}")).map(ClipKey::Handle)
            }
        };
        let clips = match (&self.clip, &self.blend_by, &*self.clips, self.idle) {
            (Some(clip), None, [], false) => vec![(0.0, key(clip)?)],
            (None, Some(_), [_, ..], false) => {
                self.clips.iter().map(|(at, clip)| Ok((*at, key(clip)?))).collect::<Result<_>>()?
            }
            (None, None, [], true) if self.file.is_none() => vec![(0.0, ClipKey::Idle)],
            _ => {
                let cause = "give it one of `clip`, `blend_by` with `clips`, and `idle: true`";
                return Err(Error::malformed(cause));
            }
        };
        if !clips.iter().all(|clip| clip.0.is_finite()) || !clips.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Error::malformed("the values of its clips must be finite and rise"));
        }
        let speed = Some(self.speed.unwrap_or(1.0)).filter(|speed| speed.is_finite());
        Ok(State {
            name: self.name.as_str().into(),
            clips,
            blend_by: self.blend_by.as_deref().map(|name| parameters.find(name)).transpose()?,
            speed: speed.ok_or_else(|| Error::malformed("its speed is not finite"))?,
            looping: !self.once,
        })
    }
}

impl TransitionText {
    fn build(&self, source: &str, states: &Names, parameters: &Names) -> Result<Transition> {
        if !(0.0..f32::INFINITY).contains(&self.fade) {
            return Err(Error::malformed(format_args!("a fade cannot take {} seconds", self.fade)));
        }
        Ok(Transition {
            from: each(&self.from).map(|name| states.find(name)).collect::<Result<_>>()?,
            to: states.find(&self.to)?,
            when: each(&self.when)
                .map(|text| condition(text, source, parameters))
                .collect::<Result<_>>()?,
            at_end: self.at_end,
            fade: self.fade,
        })
    }
}

/// `armed`, `!armed`, or a comparison such as `speed >= 0.5`.
fn condition(text: &str, source: &str, parameters: &Names) -> Result<Condition> {
    let unreadable = || {
        let forms = r#""name", "!name" or "name > 0.5", with <, <=, ==, !=, >= or >"#;
        let line = source.lines().position(|line| line.contains(&format!("\"{text}\"")));
        let place = line.map(|index| format!(", at line {}", index + 1)).unwrap_or_default();
        Error::malformed(format_args!("the condition {text:?} is not of the form {forms}{place}"))
    };
    let is_sign = |letter: char| "<>=!".contains(letter);
    let (name, rest) = text.split_at(text.find(is_sign).unwrap_or(text.len()));
    let (sign, rest) = rest.split_at(rest.find(|letter| !is_sign(letter)).unwrap_or(rest.len()));
    let (name, sign, value) = match (name.trim(), sign, rest.trim()) {
        (name, "", _) => (name, "!=", 0.0),
        ("", "!", name) => (name, "==", 0.0),
        (name, sign, flag @ ("true" | "false")) => (name, sign, f32::from(flag == "true")),
        (name, sign, number) => (name, sign, number.parse().map_err(|_| unreadable())?),
    };
    let test = match sign {
        "<" => f32::lt,
        "<=" => f32::le,
        "==" => f32::eq,
        "!=" => f32::ne,
        ">=" => f32::ge,
        ">" => f32::gt,
        _ => return Err(unreadable()),
    };
    Ok(Condition { parameter: parameters.find(name)?, test, value })
}

/// The indices of a graph's states, or of its parameters.
struct Names<'a> {
    kind: &'static str,
    indices: FxHashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn new(kind: &'static str, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut indices = FxHashMap::default();
        for (index, name) in names.enumerate() {
            if indices.insert(name, index).is_some() {
                return Err(Error::malformed(format_args!("two {kind}s are named {name:?}")));
            }
        }
        Ok(Self { kind, indices })
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.indices.get(name).copied().ok_or_else(|| {
            let (kind, near) = (self.kind, near_names(name, self.indices.keys().copied()));
            Error::malformed(format_args!("the graph has no {kind} {name:?}{near}"))
        })
    }
}
