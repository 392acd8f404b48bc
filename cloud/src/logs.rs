//! Reads a user's logs of events, a page at a time.

use anyhow::Result;
use saytag_common::encoding;
use saytag_common::sync::{Dated, DeviceId, Heads};

use crate::store::{Store, StoredBlock, UserId};

const PAGE_BYTES: usize = 1 << 20;
pub const MOST_BLOCKS_IN_A_PAGE: u32 = 2000;

#[derive(Default)]
pub struct Page {
    pub blocks: Vec<StoredBlock>,
    /// The logs in which the store has no such head. Their blocks come from the start.
    pub lost: Vec<DeviceId>,
    pub more: bool,
}

/// The first blocks that follow `seen`.
pub async fn page(store: &dyn Store, user: &UserId, seen: &Heads, most: u32) -> Result<Page> {
    let heads = store.heads(user.clone()).await?;
    let is_begun = |device: &DeviceId| seen.get(device).is_some_and(|head| head.length > 0);
    let lost = seen.keys().filter(|device| is_begun(device) && !heads.contains_key(device));
    let (mut page, mut bytes) = (Page { lost: lost.cloned().collect(), ..Page::default() }, 0);
    for (device, head) in heads.into_iter().filter(|(device, head)| seen.get(device) != Some(head)) {
        let mut length = 0;
        if is_begun(&device) {
            let anchor = store.blocks(user.clone(), device.clone(), seen[&device].length, 1).await?;
            match anchor.first().is_some_and(|block| block.head == seen[&device]) {
                true => length = seen[&device].length,
                false => page.lost.push(device.clone()),
            }
        }
        for block in store.blocks(user.clone(), device, length + 1, most).await? {
            bytes += block.events.len();
            if !page.blocks.is_empty() && (bytes > PAGE_BYTES || page.blocks.len() == most as usize) {
                break;
            }
            length = block.head.length;
            page.blocks.push(block);
        }
        if length < head.length {
            return Ok(Page { more: true, ..page });
        }
    }
    Ok(page)
}

/// All blocks that follow `seen`, or `None` if the store has lost any of those heads.
pub async fn read_logs(store: &dyn Store, user: &UserId, mut seen: Heads) -> Result<Option<Vec<StoredBlock>>> {
    let mut all = Vec::new();
    loop {
        let Page { blocks, lost, more } = page(store, user, &seen, MOST_BLOCKS_IN_A_PAGE).await?;
        seen.extend(blocks.iter().map(|block| (block.device.clone(), block.head)));
        all.extend(blocks);
        if !more || !lost.is_empty() {
            all.sort_by(|a, b| a.device.cmp(&b.device));
            return Ok(lost.is_empty().then_some(all));
        }
    }
}

pub fn decode(block: &StoredBlock) -> Result<Vec<Dated>> {
    Ok(encoding::decode(&block.events)?)
}
