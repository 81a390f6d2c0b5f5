//! Results entering the table.

use std::sync::Arc;

use super::{
    record::{Files, Links},
    table::Table,
    ticket::Ticket,
};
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
        let Yield { mut links, parts } = made;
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
                for part in parts {
                    links.parts.push(part.handle.clone());
                    self.settle_part(id, part, &files, reload);
                }
                self.set_links(id, links);
                self.set_value(id, value, reload);
                if self.record(id).pinned {
                    // An inserted value owes nothing to the file at its path.
                    files.clear();
                }
            }
            Err(error) => {
                self.discarded.extend(parts.into_iter().map(|part| part.value));
                // The old value stays, so what it was made from still counts.
                files.extend(self.record(id).files.drain(..));
                self.set_error(id, error);
                if self.record(id).pinned && !reload {
                    // An insertion that brought no value has nothing to keep.
                    self.pin(id, false);
                }
            }
        }
        files.sort_unstable();
        files.dedup();
        self.record(id).files = files;
        self.landings.push(Landing { id, ticket: Some(flight.ticket), error, reload });
    }

    fn settle_part(&mut self, whole: UntypedId, part: Part, files: &Files, reload: bool) {
        let id = part.handle.id();
        if self.record(id).pinned {
            return self.discarded.push(part.value);
        }
        let reload = reload || self.flight(id).is_some_and(|flight| flight.reload);
        let links = Links { parts: part.dependencies, ..Links::default() };
        self.put(id, part.value, links, reload);
        let record = self.record(id);
        (record.part_of, record.files) = (Some(whole), files.clone());
    }

    /// Gives a record its value from outside its own load, which ends if there is one.
    pub fn put(&mut self, id: UntypedId, value: Value, links: Links, reload: bool) {
        let ticket = self.close_flight(id).map(|flight| flight.ticket);
        if let Some(ticket) = &ticket {
            ticket.cancelled.store(true, std::sync::atomic::Ordering::Relaxed);
        }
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

    pub(super) fn set_error(&mut self, id: UntypedId, error: Error) {
        let record = self.record(id);
        record.error = Some(error);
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
