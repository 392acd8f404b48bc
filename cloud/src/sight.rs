//! The picture as evidence: a word that SigLIP finds like it is likelier to have been said.

use anyhow::Result;
use saytag_common::choose::probabilities;
use saytag_common::hints::Hints;
use saytag_common::{Candidate, Models, Tag};

use crate::annotate::Seen;

/// A candidate that is less probable than this would not win with any picture, ...
const OUT_OF_REACH: f32 = 0.02;
/// ... and one that is more probable would not lose.
const SETTLED: f32 = 0.97;
/// A new word costs a quarter of a picture.
const MOST_WORDS: usize = 24;
/// The likeness at which a word is as likely to be the picture's as not, and the most that counts either way.
const INDIFFERENT: f32 = 0.7;
const MOST: f32 = 3.0;

/// The candidates whose fate a picture could change, the likeliest first.
pub fn contested<'a>(lists: &'a [Vec<Candidate>], hints: &Hints, models: &Models) -> Vec<&'a Tag> {
    let parts =
        lists.chunks(saytag_common::choose::SLOTS_AT_ONCE).flat_map(|part| probabilities(part, hints, models, None));
    let mut found: Vec<_> = lists.iter().zip(parts).flat_map(|(list, (_, odds))| list.iter().zip(odds)).collect();
    found.retain(|(_, odds)| (OUT_OF_REACH..SETTLED).contains(odds));
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found.into_iter().take(MOST_WORDS).map(|(each, _)| &each.tag).collect()
}

pub fn look(tags: &[&Tag], Seen { picture, gallery, embed }: Seen, hints: &mut Hints) -> Result<()> {
    let words = embed(&tags.iter().map(|tag| tag.key()).collect::<Vec<_>>())?;
    for (tag, likeness) in tags.iter().zip(gallery.likenesses(&picture, &words)) {
        hints.entry(tag).picture = (likeness - INDIFFERENT).clamp(-MOST, MOST);
    }
    Ok(())
}
