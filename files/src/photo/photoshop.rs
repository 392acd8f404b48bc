//! Photoshop's resource block, which carries IPTC in a JPEG, and its digest in JPEG and TIFF.

use anyhow::Result;
use md5::{Digest, Md5};

use crate::container::source::{Fields, big_endian};

const IPTC: u64 = 0x0404;
/// Tells Adobe's programs whether IPTC was changed by a program that knows no XMP.
const DIGEST: u64 = 0x0425;

struct Resource<'a> {
    id: u64,
    /// Signature, id and name.
    header: &'a [u8],
    data: &'a [u8],
}

fn resources(block: &[u8]) -> Result<Vec<Resource<'_>>> {
    let (mut fields, mut found) = (Fields(block), Vec::new());
    while fields.0.iter().any(|&byte| byte != 0) {
        let start = fields.0;
        fields.take(4)?;
        let id = fields.number(2)?;
        let name_length = fields.number(1)? as usize;
        fields.take(name_length | 1)?;
        let header = &start[..start.len() - fields.0.len()];
        let length = fields.number(4)? as usize;
        found.push(Resource { id, header, data: fields.take(length)? });
        fields.take(length % 2).ok();
    }
    Ok(found)
}

pub fn iptc(block: &[u8]) -> Option<Vec<u8>> {
    Some(resources(block).ok()?.iter().find(|resource| resource.id == IPTC)?.data.to_vec())
}

/// The block with new IPTC. `outside` is the old IPTC of a file that keeps it outside the block.
pub fn with_iptc(block: &[u8], outside: Option<Vec<u8>>, new: &[u8]) -> Result<Vec<u8>> {
    let mut resources = resources(block)?;
    let inside = iptc(block);
    if inside.is_none() && outside.is_none() {
        resources.push(Resource { id: IPTC, header: b"8BIM\x04\x04\0\0", data: new });
    }
    // A digest that was stale stays so: it says that IPTC holds a newer caption than XMP does.
    let was_fresh = |digest: &[u8]| inside.iter().chain(&outside).any(|old| Md5::digest(old)[..] == *digest);
    let digest = Md5::digest(new);
    let mut out = Vec::new();
    for resource in resources {
        let data = match resource.id {
            IPTC => new,
            DIGEST if was_fresh(resource.data) => &digest[..],
            _ => resource.data,
        };
        out.extend([resource.header, &big_endian(data.len() as u64, 4)?, data, &[0][..data.len() % 2]].concat());
    }
    Ok(out)
}
