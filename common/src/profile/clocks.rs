//! Repairs the order of events after a device's clock was ahead.
//!
//! A logical clock never goes back, so one timestamp in the future would make every later event of the device
//! beat whatever other devices do until then. Such timestamps are corrected before they are sent.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use super::{Clock, Event, Profile, tombstone};

/// A timestamp that is further ahead of the server's time is wrong.
pub const MAX_LEAD_MILLIS: Clock = 10_000;
/// A timestamp that is further ahead says nothing about when its event happened. Neither a wrong time zone nor a
/// large batch of events, which take one millisecond each, gets that far.
pub const UNRELIABLE_LEAD_MILLIS: Clock = 2 * 24 * 3600 * 1000;

/// The system's time, in milliseconds since 1970.
pub fn read_system_clock() -> Clock {
    UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as Clock)
}

impl Profile {
    /// Moves events from the future back, in their order.
    ///
    /// `true_time` is the best known time, and `device_time` what this device's clock shows at the same moment.
    /// Events before `server_horizon` may be on the server, and stay. The others happened after this device's last
    /// sync, which ended at `synced_horizon`.
    pub fn correct_future_clocks(
        &mut self,
        true_time: Clock,
        device_time: Clock,
        synced_horizon: Clock,
        server_horizon: Clock,
    ) {
        let limit = true_time.max(server_horizon).saturating_add(MAX_LEAD_MILLIS);
        if self.clock <= limit {
            return;
        }
        let mut previous = synced_horizon.max(Self::default().horizon());
        let mut forgets_by_clock = BTreeMap::<Clock, bool>::new();
        for (clock, event) in self.events() {
            if clock > limit {
                *forgets_by_clock.entry(clock).or_default() |= event.forgets();
            } else {
                previous = previous.max(clock);
            }
        }
        let device_lead = device_time.saturating_sub(true_time);
        let mut corrected_clocks = BTreeMap::new();
        for (clock, forgets) in forgets_by_clock {
            let estimate = match clock.saturating_sub(device_lead) {
                // The device's clock is still ahead, and by as much as it was.
                time if time <= limit => time.min(true_time),
                // The time is unknown. Forgetting takes the latest possible one, and all else the earliest.
                _ if forgets => true_time,
                _ => 0,
            };
            previous = estimate.max(previous.saturating_add(1));
            corrected_clocks.insert(clock, previous);
        }
        let mut corrected = Self { clock: previous, ..Self::default() };
        for (clock, event) in self.events() {
            corrected.apply(corrected_clocks.get(&clock).copied().unwrap_or(clock), event);
        }
        *self = corrected;
    }

    /// Makes forgetting win over concurrent events whose timestamps on the server are unreliable, as those of
    /// another program can be.
    ///
    /// This profile's events from `unsent_from` on are concurrent with those of `received`.
    pub fn repeat_outranked_forgets(&mut self, received: &Self, unsent_from: Clock, true_time: Clock) {
        let unreliable_from = true_time.saturating_add(UNRELIABLE_LEAD_MILLIS);
        let unsent: Vec<_> = self.events_from(unsent_from).collect();
        let known_forgets: Vec<_> = self.events().take_while(|(_, event)| event.forgets()).collect();
        let news: Vec<_> = received.events().filter(|dated| !known_forgets.contains(dated)).collect();

        let mut repeats = Vec::new();
        for (own_side, other_side) in [(&unsent, &news), (&news, &unsent)] {
            for (forget_clock, forget) in own_side.iter().filter(|(_, event)| event.forgets()) {
                let outranks = |(clock, event): &(Clock, Event)| {
                    *clock > unreliable_from.max(*forget_clock) && is_erased_by(event, forget)
                };
                if other_side.iter().any(outranks) {
                    repeats.push((*forget_clock, forget.clone()));
                    // What the same side learned again after forgetting has to stay.
                    let is_relearned = |(clock, event): &&(Clock, Event)| {
                        clock > forget_clock && (is_erased_by(event, forget) || *forget == Event::ForgetAll)
                    };
                    repeats.extend(own_side.iter().filter(is_relearned).cloned());
                }
            }
        }
        repeats.sort_by_key(|(clock, _)| *clock);
        let first_clock = self.horizon().max(received.horizon());
        for (rank, group) in (0..).zip(repeats.chunk_by(|a, b| a.0 == b.0)) {
            for (_, event) in group {
                self.apply(first_clock.saturating_add(rank), event.clone());
            }
        }
    }
}

