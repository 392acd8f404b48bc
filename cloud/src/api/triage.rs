//! `saytag.v1.Triage`. The feed of a call is that of its token's team, and no message can name another.

use std::time::{Duration, Instant};

use async_stream::try_stream;
use prost::Message;
use saytag_common::triage::{Matcher, Rule, Sighting, Verdict};
use saytag_proto::v1::feed_item::Kind;
use saytag_proto::v1::triage_server::Triage;
use saytag_proto::v1::{self, FeedItem, Handled, Match, PostRequest, PostResponse, Rules, SubscribeRequest};
use tonic::{Request, Response, Status, async_trait};

use super::guard::Caller;
use super::{Answer, Answers, Api, Cloud, stopping, unavailable};
use crate::accounts;
use crate::store::{Feed, Post, User};
use crate::triage::{Entry, devices, now, rules};

const HEARTBEAT: Duration = Duration::from_secs(5);
const RECENT: u64 = 5000;
const MOST_SIGHTINGS: usize = 100;
const LARGEST_SIGHTING: usize = 200 << 10;
const LONGEST_NAME: usize = 100;
/// The rules that a device gets, so that its response stays small.
const RULES_BYTES: usize = 1 << 20;

fn check_name(what: &str, name: &str) -> Result<(), Status> {
    match (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(char::is_control) {
        true => Ok(()),
        false => Err(Status::invalid_argument(format!("give {what}, of 1 to {LONGEST_NAME} bytes of text"))),
    }
}

impl Cloud {
    async fn append(&self, user: &User, items: Vec<(String, Kind)>) -> Result<(), Status> {
        let post = |(key, kind)| {
            let content = FeedItem { kind: Some(kind), ..Default::default() }.encode_to_vec();
            Post { key, author: user.id.clone(), received: now(), content }
        };
        self.store.post(user.circle(), items.into_iter().map(post).collect()).await.map_err(unavailable)?;
        self.feeds.wake(Some(&user.circle()));
        Ok(())
    }

    async fn saved_rules(&self, user: &User) -> Answer<Rules> {
        let saved = rules::saved(&*self.store, &user.circle()).await.map_err(unavailable)?;
        Ok(Response::new(Rules { rules: saved.into_iter().map(Into::into).collect() }))
    }
}

/// The number of the last entry that a cursor has seen.
fn start(cursor: &str, feed: &Feed) -> Result<u64, Status> {
    match (cursor, cursor.split_once('-').and_then(|(epoch, number)| Some((epoch, number.parse().ok()?)))) {
        ("", _) => Ok(feed.last),
        ("start", _) => Ok(feed.expired),
        ("recent", _) => Ok(feed.last.saturating_sub(RECENT).max(feed.expired)),
        (_, Some((epoch, number))) => check_cursor(epoch, number, feed).map(|()| number),
        _ => Err(Status::invalid_argument("the cursor is none that the feed gave; leave it empty, or give `start`")),
    }
}

fn check_cursor(epoch: &str, number: u64, feed: &Feed) -> Result<(), Status> {
    let cause = match () {
        _ if epoch != feed.epoch || number > feed.last => {
            "the cursor is of another team's feed, or from before the server was restored"
        }
        _ if number < feed.expired => "shots after the cursor have expired",
        _ => return Ok(()),
    };
    Err(Status::out_of_range(format!("{cause}; subscribe from `start` for all that are kept")))
}

/// What a subscriber gets of an entry, if anything.
fn item(entry: &Entry, matchers: &[Matcher], previews: bool) -> Option<Kind> {
    let Some(Kind::Match(found)) = &entry.kind else { return entry.kind.clone() };
    let verdicts: Vec<(&Rule, Verdict)> =
        matchers.iter().filter_map(|each| Some((&each.rule, each.judge(&entry.evidence)?))).collect();
    let doubts = verdicts.iter().map(|(_, verdict)| &verdict.doubts).min_by_key(|doubts| doubts.len())?;
    let mut found = Match {
        rules: verdicts.iter().map(|(rule, _)| rule.name.clone()).filter(|name| !name.is_empty()).collect(),
        words: verdicts.iter().flat_map(|(_, verdict)| &verdict.words).map(ToString::to_string).collect(),
        doubts: doubts.iter().map(|&doubt| v1::Doubt::from(doubt).into()).collect(),
        ..found.clone()
    };
    found.words.sort();
    found.words.dedup();
    found.sighting.iter_mut().filter(|_| !previews).for_each(|sighting| sighting.preview.clear());
    Some(Kind::Match(found))
}

#[async_trait]
impl Triage for Api {
    type SubscribeStream = Answers<FeedItem>;

    async fn post(&self, request: Request<PostRequest>) -> Answer<PostResponse> {
        let (user, PostRequest { device, backlog, sightings }) = (Caller::of(&request).user, request.into_inner());
        check_name("the device a name", &device)?;
        if sightings.len() > MOST_SIGHTINGS || sightings.iter().any(|each| each.encoded_len() > LARGEST_SIGHTING) {
            return Err(Status::resource_exhausted(
                "a post has at most 100 sightings of 200 KiB; send fewer, or smaller previews",
            ));
        }
        let item = |sighting: v1::Sighting| {
            check_name("each sighting an id", &Sighting::try_from(sighting.clone())?.id)?;
            let (key, user, device) = (format!("shot {}", sighting.id), user.name.clone(), device.clone());
            Ok((
                key,
                Kind::Match(Match { sighting: Some(sighting), user, device, received: now(), ..Default::default() }),
            ))
        };
        if !sightings.is_empty() {
            self.append(&user, sightings.into_iter().map(item).collect::<Result<_, Status>>()?).await?;
        }
        devices::note(&*self.store, &user, &device, backlog).await.map_err(unavailable)?;
        let (watched, mut bytes) = (rules::watched(&*self.store, &user.circle()).await.map_err(unavailable)?, 0);
        let fits = |rule: &v1::Rule| {
            bytes += rule.encoded_len();
            bytes <= RULES_BYTES
        };
        Ok(Response::new(PostResponse { rules: watched.into_iter().map(Into::into).take_while(fits).collect() }))
    }

    async fn subscribe(&self, request: Request<SubscribeRequest>) -> Answer<Answers<FeedItem>> {
        let (cloud, caller, request) = (self.0.clone(), Caller::of(&request), request.into_inner());
        if request.rules.len() > rules::MOST_SAVED {
            return Err(Status::resource_exhausted("a subscription has at most 100 rules; make several"));
        }
        let (circle, wanted) =
            (caller.user.circle(), request.rules.into_iter().map(Rule::try_from).collect::<Result<Vec<_>, _>>()?);
        let matchers: Vec<Matcher> =
            wanted.iter().cloned().chain(wanted.is_empty().then(Rule::default)).map(Matcher::new).collect();
        let feed = self.store.feed(circle.clone()).await.map_err(unavailable)?;
        let mut after = start(&request.cursor, &feed)?;
        rules::note(&*self.store, &circle, wanted.clone()).await.map_err(unavailable)?;
        let mut reader = self.feeds.reader(self.store.clone(), circle.clone());
        let at = |epoch: &str, number, kind| FeedItem { cursor: format!("{epoch}-{number}"), kind };
        Ok(Response::new(Box::pin(try_stream! {
            yield at(&feed.epoch, after, None);
            let (mut is_caught_up, mut last_beat, mut noted) = (false, Instant::now(), Instant::now());
            loop {
                let (entries, latest) = reader.read(after, is_caught_up).await.map_err(unavailable)?;
                // The feed is read after the entries, so it may have expired some that did come.
                check_cursor(&feed.epoch, entries.iter().fold(after, |last, entry| last + u64::from(entry.number == last + 1)), &latest)?;
                if last_beat.elapsed() >= HEARTBEAT {
                    if cloud.guard.again(&caller).await?.user.circle() != circle {
                        Err(Status::permission_denied("you have left this team; subscribe again for your new one's feed"))?;
                    }
                    last_beat = Instant::now();
                    yield at(&feed.epoch, after, None);
                }
                for entry in &entries {
                    after = entry.number;
                    if let Some(kind) = item(entry, &matchers, request.previews) {
                        yield at(&feed.epoch, after, Some(kind));
                    }
                }
                if noted.elapsed() >= rules::RENEWAL {
                    noted = rules::note(&*cloud.store, &circle, wanted.clone()).await.map(|()| Instant::now()).map_err(unavailable)?;
                }
                is_caught_up = entries.is_empty() || after >= latest.last;
                if is_caught_up {
                    let wait = tokio::time::timeout(HEARTBEAT.saturating_sub(last_beat.elapsed()), reader.woken());
                    cloud.stop.run_until_cancelled(wait).await.ok_or_else(stopping)?.ok();
                }
            }
        })))
    }

    async fn mark_handled(&self, request: Request<Handled>) -> Answer<v1::MarkHandledResponse> {
        let (user, handled) = (Caller::of(&request).user, request.into_inner());
        check_name("the sighting's id", &handled.id)?;
        self.append(
            &user,
            vec![(saytag_net::random_hex(16), Kind::Handled(Handled { user: user.name.clone(), ..handled }))],
        )
        .await?;
        Ok(Response::new(v1::MarkHandledResponse {}))
    }

    async fn put_rule(&self, request: Request<v1::Rule>) -> Answer<Rules> {
        let (user, rule) = (Caller::of(&request).user, Rule::try_from(request.into_inner())?);
        let rule = Rule {
            name: accounts::name(&rule.name).map_err(|error| Status::invalid_argument(error.to_string()))?,
            ..rule
        };
        let saved = self.saved_rules(&user).await?.into_inner().rules;
        if saved.iter().filter(|other| other.name != rule.name).count() >= rules::MOST_SAVED {
            return Err(Status::resource_exhausted("a team has at most 100 saved rules; delete one"));
        }
        rules::save(&*self.store, &user.circle(), &rule).await.map_err(unavailable)?;
        self.saved_rules(&user).await
    }

    async fn delete_rule(&self, request: Request<v1::DeleteRuleRequest>) -> Answer<Rules> {
        let (user, name) = (Caller::of(&request).user, accounts::name(&request.get_ref().name).unwrap_or_default());
        if self.saved_rules(&user).await?.get_ref().rules.iter().all(|rule| rule.name != name) {
            return Err(Status::not_found("the team has no rule of that name; list its rules"));
        }
        rules::delete(&*self.store, &user.circle(), &name).await.map_err(unavailable)?;
        self.saved_rules(&user).await
    }

    async fn list_rules(&self, request: Request<v1::ListRulesRequest>) -> Answer<Rules> {
        self.saved_rules(&Caller::of(&request).user).await
    }

    async fn list_devices(&self, request: Request<v1::ListDevicesRequest>) -> Answer<v1::Devices> {
        Ok(Response::new(v1::Devices {
            devices: devices::of_team(&*self.store, &Caller::of(&request).user).await.map_err(unavailable)?,
        }))
    }
}
