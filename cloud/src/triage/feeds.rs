//! Follows the feeds in the store. Subscribers that have caught up share each read, and its decoding.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use dashmap::DashMap;
use prost::Message;
use saytag_common::triage::{Evidence, Sighting};
use saytag_proto::v1::FeedItem;
use saytag_proto::v1::feed_item::Kind;
use tokio::sync::{Mutex, watch};

use crate::store::{Feed, Store};

const PAGE: u32 = 100;
/// The tail is dropped soon, so that it cannot hand out what has expired or been deleted.
const TAIL_KEPT: Duration = Duration::from_secs(1);

pub struct Entry {
    pub number: u64,
    pub kind: Option<Kind>,
    pub evidence: Evidence,
}

/// A reader's next entries, and the feed as it was once they had been read.
type Page = (Vec<Arc<Entry>>, Feed);

#[derive(Default)]
struct Circle {
    /// Counts the signs that something was posted.
    wakes: watch::Sender<u64>,
    tail: Mutex<Option<Tail>>,
}

/// The entries after `after`. They are all that the store had before the wake `wakes`.
struct Tail {
    after: u64,
    entries: Vec<Arc<Entry>>,
    feed: Feed,
    wakes: u64,
    made: Instant,
}

#[derive(Default)]
pub struct Feeds(DashMap<String, Weak<Circle>>);

impl Feeds {
    /// With no circle, all are woken.
    pub fn wake(&self, circle: Option<&str>) {
        let wake = |circle: &Weak<Circle>| {
            circle.upgrade().map(|circle| circle.wakes.send_modify(|count| *count += 1)).is_some()
        };
        match circle {
            Some(circle) => self.0.get(circle).iter().for_each(|circle| _ = wake(circle)),
            None => self.0.retain(|_, circle| wake(circle)),
        }
    }

    pub fn reader(&self, store: Arc<dyn Store>, name: String) -> Reader {
        let mut known = self.0.entry(name.clone()).or_default();
        let circle = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&circle);
        Reader { store, name, wakes: circle.wakes.subscribe(), circle }
    }
}

pub struct Reader {
    store: Arc<dyn Store>,
    name: String,
    circle: Arc<Circle>,
    wakes: watch::Receiver<u64>,
}

impl Reader {
    /// Returns once something may have been posted since the last read.
    pub async fn woken(&mut self) {
        self.wakes.changed().await.ok();
    }

    /// Some of the entries after `after`, with none left out.
    pub async fn read(&mut self, after: u64, is_caught_up: bool) -> Result<Page> {
        let wakes = *self.wakes.borrow_and_update();
        if !is_caught_up {
            return self.fetch(after).await;
        }
        let mut shared = self.circle.tail.lock().await;
        let end = |tail: &Tail| tail.entries.last().map_or(tail.after, |last| last.number);
        let mut tail = match shared
            .take()
            .filter(|tail| tail.made.elapsed() < TAIL_KEPT && (tail.after..=end(tail)).contains(&after))
        {
            Some(tail) => tail,
            None => Tail { after, entries: Vec::new(), feed: Feed::default(), wakes: 0, made: Instant::now() },
        };
        if tail.wakes <= wakes {
            let latest = *self.wakes.borrow();
            let (entries, feed) = self.fetch(end(&tail)).await?;
            tail.wakes = if entries.len() < PAGE as usize { latest + 1 } else { 0 };
            tail.feed = feed;
            tail.entries.extend(entries);
        }
        let tail = shared.insert(tail);
        Ok((tail.entries[tail.entries.partition_point(|entry| entry.number <= after)..].to_vec(), tail.feed.clone()))
    }

    async fn fetch(&self, after: u64) -> Result<Page> {
        let mut entries = Vec::new();
        for (number, post) in self.store.posts(self.name.clone(), after, PAGE).await? {
            let kind = FeedItem::decode(&post.content[..])?.kind;
            let evidence = match &kind {
                Some(Kind::Match(found)) => {
                    Evidence::of(&Sighting::try_from(found.sighting.clone().unwrap_or_default())?)
                }
                _ => Evidence::default(),
            };
            entries.push(Arc::new(Entry { number, kind, evidence }));
        }
        Ok((entries, self.store.feed(self.name.clone()).await?))
    }
}
