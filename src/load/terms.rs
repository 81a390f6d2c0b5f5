//! The terms on which one load asks for another: who pays for it, and whether it needs the data.

use std::{any::TypeId, sync::Arc};

use super::{
    context::LoadContext, outage, record::Flight, request::Request, settle::Yield, table::Table,
    ticket::Ticket,
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::store::{Asset, Value, downcast, id::AssetType};

/// The default is a plain request: all the data, within the limits of the asset's own load.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    /// A value whose CPU copy was dropped will do, and so will a bundle with such textures.
    pub data_optional: bool,
    /// The budgets of the models that want the image. The first pays for decoding it.
    payers: Vec<Budget>,
}

impl Terms {
    /// Merges in another request for the same load, so that the result serves both.
    pub(super) fn join(&mut self, other: Self) {
        self.data_optional &= other.data_optional;
        if other.payers.is_empty() {
            self.payers.clear();
        } else if !self.payers.is_empty() {
            self.payers.extend(other.payers);
        }
    }

    /// What a load that starts now runs on.
    pub(super) fn for_run(&self) -> Self {
        let payers = self.payer().cloned().into_iter().collect();
        Self { data_optional: self.data_optional, payers }
    }

    pub(super) fn payer(&self) -> Option<&Budget> {
        self.payers.first()
    }

    /// An error if the model that pays is past its limit.
    pub(super) fn check_payer(&self) -> Result<()> {
        self.payer().map_or(Ok(()), Budget::check_parent)
    }
}

impl Request {
    /// Does not bring back a CPU copy that was dropped.
    pub(crate) fn data_optional(mut self) -> Self {
        self.terms.data_optional = true;
        self
    }

    /// If this starts a load, that load spends from `budget`, which is a [`Budget::child`].
    pub(crate) fn paid_from(mut self, budget: Budget) -> Self {
        self.terms.payers = vec![budget];
        self
    }
}

impl Table {
    /// Starts a load over if its result, which was made on the terms `ran_on`, does not serve a
    /// request that has joined since. Returns whether it did.
    pub(super) fn restart_if_unfit(
        &mut self,
        ticket: &Ticket,
        ran_on: &Terms,
        result: &mut Result<Value>,
        made: &Yield,
    ) -> bool {
        let lacks_data = ran_on.data_optional
            && (made.lacks_data || made.links.follows.is_some_and(|id| self.is_hollow(id)));
        let Some(Flight { terms, depth, .. }) = self.flight_of(ticket) else { return false };
        if result.is_err() && ran_on.check_payer().is_err() {
            let wanted_plainly = terms.payers.is_empty();
            terms.payers.retain(|payer| payer.check_parent().is_ok());
            if terms.payers.is_empty() && !wanted_plainly {
                // The image is not at fault, and a cancelled load starts again at the next request.
                *result = Err(Error::cancelled());
                return false;
            }
        } else if !lacks_data || terms.data_optional {
            return false;
        }
        let (terms, depth) = (std::mem::take(terms), *depth);
        self.abort_flight(ticket.id);
        self.open_flight(ticket.id, depth);
        if let Some(flight) = self.flight(ticket.id) {
            flight.terms = terms;
        }
        self.requeue(ticket.id);
        true
    }
}

impl LoadContext {
    /// Whether all who asked for this asset can do with textures that have no pixels.
    pub(crate) fn is_data_optional(&self) -> bool {
        self.0.terms.data_optional
    }

    /// Says that this asset holds a texture with no pixels, so a plain request loads it again.
    pub(crate) fn mark_lacking_data(&self) {
        self.0.made.lock().lacks_data = true;
    }

    /// Whether the asset has loaded without an error, and is not loading again.
    pub(crate) fn is_loaded<T: Asset>(&self, request: &Request) -> bool {
        let records = &self.0.pipeline.table.lock().records;
        let record = records.find(TypeId::of::<T>(), &request.key).and_then(|id| records.get(id));
        record.is_some_and(|it| it.value.is_some() && it.error.is_none() && it.flight.is_none())
    }

    /// Loads a value for this load alone. The shared asset at that path stays as it is.
    pub(crate) async fn load_copy<T: Asset>(&self, request: Request) -> Result<Arc<T>> {
        let (own, path) = (&self.0.ticket, request.key.path.clone());
        // With this load's id and serial, what it reads is recorded as read by this load.
        let ticket = Arc::new(Ticket::new(own.id, path.clone(), own.serial));
        let flight = Flight::new(ticket, self.0.depth + 1);
        let context =
            Self::new(self.0.pipeline.clone(), AssetType::of::<T>(), request.key, &flight);
        let copy = outage::produce(&context).await.map_err(|error| error.in_file(&path));
        copy.map(downcast).inspect_err(|error| self.note_outage(error))
    }
}
