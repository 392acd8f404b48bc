//! The `iloc` box, which says where the data of each item lies.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::container::boxes;
use crate::container::source::{Fields, big_endian};

/// Construction methods: offsets count from the start of the file, or of the `idat` box.
pub const IN_FILE: u64 = 0;
pub const IN_IDAT: u64 = 1;
const MOST_EXTENTS: usize = 1 << 20;

#[derive(Clone)]
pub struct Location {
    pub item: u64,
    pub method: u64,
    pub extents: Vec<Range<u64>>,
}

pub struct Locations {
    version: u64,
    pub items: Vec<Location>,
    /// False if it uses other files or indexed extents, which [`Self::encode`] would lose.
    pub plain: bool,
}

fn id_width(version: u64) -> usize {
    if version < 2 { 2 } else { 4 }
}

impl Locations {
    pub fn parse(data: &[u8]) -> Result<Self> {
        let mut fields = Fields(data);
        let version = fields.number(4)? >> 24;
        let widths = fields.number(2)? as usize;
        let [offset_width, length_width, base_width, index_width] = [12, 8, 4, 0].map(|shift| widths >> shift & 15);
        let index_width = if version == 0 { 0 } else { index_width };
        let (mut items, mut plain, mut all_extents) = (Vec::new(), index_width == 0, 0);
        for _ in 0..fields.number(id_width(version))? {
            let item = fields.number(id_width(version))?;
            let method = if version == 0 { IN_FILE } else { fields.number(2)? & 15 };
            plain &= fields.number(2)? == 0;
            let base = fields.number(base_width)?;
            let mut extents = Vec::new();
            for _ in 0..fields.number(2)? {
                fields.take(index_width)?;
                let start = base.saturating_add(fields.number(offset_width)?);
                extents.push(start..start.saturating_add(fields.number(length_width)?));
            }
            all_extents += extents.len();
            ensure!(all_extents <= MOST_EXTENTS, "its table of items is damaged");
            items.push(Location { item, method, extents });
        }
        Ok(Self { version, items, plain })
    }

    /// The whole box. Its size does not depend on the offsets in it.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let id_width = id_width(self.version);
        let mut fields = vec![(self.version << 24, 4), (0x4400, 2), (self.items.len() as u64, id_width)];
        for Location { item, method, extents } in &self.items {
            fields.extend([
                (*item, id_width),
                (*method, if self.version == 0 { 0 } else { 2 }),
                (0, 2),
                (extents.len() as u64, 2),
            ]);
            fields.extend(extents.iter().flat_map(|extent| [(extent.start, 4), (extent.end - extent.start, 4)]));
        }
        let fields: Result<Vec<_>> = fields.into_iter().map(|(number, width)| big_endian(number, width)).collect();
        boxes::encode(b"iloc", &fields?.concat())
    }
}
