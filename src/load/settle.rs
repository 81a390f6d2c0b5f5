//! Results entering the table.

use std::sync::Arc;

use super::{files::Files, record::Links, table::Table, ticket::Ticket};
use crate::base::error::{Error, ErrorKind, Result};
use crate::store::{UntypedHandle, UntypedId, Value};

/// Tells the next collection to bring the arena up to date with a record.
pub(crate) struct Landing {
    pub id: UntypedId,
    pub ticket: Option<Arc<Ticket>>,
    pub error: Option<Error>,
    /// Reloads land together, once the last of them has ended.
    pub reload: bool,
}

/// What a load makes besides its value.
#[derive(Default)]
pub(crate) struct Yield {
    pub links: Links,
    pub parts: Vec<Part>,
    /// The value holds a texture whose CPU copy was dropped.
    pub lacks_data: bool,
}

/// A sub-asset, waiting for its whole to succeed.
pub(crate) struct Part {
    pub handle: UntypedHandle,
    pub value: Value,
    pub dependencies: Vec<UntypedHandle>,
    pub transformed: bool,
}

impl Table {
    /// Ends the load of `ticket`, unless it has been cancelled or restarted.
    pub(super) fn finish(&mut self, ticket: &Arc<Ticket>, result: Result<Value>, made: Yield) {
        let id = ticket.id;
        let current = self.flight_of(ticket).is_some();
        let Some(flight) = current.then(|| self.close_flight(id)).flatten() else {
            self.discarded.extend(made.parts.into_iter().map(|part| part.value).chain(result));
            return;
        };
        let Yield { mut links, parts, lacks_data } = made;
        let result = match (result, self.find_ring(id, &links.loads)) {
            (Ok(value), Some(ring)) => {
                self.discarded.push(value);
                Err(self.cycle_error(ring).in_file(&ticket.path))
            }
            // What it follows may have changed since the job looked.
            (Ok(value), None) => match links.follows.and_then(|id| self.record(id).value.clone()) {
                Some(newest) => {
                    self.discarded.push(value);
                    Ok(newest)
                }
                None => Ok(value),
            },
            (failed, _) => failed,
        };
        let (reload, mut files) = (flight.reload, flight.files);
        let error = result.as_ref().err().cloned();
        match result {
            Ok(value) => {
                files.compact();
                let mut replaced = Vec::new();
                for part in parts {
                    links.parts.push(part.handle.clone());
                    self.record(part.handle.id()).predates_mount = flight.predates_mount;
                    replaced.extend(self.settle_part(id, part, &files, reload));
                }
                self.reload_labels_of(id, replaced);
                self.set_links(id, links);
                self.set_value(id, value, reload);
                self.record(id).hollow = lacks_data;
                if self.record(id).pinned {
                    // An inserted value owes nothing to the file at its path.
                    files.clear();
                }
            }
            Err(error) => {
                self.discarded.extend(parts.into_iter().map(|part| part.value));
                // The old value stays, so what it was made from still counts.
                files.include(&self.record(id).files);
                files.compact();
                self.set_error(id, error);
                if self.record(id).pinned && !reload {
                    // An insertion that brought no value has nothing to keep.
                    self.pin(id, false);
                }
            }
        }
        let record = self.record(id);
        record.files = files;
        let keeps_old_value = error.is_some() && record.value.is_some();
        record.predates_mount = flight.predates_mount || (keeps_old_value && record.predates_mount);
        self.track_outage(id);
        self.landings.push(Landing { id, ticket: Some(flight.ticket), error, reload });
    }

    /// Returns the part's id if it had another value, though no file was known to have changed.
    fn settle_part(
        &mut self,
        whole: UntypedId,
        part: Part,
        files: &Files,
        reload: bool,
    ) -> Option<UntypedId> {
        let id = part.handle.id();
        let record = self.record(id);
        if record.pinned {
            self.discarded.push(part.value);
            return None;
        }
        record.part_of = Some(whole);
        // The file is imported again for another label or part, which must not disturb this one.
        let bystander = record.flight.is_none() && !record.outdated;
        if bystander && (record.edited || record.hollow) {
            self.discarded.push(part.value);
            return None;
        }
        let differs = record.value.as_ref().is_some_and(|old| !Arc::ptr_eq(old, &part.value));
        let reload = reload || record.flight.as_ref().is_some_and(|flight| flight.reload);
        let links = Links { parts: part.dependencies, ..Links::default() };
        // A part that has changed lands together with the labels that are reloaded for it.
        self.put(id, part.value, links, reload || differs);
        self.record(id).files = files.clone();
        (bystander && differs).then_some(id)
    }

    /// Loads again the labels of `whole` that hold one of these parts. They come from an earlier
    /// import, in which the same part may have belonged to another node.
    fn reload_labels_of(&mut self, whole: UntypedId, parts: Vec<UntypedId>) {
        let Some(file) = self.record(whole).path().cloned().filter(|_| !parts.is_empty()) else {
            return;
        };
        for part in parts {
            for id in Vec::from_iter(self.record(part).holders.iter().copied()) {
                let holder = self.record(id);
                let is_label = holder
                    .path()
                    .is_some_and(|path| path.label().is_some() && path.same_file(&file));
                if id.type_id == whole.type_id
                    && is_label
                    && holder.flight.is_none()
                    && !holder.pinned
                {
                    self.open_flight(id, 0);
                    self.requeue(id);
                }
            }
        }
    }

    /// Gives a record its value from outside its own load, which ends if there is one.
    pub fn put(&mut self, id: UntypedId, value: Value, links: Links, reload: bool) {
        let ticket = self.close_flight(id).map(|flight| flight.ticket);
        if let Some(ticket) = &ticket {
            ticket.cancelled.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        self.forget_outage(id);
        self.record(id).files.clear();
        self.set_links(id, links);
        self.set_value(id, value, reload);
        self.landings.push(Landing { id, ticket, error: None, reload });
    }

    /// Sets the value of an asset and of those that follow it.
    pub fn set_value(&mut self, id: UntypedId, value: Value, reload: bool) {
        let record = self.record(id);
        let old = record.value.replace(value.clone());
        (record.error, record.lent, record.hollow) = (None, false, false);
        record.edited = false;
        record.outdated = false;
        record.wakers.drain(..).for_each(std::task::Waker::wake);
        self.discarded.extend(old);
        let holders = self.records.get(id).into_iter().flat_map(|record| &record.holders);
        let follows =
            |holder: &&UntypedId| self.records.get(**holder).and_then(|r| r.follows()) == Some(id);
        for follower in holders.filter(follows).copied().collect::<Vec<_>>() {
            self.set_value(follower, value.clone(), reload);
            self.landings.push(Landing { id: follower, ticket: None, error: None, reload });
        }
    }

    /// Notes that the value is the user's. It is `outdated` if a reload is about to replace it.
    pub fn mark_edited(&mut self, id: UntypedId, outdated: bool) {
        let record = self.record(id);
        record.edited = true;
        record.outdated = outdated;
    }

    pub(super) fn set_error(&mut self, id: UntypedId, error: Error) {
        let serial = self.serial;
        let record = self.record(id);
        record.error = Some(error);
        record.failed_at = serial;
        record.wakers.drain(..).for_each(std::task::Waker::wake);
    }

    pub(super) fn cycle_error(&self, through: UntypedId) -> Error {
        let path = self.records.get(through).and_then(|record| record.path());
        let name = path.map_or("an asset in memory", |path| path.as_str());
        Error::new(
            ErrorKind::Cycle,
            format_args!("it depends on itself through {name}: the loads form a cycle"),
        )
    }
}
