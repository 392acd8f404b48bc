//! Rules and sightings, to and from their messages.

use saytag_common::triage::{Doubt, Place, Position, Rule, Sighting};
use saytag_common::{Candidate, Tag};
use tonic::Status;

use crate::v1;

pub(crate) fn as_base64<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&base64::display::Base64Display::new(bytes, &base64::prelude::BASE64_STANDARD))
}

fn texts(tags: Vec<Tag>) -> Vec<String> {
    tags.into_iter().map(String::from).collect()
}

fn tags(texts: Vec<String>) -> Vec<Tag> {
    texts.into_iter().map(Tag::new).collect()
}

impl From<Position> for v1::Position {
    fn from(Position { latitude, longitude }: Position) -> Self {
        Self { latitude, longitude }
    }
}

fn position(message: v1::Position) -> Result<Position, Status> {
    Position::new(message.latitude, message.longitude)
        .ok_or_else(|| Status::invalid_argument("a latitude is from -90 to 90, and a longitude from -180 to 180"))
}

impl From<Rule> for v1::Rule {
    fn from(Rule { name, all, any, none, near }: Rule) -> Self {
        let (near, metres) = near.map(|place| (place.centre.into(), place.metres)).unzip();
        Self { name, all: texts(all), any: texts(any), none: texts(none), near, metres: metres.unwrap_or_default() }
    }
}

impl TryFrom<v1::Rule> for Rule {
    type Error = Status;

    fn try_from(v1::Rule { name, all, any, none, near, metres }: v1::Rule) -> Result<Self, Status> {
        let place = |centre| {
            Place::new(position(centre)?, metres)
                .ok_or_else(|| Status::invalid_argument("`near` needs `metres` above 0"))
        };
        let rule = Self { name, all: tags(all), any: tags(any), none: tags(none), near: near.map(place).transpose()? };
        rule.fault().map_or(Ok(rule), |fault| Err(Status::invalid_argument(fault)))
    }
}

/// Without a preview.
impl From<Sighting> for v1::Sighting {
    fn from(Sighting { id, photo, taken, position, tags, transcript, candidates, unread }: Sighting) -> Self {
        let (position, candidates) = (position.map(Into::into), v1::CandidateList::from(&candidates[..]).candidates);
        Self { id, photo, taken, position, tags: texts(tags), transcript, candidates, unread, preview: Vec::new() }
    }
}

impl TryFrom<v1::Sighting> for Sighting {
    type Error = Status;

    fn try_from(message: v1::Sighting) -> Result<Self, Status> {
        let v1::Sighting { id, photo, taken, transcript, unread, .. } = message;
        let candidates =
            message.candidates.iter().map(|each| Candidate::new(&each.tag, each.log_prob.unwrap_or(0.0))).collect();
        Ok(Self {
            id,
            photo,
            taken,
            position: message.position.map(position).transpose()?,
            tags: tags(message.tags),
            transcript,
            candidates,
            unread,
        })
    }
}

impl From<Doubt> for v1::Doubt {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::Word => Self::Word,
            Doubt::Unread => Self::Unread,
            Doubt::NoPosition => Self::NoPosition,
        }
    }
}
