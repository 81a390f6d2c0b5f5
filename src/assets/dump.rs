//! Everything that an `Assets` knows, as JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Assets;
use crate::load::{record::Record, state::LoadState, table::Table};
use crate::store::UntypedId;

impl Assets {
    /// A JSON document of every asset, the largest first, with who holds it: the assets that depend
    /// on it, and the lines of code that made its live handles. It is meant for people who hunt a
    /// leak; `docs/loading.md` lists the fields.
    pub fn dump(&self) -> String {
        let table = &mut *self.requester.0.table.lock();
        table.apply_claim_changes();
        let mut all: Vec<_> = table.iter().collect();
        all.sort_by_cached_key(|&(id, record)| {
            (
                std::cmp::Reverse(self.own_bytes(id)),
                name(id, record),
                record.asset_type().to_string(),
            )
        });
        let all: Vec<_> =
            all.iter().map(|&(id, record)| self.describe(table, id, record)).collect();
        format!("{:#}", json!({ "total_bytes": self.total_bytes(), "assets": all }))
    }

    fn own_bytes(&self, id: UntypedId) -> usize {
        self.arenas.entry(id).map_or(0, |entry| entry.bytes)
    }

    fn describe(&self, table: &Table, id: UntypedId, record: &Record) -> Value {
        let mut held_by: Vec<_> =
            record.dependents().filter_map(|id| Some(name(id, table.get(id)?))).collect();
        held_by.sort_unstable();
        let mut handles = BTreeMap::<_, u32>::new();
        for (at, count) in record.handle_origins() {
            *handles.entry(format!("{}:{}", at.file(), at.line())).or_default() += count;
        }
        let settings = record.key().and_then(|key| key.settings.json());
        json!({
            "name": name(id, record),
            "type": record.asset_type().to_string(),
            "settings": settings.and_then(|json| json.parse::<Value>().ok()),
            "state": match self.state_in(table, id) {
                LoadState::Pending => "pending",
                LoadState::Loaded => "loaded",
                LoadState::Failed(_) => "failed",
            },
            "error": record.error().map(ToString::to_string),
            "bytes": self.own_bytes(id),
            "held_by": held_by,
            "handles": handles,
            "inserted": record.is_pinned(),
            "cached": record.is_cached(),
        })
    }
}

fn name(id: UntypedId, record: &Record) -> String {
    match record.path() {
        Some(path) => path.to_string(),
        None => format!("{}({:?})", record.asset_type(), id.key),
    }
}
