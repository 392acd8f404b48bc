//! From what was heard to an answer. Shots come here in their order, since each is evidence for the next.

use saytag_common::choose::choose_with;
use saytag_common::hints::Hints;

use super::{Pipeline, Task};
use crate::cloud::Pending;
use crate::recognizer::Heard;
use crate::store::{Answer, ScoredBy};
use saytag_files::locked;

impl Pipeline<'_> {
    /// The edge's own answer, and the question to the cloud that is under way.
    pub(super) fn choose(&self, task: &Task, Heard { transcript, lists }: Heard) -> (Answer, Option<Pending>) {
        let (models, mut hints) = (&self.vocabulary.models, Hints::default());
        if let Some(taken) = task.taken() {
            let moment = locked(&self.moment);
            for tag in lists.iter().flatten().map(|each| &each.tag) {
                let odds = moment.odds(tag, taken, models);
                if odds > 0.0 {
                    hints.entry(tag).moment = odds.ln_1p();
                }
            }
        }
        let (model, slots) = (self.options.listeners(), choose_with(&lists, &hints, models, None));
        let answer = Answer { model, transcript, slots, scored_by: ScoredBy::Edge, hints };
        self.remember(task, &answer);
        let photo = task.photos().next().filter(|_| self.sends_preview(&answer));
        let asked = self.rescorer.as_ref().and_then(|rescorer| rescorer.ask(&answer, &models.personal, photo));
        (answer, asked)
    }

    pub(super) fn remember(&self, task: &Task, answer: &Answer) {
        if let Some(taken) = task.taken() {
            locked(&self.moment).note(&answer.slots, taken, &self.vocabulary.models);
        }
    }
}
