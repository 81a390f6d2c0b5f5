//! Handing out runs of a table's rows, which stay where they are until they are given back.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use bytemuck::Pod;

use super::table::Table;

/// The unused runs of one table. No two touch, and none ends the table.
#[derive(Default)]
pub(super) struct Space {
    /// The length of each, by its start.
    by_start: BTreeMap<u32, u32>,
    /// Pairs of a length and a start.
    by_length: BTreeSet<(u32, u32)>,
}

impl Space {
    /// The tightest unused run that fits, or else new rows at the end.
    pub fn take<T: Pod>(&mut self, table: &mut Table<T>, rows: usize) -> Range<u32> {
        if rows == 0 {
            return 0..0;
        }
        let rows = rows as u32;
        let Some(&(length, start)) = self.by_length.range((rows, 0)..).next() else {
            let start = table.len() as u32;
            table.resize(start + rows);
            return start..start + rows;
        };
        self.remove(start, length);
        if length > rows {
            self.add(start + rows, length - rows);
        }
        start..start + rows
    }

    pub fn give_back<T: Pod>(&mut self, table: &mut Table<T>, mut rows: Range<u32>) {
        if rows.is_empty() {
            return;
        }
        if let Some((&start, &length)) = self.by_start.range(..rows.start).next_back()
            && start + length == rows.start
        {
            self.remove(start, length);
            rows.start = start;
        }
        if let Some(&length) = self.by_start.get(&rows.end) {
            self.remove(rows.end, length);
            rows.end += length;
        }
        match rows.end as usize == table.len() {
            true => table.resize(rows.start),
            false => self.add(rows.start, rows.end - rows.start),
        }
    }

    fn add(&mut self, start: u32, length: u32) {
        self.by_start.insert(start, length);
        self.by_length.insert((length, start));
    }

    fn remove(&mut self, start: u32, length: u32) {
        self.by_start.remove(&start);
        self.by_length.remove(&(length, start));
    }
}
