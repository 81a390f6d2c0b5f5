//! Events that code adds to the clips of files, and that outlast their reloads.

use std::sync::Arc;

use super::Assets;
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::load::table::Table;
use crate::scene::{Clip, ClipEvent};
use crate::store::{AssetId, Handle, UntypedId, Value, downcast};

/// By file, each event with the clip that it is for.
#[derive(Default)]
pub(super) struct AddedEvents(FastMap<AssetPath, Vec<(ClipInFile, ClipEvent)>>);

/// A reload may put a file's clips in another order, so a name is used wherever it can be.
#[derive(PartialEq)]
enum ClipInFile {
    Name(String),
    /// Such as `Clip3`; empty for a file that is one clip.
    Label(String),
}

impl ClipInFile {
    fn is(&self, clip: &Clip, path: &AssetPath) -> bool {
        match self {
            Self::Name(name) => *name == clip.name,
            Self::Label(label) => label == path.label().unwrap_or_default(),
        }
    }
}

impl AddedEvents {
    /// A copy of a newly loaded `value` with its events, if it is a clip that has been given any.
    #[inline]
    pub fn apply(&self, table: &Table, id: UntypedId, value: &Value) -> Option<Value> {
        if self.0.is_empty() || id.typed::<Clip>().is_none() {
            return None;
        }
        let path = table.path(table.value_owner(id))?;
        let added = self.0.get(&path.with_label(""))?;
        let clip = downcast::<Clip>(value.clone());
        let own = added.iter().filter(|(wanted, _)| wanted.is(&clip, path));
        // A clip that has become too short for an event has it at its end.
        let events =
            own.map(|(_, it)| ClipEvent { time: it.time.min(clip.duration), ..it.clone() });
        let mut events = events.peekable();
        events.peek()?;
        let mut changed = Clip::clone(&clip);
        changed.merge_events(events);
        Some(Arc::new(changed))
    }
}

impl Assets {
    /// Adds an event to a clip, for all that play it. Adding the same event again changes nothing.
    ///
    /// The clip of a file need not have loaded. It has the event for as long as this `Assets` lasts,
    /// however often the file is reloaded, or freed and loaded again.
    ///
    /// ```no_run
    /// # use hecs_assets::{*, scene::*};
    /// # let mut assets = Assets::new("assets");
    /// let attack = assets.load("knight.glb#Clip/Attack");
    /// assets.add_clip_event(&attack, ClipEvent::new("hit", 0.4))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Malformed`](ErrorKind::Malformed) if the time is negative or not finite, or lies past the
    /// end of a clip that has loaded. [`NotFound`](ErrorKind::NotFound) for a handle that has
    /// neither a value nor a path.
    pub fn add_clip_event(&mut self, clip: &Handle<Clip>, event: ClipEvent) -> Result<()> {
        let event = match self.get(clip) {
            Some(loaded) => loaded.fit_event(event)?,
            None => {
                let alone = Clip { events: vec![event.clone()], ..Clip::default() };
                alone.validate_events().map(|()| event)?
            }
        };
        let table = self.requester.0.table.lock();
        let path = table.path(table.value_owner(clip.into())).cloned();
        drop(table);
        let Some(path) = path else {
            let cause = "the clip has neither a value nor a path; set its value first";
            let edited = self.edit(clip, |clip| clip.merge_events([event]));
            return edited.ok_or_else(|| Error::new(ErrorKind::NotFound, cause));
        };
        let wanted = self.clip_in_file(clip.id(), &path);
        let mut table = self.requester.0.table.lock();
        for (id, loaded) in self.iter::<Clip>() {
            let own = table.path(table.value_owner(id.untyped()));
            if own.is_some_and(|own| own.same_file(&path) && wanted.is(loaded, own)) {
                table.collect_again(id.untyped());
            }
        }
        drop(table);
        let added = self.added_events.0.entry(path.with_label("")).or_default();
        let entry = (wanted, event);
        if !added.contains(&entry) {
            added.push(entry);
        }
        self.collect();
        Ok(())
    }

    fn clip_in_file(&self, id: AssetId<Clip>, path: &AssetPath) -> ClipInFile {
        let label = path.label().unwrap_or_default();
        let Some(clip) = self.get(id).filter(|clip| !clip.name.is_empty()) else {
            return match label.strip_prefix("Clip/") {
                Some(name) => ClipInFile::Name(name.to_owned()),
                None => ClipInFile::Label(label.to_owned()),
            };
        };
        let table = self.requester.0.table.lock();
        let mut namesakes = self.iter::<Clip>().filter(|(_, other)| other.name == clip.name);
        let is_ambiguous = namesakes.any(|(other, _)| {
            let other = table.path(table.value_owner(other.untyped()));
            other.is_some_and(|other| other.same_file(path) && other != path)
        });
        if is_ambiguous || label.is_empty() {
            ClipInFile::Label(label.to_owned())
        } else {
            ClipInFile::Name(clip.name.clone())
        }
    }
}
