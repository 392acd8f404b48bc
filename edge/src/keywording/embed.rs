//! Works out the metadata blocks by which a photo gets new keyword lists.

use anyhow::{Result, anyhow};
use saytag_files::photo::NewBlocks;
use saytag_files::xmp::{Inside, KeywordLists, Keywords};

/// `None` if the photo needs no write. `lists` gets the IPTC keywords that the photo will have.
///
/// Photos get published, so they carry no ledger and no transcript.
pub fn create_blocks(inside: &Inside, lists: &mut KeywordLists, keywords: &Keywords) -> Result<Option<NewBlocks>> {
    let describe_damage =
        |block, error: &anyhow::Error| anyhow!("its {block} cannot be rewritten ({error:#}); leave out --embed");
    if let Some(error) = &inside.xmp_error {
        return Err(describe_damage("XMP", error));
    }
    let document = &inside.document;
    let mut blocks = NewBlocks::default();
    // A PNG has no standard place for IPTC, so a block that it has only loses keywords.
    if inside.photo.takes_iptc() || lists.iptc != document.lists.iptc {
        let old_iptc = inside.iptc.as_ref().map_err(|error| describe_damage("IPTC", error))?;
        let mut iptc = old_iptc.clone();
        let mut removed = old_iptc.keywords();
        removed.retain(|tag| !lists.iptc.contains(tag));
        iptc.remove(&removed);
        if inside.photo.takes_iptc() {
            iptc.add(&lists.flat());
        }
        lists.iptc = iptc.keywords();
        if iptc != *old_iptc {
            blocks.iptc = Some(iptc.encode()?);
        }
        let has_format_1_ledger = document.ledger.is_some();
        if has_format_1_ledger {
            removed.extend(keywords.excluded());
        }
        blocks.removed_datasets = removed.iter().map(|tag| iptc.encode_keyword(tag)).collect::<Result<_>>()?;
    }
    if let Some(extension) = &inside.extension {
        let pruned = keywords.prune_lists(&extension.lists);
        if pruned != extension.lists {
            blocks.extended_xmp = Some(extension.encode(&extension.packet, &pruned, None)?);
        }
    }
    if lists.windows != document.lists.windows {
        blocks.windows_keywords = Some(lists.windows.clone());
    }
    let has_other_changes = blocks.iptc.is_some() || blocks.extended_xmp.is_some();
    if lists.is_identical(&document.lists) && !has_other_changes && document.ledger.is_none() {
        return Ok(None);
    }
    blocks.xmp = document.encode(&document.packet, lists, None)?;
    Ok(Some(blocks))
}
