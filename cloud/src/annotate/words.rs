//! How well each word can be seen (Eq. 1 and 19), and how rare it is. `cloud/data/README.md` credits the table's sources.

use std::collections::HashMap;
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use saytag_common::inflection::singular;

/// No word is ruled out by its visibility alone.
const LEAST_VISIBILITY: f32 = 0.1;
/// What the table lacks is mostly a name.
const UNKNOWN: Word = Word { visibility: 0.5, idf: 8.0 };

#[derive(Debug, Clone, Copy)]
pub struct Word {
    pub visibility: f32,
    pub idf: f32,
}

static TABLE: LazyLock<HashMap<String, Word>> = LazyLock::new(|| {
    let text = std::io::read_to_string(GzDecoder::new(&include_bytes!("../../data/words.tsv.gz")[..]))
        .expect("the table is whole");
    let row = |line: &str| {
        let mut fields = line.split('\t');
        let (key, visibility, idf) =
            (fields.next()?, fields.next()?.parse::<f32>().ok()?, fields.next()?.parse::<f32>().ok()?);
        Some((key.to_owned(), Word { visibility: LEAST_VISIBILITY.max(visibility / 99.0), idf: idf.max(1.0) }))
    };
    text.lines().filter_map(row).collect()
});

pub fn get(key: &str) -> Word {
    TABLE.get(key).or_else(|| TABLE.get(&*singular(key))).copied().unwrap_or(UNKNOWN)
}

#[cfg(test)]
mod tests {
    #[test]
    fn things_are_more_visible_than_ideas() {
        for (thing, idea) in
            [("sunset", "policy"), ("pandas", "reasons"), ("halibut", "sanction"), ("terrarium", "mobility")]
        {
            assert!(super::get(thing).visibility > super::get(idea).visibility, "{thing} {idea}");
        }
    }
}
