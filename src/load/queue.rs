//! Loads in flight: their place in the queue, their start under the cap, and their end.

use std::{
    cmp::Reverse,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    record::Flight,
    table::Table,
    ticket::{LoadState, Ticket},
};
use crate::base::error::Error;
use crate::store::UntypedId;

impl Table {
    pub(super) fn flight(&mut self, id: UntypedId) -> Option<&mut Flight> {
        self.records.get_mut(id)?.flight.as_deref_mut()
    }

    /// The flight of this very ticket, unless it has been cancelled or restarted.
    pub(super) fn flight_of(&mut self, ticket: &Ticket) -> Option<&mut Flight> {
        self.flight(ticket.id).filter(|flight| flight.ticket.serial == ticket.serial)
    }

    /// The asset's load, if one is in flight.
    pub fn ticket(&self, id: UntypedId) -> Option<&Arc<Ticket>> {
        Some(&self.records.get(id)?.flight.as_ref()?.ticket)
    }

    /// How far the asset's load has come; 1 if its value only waits to be collected.
    pub fn progress(&self, id: UntypedId) -> f32 {
        let ended = self.records.get(id).is_some_and(|record| record.value.is_some());
        self.ticket(id).map_or(f32::from(ended), |ticket| ticket.progress())
    }

    /// Begins a load for a record that has a key and no flight. [`requeue`](Self::requeue) queues it.
    pub(super) fn open_flight(&mut self, id: UntypedId, depth: usize) {
        if self.closed {
            return;
        }
        self.forget_outage(id);
        self.serial += 1;
        let serial = self.serial;
        let label_of = self.begin_label_load(id);
        let record = self.record(id);
        let path = record.path().expect("only an asset with a path is loaded");
        let ticket = Arc::new(Ticket::new(id, path.clone(), serial));
        let reload = record.value.is_some();
        let flight = Flight { reload, label_of, ..Flight::new(ticket.clone(), depth) };
        record.flight = Some(Box::new(flight));
        record.error = None;
        self.reloading += usize::from(reload);
        self.tickets.insert(serial, ticket);
    }

    /// Puts a load where its highest want belongs, or out of the queue if nobody wants it.
    pub(super) fn requeue(&mut self, id: UntypedId) {
        let Some(record) = self.records.get_mut(id) else { return };
        let Some(flight) = &mut record.flight else { return };
        let kept_fresh = flight.reload && (record.owners > 0 || record.pinned);
        let want = record.wants.highest().or(kept_fresh.then(Default::default));
        match want {
            Some(want) => flight.ticket.priority.store(want.priority, Relaxed),
            None => self.neglected.push(id),
        }
        if flight.task.is_none() && flight.queued_as != want {
            let serial = flight.ticket.serial;
            if let Some(old) = std::mem::replace(&mut flight.queued_as, want) {
                self.queue.remove(&(Reverse(old), serial));
            }
            self.queue.extend(want.map(|want| ((Reverse(want), serial), id)));
        }
    }

    /// Takes the next load that may start off the queue.
    pub(super) fn next_to_start(&mut self) -> Option<UntypedId> {
        let first = self.queue.first_entry()?;
        let counted = !first.key().0.0.urgent;
        if counted && self.counted >= self.cap {
            return None;
        }
        let id = first.remove();
        self.counted += usize::from(counted);
        let flight = self.flight(id).expect("a queued load has a flight");
        (flight.queued_as, flight.counted) = (None, counted);
        Some(id)
    }

    /// Frees a load's place in the queue or under the cap.
    pub(super) fn close_flight(&mut self, id: UntypedId) -> Option<Box<Flight>> {
        let mut flight = self.records.get_mut(id)?.flight.take()?;
        if let Some(file) = flight.label_of.take() {
            self.end_label_load(file);
        }
        if let Some(want) = flight.queued_as {
            self.queue.remove(&(Reverse(want), flight.ticket.serial));
        }
        self.counted -= usize::from(flight.counted);
        self.reloading -= usize::from(flight.reload);
        Some(flight)
    }

    /// Stops a load and forgets whatever it would have made.
    pub(super) fn abort_flight(&mut self, id: UntypedId) {
        if let Some(Flight { ticket, .. }) = self.close_flight(id).as_deref() {
            ticket.cancelled.store(true, Relaxed);
            self.end_ticket(ticket, LoadState::Failed(Error::cancelled().in_file(&ticket.path)));
        }
    }

    pub fn end_ticket(&mut self, ticket: &Ticket, end: LoadState) {
        let _ = ticket.end.set(end);
        self.tickets.remove(&ticket.serial);
    }
}
