//! How a device and a server exchange a profile, with no network in sight.
//!
//! Each device appends blocks of events to a log of its own, and a block's hash covers all before
//! it. A device keeps no log itself, only the *head* of each that it has merged: what it has yet to
//! send, and what a restored server has lost, it reads from its profile.

use std::collections::BTreeMap;
use std::iter::Peekable;

use serde::{Deserialize, Serialize};

use crate::encoding;
use crate::profile::{Clock, Event, MAX_LEAD_MILLIS, Profile};

pub const MOST_EVENTS_IN_A_BLOCK: usize = 5000;
/// A device ends a block once it is this large, so that it is far below any limit on messages.
const FULL_BLOCK: usize = 512 << 10;

pub type Dated = (Clock, Event);

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeviceId(pub String);

/// A place in a log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The number of events that were pushed up to here.
    pub length: u64,
    pub hash: [u8; 16],
}

impl Head {
    pub fn after(self, events: &[Dated]) -> Self {
        let mut next = Self { length: self.length + events.len() as u64, ..self };
        blake3::Hasher::new().update(&self.hash).update(&encode(events)).finalize_xof().fill(&mut next.hash);
        next
    }
}

pub fn encode(events: &[Dated]) -> Vec<u8> {
    encoding::encode(events)
}

pub type Heads = BTreeMap<DeviceId, Head>;

#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    pub device: DeviceId,
    /// The log's head after this block.
    pub head: Head,
    /// Without those that have been forgotten since.
    pub events: Vec<Dated>,
}

/// What a device remembers from one exchange to the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub device: DeviceId,
    pub heads: Heads,
    /// The profile's events from this clock on are still to be sent.
    pub unsent_from: Clock,
    /// The profile is from before the first login, and has not met the account's yet.
    pub is_newcomer: bool,
    /// The first clock after every event that has been sent or received.
    pub synced_horizon: Clock,
}

/// One exchange, on the device: first receive all that the server has, then send. If it breaks
/// off, nothing is kept, and the next one recognises the blocks that did arrive.
pub struct Exchange<'a> {
    profile: &'a Profile,
    progress: Progress,
    unsent: Peekable<Box<dyn Iterator<Item = Dated> + Send + 'a>>,
    /// An id that no device has, for a first exchange or a fork.
    spare: DeviceId,
    received: Profile,
}

impl<'a> Exchange<'a> {
    pub fn new(profile: &'a Profile, progress: Progress, spare: DeviceId) -> Self {
        let unsent = Self::unsent(profile, &progress);
        let mut exchange = Self { profile, progress, unsent, spare, received: Profile::default() };
        if exchange.progress.device.0.is_empty() {
            exchange.fork();
        }
        exchange
    }

    fn unsent(profile: &'a Profile, progress: &Progress) -> Peekable<Box<dyn Iterator<Item = Dated> + Send + 'a>> {
        let events = profile.events_from(progress.unsent_from).filter(|(_, event)| event.is_well_formed());
        (Box::new(events) as Box<dyn Iterator<Item = _> + Send>).peekable()
    }

    pub fn heads(&self) -> &Heads {
        &self.progress.heads
    }

    /// This device, and the head that its next block follows.
    pub fn own_head(&self) -> (DeviceId, Head) {
        (self.progress.device.clone(), self.progress.heads.get(&self.progress.device).copied().unwrap_or_default())
    }

    /// Another copy of this device has written to its log. It takes a new one, and sends again.
    pub fn fork(&mut self) {
        let next = DeviceId(blake3::hash(self.spare.0.as_bytes()).to_hex()[..32].to_owned());
        self.progress.device = std::mem::replace(&mut self.spare, next);
        self.unsent = Self::unsent(self.profile, &self.progress);
    }

    /// The server lacks what this device has seen of a log: it was restored from a backup.
    pub fn refill(&mut self, lost: &DeviceId) {
        self.progress.heads.remove(lost);
        self.progress.unsent_from = 0;
        self.fork();
    }

    /// Returns how many events came from elsewhere.
    pub fn receive(&mut self, Block { device, head, events }: Block) -> usize {
        let (own, before) = self.own_head();
        self.progress.heads.insert(device.clone(), head);
        if device == own {
            let size = head.length.saturating_sub(before.length) as usize;
            if before.after(&self.unsent.by_ref().take(size).collect::<Vec<_>>()) == head {
                return 0;
            }
            self.fork();
        }
        let count = events.len();
        events.into_iter().for_each(|(clock, event)| self.received.apply(clock, event));
        count
    }

    /// Whether [`Outcome::repair_clocks`] has to run before anything is sent.
    pub fn has_future_clocks(&mut self, server_time: Clock) -> bool {
        let horizon = self.profile.horizon().max(self.received.horizon());
        horizon > server_time.saturating_add(MAX_LEAD_MILLIS) && self.unsent.peek().is_some()
    }

    /// The events to send next. It is empty when all are sent.
    pub fn next_block(&mut self) -> Vec<Dated> {
        let (mut block, mut bytes) = (Vec::new(), 0);
        while let Some(dated) = self.unsent.next_if(|_| block.len() < MOST_EVENTS_IN_A_BLOCK && bytes < FULL_BLOCK) {
            bytes += dated.1.size();
            block.push(dated);
        }
        block
    }

    pub fn acknowledge(&mut self, head: Head) {
        self.progress.heads.insert(self.progress.device.clone(), head);
    }

    pub fn finish(self) -> Outcome {
        Outcome { progress: self.progress, received: self.received, horizon: self.profile.horizon() }
    }
}

pub struct Outcome {
    pub progress: Progress,
    received: Profile,
    horizon: Clock,
}

impl Outcome {
    /// Corrects the clocks of the unsent events, for an exchange that has received all and sent nothing.
    /// A new exchange has to follow.
    pub fn repair_clocks(&self, profile: &mut Profile, server_time: Clock, device_time: Clock) {
        let Progress { unsent_from, synced_horizon, .. } = self.progress;
        let server_horizon = synced_horizon.max(self.received.horizon());
        profile.correct_future_clocks(server_time, device_time, synced_horizon, server_horizon);
        // While the whole profile is to be sent, most of it is not concurrent with what was received.
        if unsent_from > 0 {
            profile.repeat_outranked_forgets(&self.received, unsent_from, server_time);
        }
    }

