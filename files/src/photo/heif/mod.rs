//! HEIF and AVIF files (ISO 23008-12), in which pictures, Exif and XMP are all *items*.

mod locations;

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Context, Result, ensure};

use self::locations::{IN_FILE, IN_IDAT, Location, Locations};
use super::Blocks;
use crate::container::boxes::{self, Atom};
use crate::container::source::{CUT_SHORT, Fields, LARGEST_BLOCK, Source, Splice, big_endian, moved};

const XMP_TYPE: &[u8] = b"application/rdf+xml";
const DAMAGED: &str = "its table of items is missing or damaged; copy it from the card again";

struct Items<'a> {
    source: &'a Source,
    top: Vec<Atom>,
    meta: Atom,
    tables: Vec<Atom>,
    locations: Locations,
    primary: u64,
    highest: u64,
    exif: Option<u64>,
    xmp: Option<u64>,
}

/// A box that opens with a version, and the width of the ids or counts in it.
fn id_width(source: &Source, atom: &Atom) -> Result<usize> {
    Ok(if source.array::<1>(atom.data.start)? == [0] { 2 } else { 4 })
}

fn number(source: &Source, at: u64, width: usize) -> Result<u64> {
    Fields(&source.bytes(at..at + width as u64)?).number(width)
}

impl<'a> Items<'a> {
    fn read(source: &'a Source) -> Result<Self> {
        let top = boxes::within(source, 0..source.len);
        let meta = boxes::find(&top, b"meta").context(DAMAGED)?;
        let tables = boxes::within(source, meta.data.start + 4..meta.data.end);
        let table = |kind| boxes::find(&tables, kind).context(DAMAGED);
        let locations = Locations::parse(&source.bytes(table(b"iloc")?.data)?)?;
        let pitm = table(b"pitm")?;
        let primary = number(source, pitm.data.start + 4, id_width(source, &pitm)?)?;

        // A gain map or a depth map has XMP of its own, which is not the photo's.
        let mut about_others = HashSet::new();
        if let Ok(iref) = table(b"iref") {
            let width = id_width(source, &iref)?;
            for link in
                boxes::within(source, iref.data.start + 4..iref.data.end).iter().filter(|link| &link.kind == b"cdsc")
            {
                let data = source.bytes(link.data.clone())?;
                let mut fields = Fields(&data);
                let (from, count) = (fields.number(width)?, fields.number(2)?);
                if !(0..count).any(|_| fields.number(width).is_ok_and(|to| to == primary)) {
                    about_others.insert(from);
                }
            }
        }
        let iinf = table(b"iinf")?;
        let located = locations.items.iter().map(|location| location.item);
        let (mut highest, mut exif, mut xmp) =
            (located.chain(about_others.iter().copied()).fold(primary, u64::max), None, None);
        for entry in boxes::within(source, iinf.data.start + 4 + id_width(source, &iinf)? as u64..iinf.data.end) {
            let data = source.bytes(entry.data)?;
            let mut fields = Fields(&data);
            let width = if fields.number(4)? >> 24 < 3 { 2 } else { 4 };
            let (item, _protection, kind, _name) =
                (fields.number(width)?, fields.take(2)?, fields.take(4)?, fields.until_zero());
            highest = highest.max(item);
            match kind {
                _ if about_others.contains(&item) => {}
                b"Exif" => exif = exif.or(Some(item)),
                b"mime" if fields.until_zero() == XMP_TYPE => xmp = xmp.or(Some(item)),
                _ => {}
            }
        }
        // Groups of items take their ids from the same range.
        for group in table(b"grpl").map(|grpl| boxes::within(source, grpl.data)).unwrap_or_default() {
            highest = highest.max(number(source, group.data.start + 4, 4)?);
        }
        Ok(Self { source, top, meta, tables, locations, primary, highest, exif, xmp })
    }

    /// Where an item's data lies in the file.
    fn extents(&self, item: Option<u64>) -> Vec<Range<u64>> {
        let Some(location) = self.locations.items.iter().find(|location| Some(location.item) == item) else {
            return Vec::new();
        };
        let idat = boxes::find(&self.tables, b"idat").filter(|_| location.method == IN_IDAT);
        let base = idat.map_or(0, |idat| idat.data.start);
        location
            .extents
            .iter()
            .map(|extent| base.saturating_add(extent.start)..base.saturating_add(extent.end))
            .collect()
    }

