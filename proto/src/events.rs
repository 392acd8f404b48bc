//! Events and heads, to and from their messages.

use prost::Message;
use saytag_common::Tag;
use saytag_common::profile::{Entry, Event, Person, ShotKey};
use saytag_common::sync::{Block, Dated, DeviceId, Head};
use tonic::Status;

use crate::v1;
use crate::v1::event::{self, Kind};

const PAGE_BYTES: usize = 512 << 10;

/// Groups messages into pages that any client's default limit lets through.
pub fn pages<T: Message>(mut items: impl Iterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut page, mut bytes) = (Vec::new(), 0);
        while let Some(item) = (bytes < PAGE_BYTES).then(|| items.next()).flatten() {
            bytes += item.encoded_len() + 4;
            page.push(item);
        }
        (!page.is_empty()).then_some(page)
    })
}

impl From<Dated> for v1::Event {
    fn from((clock, event): Dated) -> Self {
        let kind = match event {
            Event::Shot { shot, tag, present } => {
                Kind::Shot(event::ShotTag { shot: shot.to_string(), tag: tag.into(), removed: !present })
            }
            Event::Spelling { tag, parents } => Kind::Spelling(event::Spelling { tag: tag.into(), parents }),
            Event::Entry { list, entry: Entry { tag, parents, aliases, person } } => Kind::Entry(event::Entry {
                list,
                tag: tag.into(),
                parents,
                aliases: aliases.into_iter().map(String::from).collect(),
                person: person.map(|Person { surname, team, number }| event::Person { surname, team, number }),
            }),
            Event::Switch { list, on } => Kind::ListOn(event::ListFlag { list, value: on }),
            Event::Share { list, shared } => Kind::ListShared(event::ListFlag { list, value: shared }),
            Event::Misheard { heard, tag } => Kind::Misheard(event::Misheard { heard: heard.into(), tag: tag.into() }),
            Event::ForgetTag { hash } => Kind::ForgetTag(hash),
            Event::ForgetList { hash } => Kind::ForgetList(hash),
            Event::ForgetAll => Kind::ForgetAll(true),
        };
        Self { clock, kind: Some(kind) }
    }
}

pub fn checked_events(events: Vec<v1::Event>) -> Result<Vec<Dated>, Status> {
    let check = |(at, message): (usize, v1::Event)| match message.kind.and_then(event_of) {
        Some(event) if event.is_well_formed() => Ok((message.clock, event)),
        Some(_) => Err(format!(
            "event {at} has an empty tag, a tombstone that is not 32 hex digits, or is larger than {} KiB; leave it out",
            Event::LARGEST >> 10
        )),
        None => Err(format!(
            "event {at} names no shot, or is of no kind that this version knows; mend it, or update saytag"
        )),
    };
    events.into_iter().enumerate().map(check).collect::<Result<_, _>>().map_err(Status::invalid_argument)
}

fn event_of(kind: Kind) -> Option<Event> {
    Some(match kind {
        Kind::Shot(event::ShotTag { shot, tag, removed }) => Event::Shot {
            shot: (!shot.is_empty()).then(|| ShotKey::named(&shot))?,
            tag: Tag::new(tag),
            present: !removed,
        },
        Kind::Spelling(event::Spelling { tag, parents }) => Event::Spelling { tag: Tag::new(tag), parents },
        Kind::Entry(event::Entry { list, tag, parents, aliases, person }) => {
            let person = person.map(|event::Person { surname, team, number }| Person { surname, team, number });
            let aliases = aliases.into_iter().map(Tag::new).collect();
            Event::Entry { list, entry: Entry { tag: Tag::new(tag), parents, aliases, person } }
        }
        Kind::ListOn(flag) => Event::Switch { list: flag.list, on: flag.value },
        Kind::ListShared(flag) => Event::Share { list: flag.list, shared: flag.value },
        Kind::Misheard(event::Misheard { heard, tag }) => {
            Event::Misheard { heard: Tag::new(heard), tag: Tag::new(tag) }
        }
        Kind::ForgetTag(hash) => Event::ForgetTag { hash },
        Kind::ForgetList(hash) => Event::ForgetList { hash },
        Kind::ForgetAll(sure) => sure.then_some(Event::ForgetAll)?,
    })
}

impl From<(DeviceId, Head)> for v1::Head {
    fn from((device, head): (DeviceId, Head)) -> Self {
        Self { device: device.0, length: head.length, hash: head.hash.into() }
    }
}

impl v1::Head {
    pub fn checked(head: Option<Self>) -> Result<(DeviceId, Head), Status> {
        let Self { device, length, hash } = head.unwrap_or_default();
        if !(1..=64).contains(&device.len())
            || !device.bytes().all(|c| c.is_ascii_alphanumeric() || b"._-".contains(&c))
        {
            return Err(Status::invalid_argument(
                "a head needs a device, named with 1 to 64 letters, digits, dots, dashes and underscores",
            ));
        }
        match hash.try_into() {
            _ if length == 0 => Ok((DeviceId(device), Head::default())),
            Ok(hash) if length < 1 << 62 => Ok((DeviceId(device), Head { length, hash })),
            _ => Err(Status::invalid_argument("a head's length and hash have to be as Push or Pull gave them")),
        }
    }
}

impl From<Block> for v1::Block {
    fn from(Block { device, head, events }: Block) -> Self {
        Self { head: Some((device, head).into()), events: events.into_iter().map(Into::into).collect() }
    }
}

impl TryFrom<v1::Block> for Block {
    type Error = Status;

    fn try_from(block: v1::Block) -> Result<Self, Status> {
        let (device, head) = v1::Head::checked(block.head)?;
        Ok(Self { device, head, events: checked_events(block.events)? })
    }
}
