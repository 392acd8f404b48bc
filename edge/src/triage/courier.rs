//! Takes the waiting shots to the feed, those that match a rule first, and brings back the rules.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use saytag_common::triage::{Evidence, Matcher, Position, Rule, Sighting};
use saytag_proto::v1::{self, PostRequest};

use crate::cloud::Cloud;
use crate::settings::Settings;
use crate::store::{Outgoing, Store, Write};

/// A match waits for no more than one such call.
const BATCH: usize = 8;
/// A first call takes up to four round trips, of which a satellite link needs 700 ms each.
const RULES_TIMEOUT: Duration = Duration::from_secs(4);
const PREVIEW_SIDE: u32 = 320;
const LONGEST_NAME: usize = 25;

pub struct Courier {
    device: String,
    /// For photos that have none of their own.
    position: Option<Position>,
    rules: Vec<Rule>,
    /// The waiting shots under these rules, the next one last: whether each can wait, since when it has, and its id.
    queue: Vec<(bool, SystemTime, String)>,
    /// The account, and the store's count of posts, when the queue was made.
    made_for: Option<(String, u64)>,
}

impl Courier {
    pub fn new(settings: &Settings) -> Self {
        let name = settings.device.clone().unwrap_or_else(|| gethostname::gethostname().display().to_string());
        let name: String = name.chars().filter(|c| !c.is_control()).take(LONGEST_NAME).collect();
        let device = if name.is_empty() { "device".into() } else { name };
        Self { device, position: settings.position, rules: Vec::new(), queue: Vec::new(), made_for: None }
    }

    /// One call. `untagged` shots are not in the outbox yet. Returns how many were sent, and how many still wait.
    pub fn send(&mut self, cloud: &Cloud, store: &Store, untagged: usize) -> Result<(usize, usize)> {
        let account = &cloud.account.id;
        self.refresh(store, account)?;
        // A match does not wait for the previews of those that can.
        let next = self.queue.iter().rev().take(BATCH);
        let batch: Vec<&String> =
            next.take_while(|each| Some(each.0) == self.queue.last().map(|first| first.0)).map(|(.., id)| id).collect();
        let (mut sightings, left) = (Vec::new(), self.queue.len() - batch.len());
        for id in &batch {
            sightings.extend(store.outgoing(account, id)?.map(|post| self.message(post)));
        }
        let sent = sightings.len();
        self.call(cloud, store, sightings, left + untagged, Duration::MAX)?;
        store.commit(batch.iter().map(|id| Write::Posted(account, id)))?;
        self.queue.truncate(left);
        Ok((sent, left))
    }

    /// Fails after [`RULES_TIMEOUT`], so that a dead link does not hold up a run.
    pub fn ask_for_rules(&self, cloud: &Cloud, store: &Store) -> Result<()> {
        self.call(cloud, store, Vec::new(), store.outgoing_ids(&cloud.account.id)?.len(), RULES_TIMEOUT)
    }

    fn call(
        &self,
        cloud: &Cloud,
        store: &Store,
        sightings: Vec<v1::Sighting>,
        backlog: usize,
        timeout: Duration,
    ) -> Result<()> {
        let request = PostRequest { device: self.device.clone(), backlog: backlog as u32, sightings };
        let response =
            crate::runtime().block_on(async { tokio::time::timeout(timeout, cloud.triage().post(request)).await });
        let response = response.map_err(|_| anyhow!("{}: no answer within {timeout:?}", cloud.account.url))?;
        let rules = response.map_err(|status| cloud.error(status))?.into_inner().rules;
        let rules: Vec<Rule> = rules.into_iter().filter_map(|rule| rule.try_into().ok()).collect();
        store.commit((rules != store.rules(&cloud.account.id)?).then_some(Write::Rules(&cloud.account.id, &rules)))
    }

    /// Reads and judges only the shots that are new, unless the rules are.
    fn refresh(&mut self, store: &Store, account: &str) -> Result<()> {
        let (rules, now) = (store.rules(account)?, Some((account.to_owned(), store.posts())));
        if rules != self.rules {
            (self.rules, self.queue) = (rules, Vec::new());
        } else if now == self.made_for {
            return Ok(());
        }
        self.made_for = None;
        let known: HashMap<_, _> = self.queue.drain(..).map(|(can_wait, made, id)| (id, (can_wait, made))).collect();
        let matchers: Vec<Matcher> = self.rules.iter().cloned().map(Matcher::new).collect();
        for id in store.outgoing_ids(account)? {
            let judged = |post: Outgoing| {
                let evidence = Evidence::of(&self.placed(post.sighting));
                (matchers.iter().all(|rule| rule.judge(&evidence).is_none()), post.made)
            };
            let place = match known.get(&id) {
                None => store.outgoing(account, &id)?.map(judged),
                known => known.copied(),
            };
            self.queue.extend(place.map(|(can_wait, made)| (can_wait, made, id)));
        }
        self.queue.sort_unstable_by(|a, b| b.cmp(a));
        self.made_for = now;
        Ok(())
    }

    fn placed(&self, sighting: Sighting) -> Sighting {
        Sighting { position: sighting.position.or(self.position), ..sighting }
    }

    /// A picture that is gone or cannot be decoded costs only the preview.
    fn message(&self, Outgoing { sighting, photo, .. }: Outgoing) -> v1::Sighting {
        let path = Path::new(&photo);
        // Another card may have put another photo there.
        let is_same = saytag_files::photo::Photo::open(path)
            .is_ok_and(|photo| photo.blocks.capture.time_text().unwrap_or_default() == sighting.taken);
        let preview = is_same.then(|| crate::hazard::preview(path, PREVIEW_SIDE)).flatten().unwrap_or_default();
        v1::Sighting { preview, ..self.placed(sighting).into() }
    }
}