    /// Lists a new XMP item that describes the primary picture.
    fn declare(&self, item: u64) -> Result<Vec<Splice>> {
        let append = |atom: &Atom, bytes: Vec<u8>| {
            anyhow::Ok([atom.grow(bytes.len() as i64)?, Splice::new(atom.data.end..atom.data.end, bytes)])
        };
        let iinf = boxes::find(&self.tables, b"iinf").context(DAMAGED)?;
        let (count_at, count_width) = (iinf.data.start + 4, id_width(self.source, &iinf)?);
        let count = big_endian(number(self.source, count_at, count_width)? + 1, count_width)?;
        let entry = [&[2, 0, 0, 0], &big_endian(item, 2)?[..], b"\0\0mime\0", XMP_TYPE, b"\0"].concat();
        ensure!(boxes::fill(self.source, count_at + count_width as u64..iinf.data.end), DAMAGED);
        let mut splices = vec![Splice::patch(count_at, count)];
        splices.extend(append(&iinf, boxes::encode(b"infe", &entry)?)?);

        let link = |width| {
            boxes::encode(b"cdsc", &[big_endian(item, width)?, vec![0, 1], big_endian(self.primary, width)?].concat())
        };
        match boxes::find(&self.tables, b"iref") {
            Some(iref) => {
                ensure!(boxes::fill(self.source, iref.data.start + 4..iref.data.end), DAMAGED);
                splices.extend(append(&iref, link(id_width(self.source, &iref)?)?)?);
            }
            None => {
                let iref = boxes::encode(b"iref", &[vec![0; 4], link(2)?].concat())?;
                splices.push(Splice::new(iinf.data.end..iinf.data.end, iref));
            }
        }
        Ok(splices)
    }
}

pub fn read(source: &Source) -> Result<Blocks> {
    let items = Items::read(source)?;
    let in_file = items.locations.items.iter().filter(|location| location.method == IN_FILE);
    ensure!(in_file.clone().flat_map(|location| &location.extents).all(|extent| extent.end <= source.len), CUT_SHORT);
    let pictures =
        in_file.filter(|location| Some(location.item) != items.xmp).flat_map(|location| location.extents.clone());
    // Exif opens with the distance to its TIFF header.
    let exif =
        items.extents(items.exif).first().and_then(|data| Some(data.start + 4 + number(source, data.start, 4).ok()?));
    let extents = items.extents(items.xmp);
    let size = extents.iter().fold(0, |size: u64, extent| size.saturating_add(extent.end - extent.start));
    ensure!(size <= LARGEST_BLOCK, DAMAGED);
    let xmp: Result<Vec<_>> = extents.into_iter().map(|extent| source.bytes(extent)).collect();
    Ok(Blocks {
        exif_offsets: exif.into_iter().collect(),
        xmp: Some(xmp?.concat()).filter(|xmp| !xmp.is_empty()),
        picture: pictures.max_by_key(|extent| extent.end - extent.start).unwrap_or_default(),
        ..Blocks::default()
    })
}

/// The XMP takes the old one's place, or else opens the media data. All that follows it moves, so
/// the table of locations is written anew.
pub fn splices(source: &Source, xmp: &[u8]) -> Result<Vec<Splice>> {
    let mut items = Items::read(source)?;
    let is_still = boxes::find(&items.top, b"moov").is_none();
    ensure!(items.locations.plain && is_still, "saytag cannot write into a HEIF sequence; leave out --embed");
    ensure!(boxes::fill(source, items.meta.data.start + 4..items.meta.data.end), DAMAGED);
    let media = || items.top.iter().filter(|atom| &atom.kind == b"mdat");
    let old = match &items.extents(items.xmp)[..] {
        [old] => media()
            .find(|mdat| mdat.data.start <= old.start && old.end <= mdat.data.end)
            .map(|mdat| (mdat, old.clone())),
        _ => None,
    };
    // An old packet that is not replaced in place would keep removed keywords in the file.
    let abandoned = if old.is_some() { Vec::new() } else { items.extents(items.xmp) };
    let (mdat, place) =
        old.or_else(|| media().next().map(|mdat| (mdat, mdat.data.start..mdat.data.start))).context(DAMAGED)?;
    let data = Splice::new(place.clone(), xmp);
    let grown_media = mdat.grow(data.growth())?;

    let item = items.xmp.unwrap_or(items.highest + 1);
    let mut splices = if items.xmp.is_none() { items.declare(item)? } else { Vec::new() };
    items.locations.items.retain(|location| location.item != item);
    let place_of_item = items.locations.items.partition_point(|location| location.item < item);
    items.locations.items.insert(place_of_item, Location { item, method: IN_FILE, extents: vec![place.clone()] });
    let iloc = boxes::find(&items.tables, b"iloc").context(DAMAGED)?;
    let table = splices.len();
    splices.push(Splice::new(iloc.start..iloc.data.end, items.locations.encode()?));
    splices.push(items.meta.grow(splices.iter().map(Splice::growth).sum())?);

    let xmp_start = moved(place.start, &splices);
    splices.extend([grown_media, data]);
    for location in items.locations.items.iter_mut().filter(|location| location.method == IN_FILE) {
        for extent in &mut location.extents {
            let (start, length) = match location.item == item {
                true => (xmp_start, xmp.len() as u64),
                false => (moved(extent.start, &splices), extent.end - extent.start),
            };
            *extent = start..start + length;
        }
    }
    splices[table].bytes = items.locations.encode()?;
    for extent in abandoned {
        splices.push(Splice::patch(extent.start, vec![b' '; source.bytes(extent)?.len()]));
    }
    Ok(splices)
}
