//! The shots around one in time make their tags likelier, as far as the shots so far bear that out.

use std::collections::VecDeque;

use crate::{Models, Slot, Tag};

/// In seconds. A shot that is further away is of another moment.
const REACH: f64 = 1800.0;
const MOST_SHOTS: usize = 40;
/// Each shot counts for so much of the one that is next nearer.
const FADING: f32 = 0.8;
/// At first so large a share of tags is taken to be repeats, as if from so many tags.
const USUAL_REPEATS: f32 = 0.1;
const IMAGINED_TAGS: f32 = 10.0;
/// The global model's tags for each photo, and the count of a tag that it lacks.
const TAGS_OF_A_PHOTO: f32 = 5.0;
const UNSEEN: f32 = 2.0;

#[derive(Clone)]
struct Shot {
    seconds: f64,
    /// With the confidence in each.
    tags: Vec<(Tag, f32)>,
    /// How many of them are better explained as repeats than by chance.
    repeats: f32,
}

/// A tag is either a repeat from a near shot or drawn from the global model. The share of repeats is
/// estimated along the way, so on a card of unrelated shots the moment soon counts for little.
#[derive(Clone, Default)]
pub struct Moment(VecDeque<Shot>);

impl Moment {
    /// The odds that `tag`, said at that time, is a repeat.
    pub fn odds(&self, tag: &Tag, seconds: f64, models: &Models) -> f32 {
        let distance = |shot: &Shot| (shot.seconds - seconds).abs();
        // A shot that is heard again is no evidence for itself.
        let mut near: Vec<&Shot> = self.0.iter().filter(|shot| (1e-3..REACH).contains(&distance(shot))).collect();
        near.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let (mut own, mut all) = (0.0, 1.0);
        for (shot, weight) in near.iter().zip(std::iter::successors(Some(1.0), |weight| Some(weight * FADING))) {
            own += weight * shot.tags.iter().find(|(each, _)| each == tag).map_or(0.0, |(_, confidence)| *confidence);
            all += weight * shot.tags.len() as f32;
        }
        let repeats = near.iter().map(|shot| shot.repeats).sum::<f32>() + USUAL_REPEATS * IMAGINED_TAGS;
        let share = repeats / (near.iter().map(|shot| shot.tags.len()).sum::<usize>() as f32 + IMAGINED_TAGS);
        let by_chance = (models.familiarity(tag.key()) + UNSEEN) / (TAGS_OF_A_PHOTO * models.photos().max(1000.0));
        share / (1.0 - share) * own / all / by_chance
    }

    pub fn note(&mut self, slots: &[Slot], seconds: f64, models: &Models) {
        let tags: Vec<_> = slots.iter().filter_map(|slot| Some((slot.tag.clone()?, slot.confidence))).collect();
        let repeats = tags.iter().map(|(tag, _)| self.odds(tag, seconds, models)).map(|odds| odds / (1.0 + odds)).sum();
        self.0.retain(|shot| shot.seconds != seconds);
        self.0.push_front(Shot { seconds, tags, repeats });
        self.0.truncate(MOST_SHOTS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The odds of the last shot's tag, `seconds` after a shot each minute.
    fn odds(tags: &[String], seconds: f64) -> f32 {
        let (mut moment, models) = (Moment::default(), Models::default());
        for (before, tag) in tags.iter().rev().enumerate().rev() {
            let slot = Slot { tag: Some(Tag::new(tag)), confidence: 1.0, candidates: Vec::new() };
            moment.note(&[slot], -60.0 * before as f64, &models);
        }
        moment.odds(&Tag::new(&tags[tags.len() - 1]), seconds, &models)
    }

    #[test]
    fn the_last_shot_counts_for_more_where_tags_have_been_repeated() {
        let (mut unrelated, mut related): (Vec<_>, Vec<_>) =
            (0..20).map(|at| (format!("t{at}"), format!("t{}", at / 4))).unzip();
        unrelated.push("heron".into());
        related.push("heron".into());
        assert!(odds(&related, 60.0) > 10.0 * odds(&unrelated, 60.0));
    }

    #[test]
    fn neither_a_distant_shot_nor_the_shot_itself_counts() {
        let tags = ["heron".to_owned()];
        assert!(odds(&tags, 60.0) > 1.0);
        assert_eq!([odds(&tags, 7200.0), odds(&tags, 0.0)], [0.0, 0.0]);
    }
}