    /// Merges what came into the profile, which may have learned more in the meantime.
    pub fn merge_into(self, profile: &mut Profile) -> Progress {
        let has_learned = profile.horizon() != self.horizon;
        // The account's "forget everything" was not said of a newcomer, which learns its own again.
        let wiped = self.received.all_forgotten().filter(|_| self.progress.is_newcomer);
        let spared = wiped
            .iter()
            .flat_map(|&until| profile.events().filter(move |(clock, event)| *clock <= until && !event.forgets()));
        let spared: Vec<Dated> = spared.collect();
        self.received.events().for_each(|(clock, event)| profile.apply(clock, event));
        let (unsent_from, now) = (if has_learned { self.horizon } else { profile.horizon() }, profile.horizon());
        spared.into_iter().for_each(|(_, event)| profile.apply(now, event));
        let synced_horizon = self.progress.synced_horizon.max(self.horizon).max(self.received.horizon());
        Progress { unsent_from, is_newcomer: false, synced_horizon, ..self.progress }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::profile::tests::{event, outcome};

    #[derive(Debug, Clone)]
    enum Step {
        Learn(usize, Event),
        Sync(usize),
        /// The server has the blocks, but the device dies before it saves.
        Break(usize),
        Copy(usize, usize),
        BackUpServer,
        RestoreServer,
    }

    type Server = BTreeMap<DeviceId, Vec<Block>>;
    type Device = (Vec<Dated>, Progress);

    fn sync((events, progress): &Device, server: &mut Server, spare: usize) -> Device {
        let mut profile = outcome(events.clone()).0;
        let mut exchange = Exchange::new(&profile, progress.clone(), DeviceId(spare.to_string()));
        let place = |device: &DeviceId, head: &Head| server.get(device)?.iter().position(|block| block.head == *head);
        let lost = progress.heads.iter().filter(|(device, head)| place(device, head).is_none());
        lost.for_each(|(device, _)| exchange.refill(device));
        for (device, blocks) in server.iter() {
            let seen = progress.heads.get(device).and_then(|head| place(device, head)).map_or(0, |at| at + 1);
            blocks[seen..].iter().for_each(|block| _ = exchange.receive(block.clone()));
        }
        for events in [exchange.next_block()].into_iter().filter(|events| !events.is_empty()) {
            let (device, after) = exchange.own_head();
            let log = server.entry(device.clone()).or_default();
            assert_eq!(log.last().map(|block| block.head).unwrap_or_default(), after);
            exchange.acknowledge(after.after(&events));
            log.push(Block { device, head: after.after(&events), events });
        }
        let progress = exchange.finish().merge_into(&mut profile);
        (profile.events().collect(), progress)
    }

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            6 => (0..3usize, event()).prop_map(|(device, event)| Step::Learn(device, event)),
            4 => (0..3usize).prop_map(Step::Sync),
            2 => (0..3usize).prop_map(Step::Break),
            1 => (0..3usize, 0..3usize).prop_map(|(from, to)| Step::Copy(from, to)),
            1 => Just(Step::BackUpServer),
            1 => Just(Step::RestoreServer),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn devices_converge_on_all_that_any_holds_despite_kills_copies_and_restores(steps in vec(step(), 0..40)) {
            let (mut devices, mut server, mut backup): ([Device; 3], Server, Server) = Default::default();
            for (number, step) in steps.into_iter().enumerate() {
                match step {
                    Step::Learn(at, event) => {
                        let clock = outcome(devices[at].0.clone()).0.horizon().max(devices[at].1.unsent_from);
                        devices[at].0.push((clock, event));
                    }
                    Step::Sync(at) => devices[at] = sync(&devices[at], &mut server, number),
                    Step::Break(at) => drop(sync(&devices[at], &mut server, number)),
                    Step::Copy(from, to) => devices[to] = devices[from].clone(),
                    Step::BackUpServer => backup = server.clone(),
                    Step::RestoreServer => server = backup.clone(),
                }
            }
            let stored = |server: &Server| server.values().flatten().flat_map(|block| block.events.clone()).collect::<Vec<_>>();
            let all = outcome(devices.iter().flat_map(|device| device.0.clone()).chain(stored(&server))).1;
            for (number, at) in [0, 1, 2, 0, 1].into_iter().enumerate() {
                devices[at] = sync(&devices[at], &mut server, 100 + number);
            }
            prop_assert_eq!(&outcome(stored(&server)).1, &all);
            let settled = server.clone();
            for device in &devices {
                prop_assert_eq!(&outcome(sync(device, &mut server, 200).0).1, &all);
            }
            prop_assert_eq!(server, settled);
        }
    }
}