/// Whether `forget` would erase `event` if it came later.
fn is_erased_by(event: &Event, forget: &Event) -> bool {
    let (tag, list) = super::get_subjects(event);
    match forget {
        Event::ForgetTag { hash } => tag.is_some_and(|tag| tombstone(tag.key()) == *hash),
        Event::ForgetList { hash } => list.is_some_and(|list| tombstone(list) == *hash),
        _ => !event.forgets(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Tag;
    use crate::profile::ShotKey;
    use crate::profile::tests::{event, outcome};

    const NOW: Clock = 1_800_000_000_000;
    const MINUTE: Clock = 60_000;
    const YEAR: Clock = 365 * 24 * 60 * MINUTE;

    fn tag_shot(shot: u32) -> Event {
        Event::Shot { shot: ShotKey([shot; 4]), tag: Tag::new("heron"), present: true }
    }

    fn forget_tag() -> Event {
        Event::ForgetTag { hash: tombstone("heron") }
    }

    fn list_tagged_shots(first: &Profile, second: &Profile) -> Vec<u32> {
        let merged = outcome(first.events().chain(second.events())).0;
        merged.shots.keys().map(|shot| shot.0[0]).collect()
    }

    #[test]
    fn device_that_is_still_ahead_gets_its_true_times() {
        let mut ahead = outcome([(NOW + YEAR - 3 * MINUTE, tag_shot(1)), (NOW + YEAR - MINUTE, tag_shot(2))]).0;
        ahead.correct_future_clocks(NOW, NOW + YEAR, NOW - 9 * MINUTE, NOW - MINUTE);
        let other = outcome([(NOW - 2 * MINUTE, forget_tag())]).0;
        assert_eq!(list_tagged_shots(&ahead, &other), [2]);
    }

    #[test]
    fn unknown_time_lets_forgetting_win_on_either_device() {
        for (own_event, other_event) in [(tag_shot(1), forget_tag()), (forget_tag(), tag_shot(1))] {
            let mut was_ahead = outcome([(NOW + YEAR, own_event)]).0;
            was_ahead.correct_future_clocks(NOW, NOW, NOW - 9 * MINUTE, NOW - MINUTE);
            assert_eq!(list_tagged_shots(&was_ahead, &outcome([(NOW - MINUTE, other_event)]).0), [0; 0]);
            assert!(list_tagged_shots(&was_ahead, &outcome([(NOW + MINUTE, tag_shot(2))]).0).contains(&2));
        }
    }

    #[test]
    fn forgetting_wins_over_a_concurrent_unreliable_event_and_keeps_what_was_relearned() {
        let forgetting = outcome([(NOW + YEAR + 1, forget_tag()), (NOW + YEAR + 2, tag_shot(2))]).0;
        let tagging = outcome([(NOW + YEAR + 50, tag_shot(1))]).0;
        for (local, received) in [(&forgetting, &tagging), (&tagging, &forgetting)] {
            let mut local = local.clone();
            local.repeat_outranked_forgets(received, NOW, NOW);
            assert_eq!(list_tagged_shots(&local, received), [2]);
        }
        let mut in_time = forgetting.clone();
        in_time.repeat_outranked_forgets(&tagging, NOW, NOW + YEAR);
        assert_eq!(list_tagged_shots(&in_time, &tagging), [1, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn correction_changes_only_clocks_and_leaves_none_in_the_future(
            events in prop::collection::vec((0..8u64, any::<bool>(), event()), 0..20),
            device_lead in prop::sample::select(vec![0, YEAR]),
        ) {
            let dated = events.into_iter().map(|(age, is_ahead, event)| {
                (NOW + YEAR * u64::from(is_ahead) - age * MINUTE, event)
            });
            let mut profile = outcome(dated).0;
            let list_events = |profile: &Profile| {
                let mut events: Vec<_> = profile.events().map(|(clock, event)| (clock, format!("{event:?}"))).collect();
                events.sort();
                events.into_iter().map(|(_, event)| event).collect::<Vec<_>>()
            };
            let expected = list_events(&profile);
            profile.correct_future_clocks(NOW, NOW + device_lead, 0, 0);
            prop_assert_eq!(list_events(&profile), expected);
            prop_assert!(profile.horizon() <= NOW + MAX_LEAD_MILLIS);
        }
    }
}
