//! Asks the cloud for a second look at an answer, without depending on it.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use saytag_common::personal::Personal;
use saytag_common::question::{MOST_LISTS, Question};
use saytag_common::{Candidate, Slot, Tag};
use saytag_net::client;
use saytag_proto::v1::{ChooseRequest, RescoreRequest, RescoreResponse};
use tokio::task::JoinHandle;

use super::Cloud;
use crate::store::{Answer, ScoredBy};

const PATIENCE: Duration = Duration::from_millis(300);
/// With a picture. A server may have to download its model first.
const LONG_PATIENCE: Duration = Duration::from_secs(120);

fn request<'a>(lists: impl Iterator<Item = &'a [Candidate]> + Clone, personal: &Personal) -> RescoreRequest {
    let profile = personal.excerpt(lists.clone().flatten().map(|each| &each.tag));
    RescoreRequest { lists: lists.map(Into::into).collect(), profile: Some(profile.into()), ..Default::default() }
}

impl Cloud {
    /// By maximum entropy.
    pub fn choose(&self, question: Question, personal: &Personal) -> anyhow::Result<Vec<Option<Tag>>> {
        let ask = async || match &question {
            Question::Scored(lists) => {
                Ok(self.tags().rescore(request(lists.iter().map(Vec::as_slice), personal)).await?.into_inner().slots)
            }
            Question::Plain(lists) => {
                let request =
                    ChooseRequest { lists: lists.iter().map(|list| list[..].into()).collect(), ..Default::default() };
                Ok(self.tags().choose(request).await?.into_inner().slots)
            }
        };
        let slots = crate::runtime().block_on(self.call(ask)).map_err(|status| self.error(status))?;
        Ok(slots.into_iter().map(|slot| slot.tag.map(|tag| personal.spell(&Tag::new(tag)))).collect())
    }
}

impl Answer {
    /// Whether the cloud could have anything to say.
    pub fn awaits_rescoring(&self) -> bool {
        self.scored_by == ScoredBy::Edge && (1..=MOST_LISTS).contains(&self.slots.len())
    }

    /// The lists, and what the profile knows of their words. The transcript stays here.
    pub(super) fn question(&self, personal: &Personal, photo: Option<&Path>) -> RescoreRequest {
        let picture = photo.and_then(|photo| crate::hazard::preview(photo, super::PICTURE_SIDE)).unwrap_or_default();
        let moment = self.hints.0.iter().map(|(key, hint)| (key.clone(), hint.moment)).collect();
        RescoreRequest {
            id: self.revision(),
            moment,
            picture,
            ..request(self.slots.iter().map(|slot| &slot.candidates[..]), personal)
        }
    }

    /// `None` if the response is for another revision, or names a tag that was no candidate.
    pub(super) fn rescored(&self, response: RescoreResponse, personal: &Personal) -> Option<Self> {
        let slot = |(old, new): (&Slot, saytag_proto::v1::Slot)| {
            let tag = match new.tag.map(Tag::new) {
                Some(tag) => Some(personal.spell(&old.candidates.iter().find(|each| each.tag == tag)?.tag)),
                None => None,
            };
            Some(Slot { tag, confidence: new.confidence.filter(|value| (0.0..=1.0).contains(value))?, ..old.clone() })
        };
        let fits = response.id == self.revision() && response.slots.len() == self.slots.len();
        let slots = self.slots.iter().zip(response.slots).map(slot).collect::<Option<_>>().filter(|_| fits)?;
        let mut hints = self.hints.clone();
        response.likeness.into_iter().for_each(|(tag, likeness)| hints.entry(&Tag::new(tag)).picture = likeness);
        Some(Self { slots, scored_by: ScoredBy::Cloud, hints, ..self.clone() })
    }
}

/// Rescoring while memos are being heard. After one miss it asks no more.
pub struct Rescorer {
    cloud: Cloud,
    miss: Arc<OnceLock<String>>,
}

pub struct Pending(JoinHandle<Option<RescoreResponse>>);

impl Rescorer {
    pub fn new(cloud: Cloud) -> Self {
        Self { cloud, miss: Arc::default() }
    }

    /// Connects in the background, so that the first memo's time is not spent on handshakes.
    pub fn warm_up(&self) {
        let cloud = self.cloud.clone();
        crate::runtime().spawn(async move { cloud.whoami().await.ok() });
    }

    pub fn ask(&self, answer: &Answer, personal: &Personal, photo: Option<&Path>) -> Option<Pending> {
        if !answer.awaits_rescoring() || self.miss().is_some() {
            return None;
        }
        let (mut tags, miss, question) = (self.cloud.tags(), self.miss.clone(), answer.question(personal, photo));
        let patience = if question.picture.is_empty() { PATIENCE } else { LONG_PATIENCE };
        Some(Pending(crate::runtime().spawn(async move {
            let why = match tokio::time::timeout(patience, tags.rescore(question)).await {
                Ok(Ok(response)) => return Some(response.into_inner()),
                Ok(Err(status)) => client::explain(&status),
                Err(_) => format!("no answer within {} ms", patience.as_millis()),
            };
            miss.get_or_init(|| why);
            None
        })))
    }

    /// Why the cloud is no longer asked.
    pub fn miss(&self) -> Option<&str> {
        self.miss.get().map(String::as_str)
    }
}

impl Pending {
    /// The cloud's answer, or else the edge's own.
    pub fn wait(self, answer: Answer, personal: &Personal) -> Answer {
        let response = crate::runtime().block_on(self.0).ok().flatten();
        response.and_then(|response| answer.rescored(response, personal)).unwrap_or(answer)
    }
}
