//! The keywords that people gave to the photos of a library.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use rayon::prelude::*;
use saytag_common::Tag;
use saytag_common::profile::{Event, Profile, ShotKey};

use crate::card::{Group, Listing, Shot};
use crate::catalog::Entry;
use crate::keywording::Keywording;
use crate::report::Failure;
use crate::settings::Settings;
use crate::stored_id;
use saytag_files::xmp::{Keywords, Role, Source, sidecar};

/// Returns the number of shots that had something to learn.
pub fn learn(
    paths: &[PathBuf],
    profile: &mut Profile,
    entries: &mut Vec<Entry>,
    fail: &mut impl FnMut(Failure),
) -> usize {
    let listing = Listing::of(paths);
    let groups: Vec<&Group> =
        listing.folders.values().flat_map(BTreeMap::values).filter(|group| group.wanted).collect();
    let read: Vec<_> = groups.into_par_iter().flat_map_iter(read).collect();
    listing.failures.iter().cloned().for_each(&mut *fail);

    // Copies of a shot are one shot, with the keywords of all of them.
    let mut shots: BTreeMap<ShotKey, Found> = BTreeMap::new();
    for (shot, found) in read.into_iter().filter_map(|outcome| outcome.map_err(&mut *fail).ok()) {
        let all = shots.entry(shot).or_default();
        all.peoples.extend(found.peoples);
        all.ours.extend(found.ours);
        all.person_names.extend(found.person_names);
        entries.extend(found.entry);
    }
    let clock = profile.next_clock();
    let mut spellings: HashMap<(&str, &[String]), usize> = HashMap::new();
    for (&shot, found) in &shots {
        let is_there = |tag: &Tag| found.ours.contains(tag) || found.peoples.iter().any(|(each, _)| each == tag);
        let gone: Vec<Tag> = profile.tags_of(shot).filter(|tag| !is_there(tag)).cloned().collect();
        gone.into_iter().for_each(|tag| profile.apply(clock, Event::Shot { shot, tag, present: false }));
        found.person_names.iter().for_each(|name| profile.mark_person(clock, name));
        for (tag, parents) in &found.peoples {
            profile.mark(clock, shot, [tag.clone()]);
            *spellings.entry((tag.spelling(), parents)).or_default() += 1;
        }
    }
    // The most frequent spelling of a tag is the user's, and a hierarchy beats none.
    let mut spellings: Vec<_> = spellings.into_iter().collect();
    spellings.sort_unstable_by_key(|&(spelling, count)| std::cmp::Reverse((!spelling.1.is_empty(), count, spelling)));
    let mut settled = std::collections::HashSet::new();
    for (tag, parents) in spellings.into_iter().map(|((tag, parents), _)| (Tag::new(tag), parents.to_vec())) {
        let flattens = parents.is_empty() && profile.spelling(tag.key()).is_some_and(|known| !known.parents.is_empty());
        let is_known = profile
            .spelling(tag.key())
            .is_some_and(|known| known.clock > 0 && known.tag.spelling() == tag.spelling() && known.parents == parents);
        if settled.insert(tag.clone()) && !flattens && !is_known {
            profile.apply(clock, Event::Spelling { tag, parents });
        }
    }
    shots.values().filter(|found| !found.peoples.is_empty()).count()
}

/// Keeps a shot whose id has changed from counting twice. One whose ledger records the earlier id still counts under that.
pub fn uncount_earlier_id(profile: &mut Profile, earlier_id: ShotKey, current_id: ShotKey) {
    if profile.tags_of(current_id).next().is_none() {
        return;
    }
    let clock = profile.next_clock();
    for tag in profile.tags_of(earlier_id).cloned().collect::<Vec<_>>() {
        profile.apply(clock, Event::Shot { shot: earlier_id, tag, present: false });
    }
}

#[derive(Default)]
struct Found {
    /// With their parents in the hierarchy.
    peoples: Vec<(Tag, Vec<String>)>,
    /// saytag's own guesses, which teach nothing.
    ours: Vec<Tag>,
    /// From `PersonInImage`.
    person_names: Vec<Tag>,
    entry: Option<Entry>,
}

fn read(group: &Group) -> Vec<Result<(ShotKey, Found), Failure>> {
    let settings = Settings::default();
    let (shots, failures) = Shot::all_of(group);
    let of_shot = |shot: &Shot| {
        let keywording = Keywording::read(shot, &settings);
        let recorded_id = keywording.recorded_id();
        let keywords = keywording.into_keywords()?;
        let Some(found) = sort_out(&keywords) else { return Ok(None) };
        let id = shot.id().map_err(|error| Failure::new(shot.path(), error))?;
        Ok(Some((recorded_id.unwrap_or(id).into(), Found { entry: Entry::new(shot, id, &keywords), ..found })))
    };
    // A sidecar whose photo is elsewhere is known by the shot in its ledger, or else by its name and its keywords.
    let of_sidecar = |path: &PathBuf| {
        let document = sidecar::read(path).map_err(|error| Failure::new(path, error))?;
        let keywords = Keywords::read(&[Source::new(Role::Sidecar, &document)]);
        let key = match document.ledger.and_then(|ledger| ledger.shot) {
            Some(identity) => identity.id.into(),
            None => stored_id::hash_orphan_sidecar(&group.name, &keywords.flat()).into(),
        };
        Ok(sort_out(&keywords).map(|found| (key, found)))
    };
    let orphans = group.sidecars.iter().filter(|_| group.photos.is_empty()).map(of_sidecar);
    shots
        .iter()
        .map(of_shot)
        .chain(orphans)
        .filter_map(Result::transpose)
        .chain(failures.into_iter().map(Err))
        .collect()
}

/// `None` if the files hold no keyword at all, as a bare copy of a tagged shot does.
fn sort_out(keywords: &Keywords) -> Option<Found> {
    let all_paths = keywords.paths();
    let all_flat = keywords.flat();
    let (notes, paths): (Vec<&Tag>, Vec<&Tag>) = all_paths.iter().partition(|path| path.is_housekeeping());
    let is_part_of =
        |paths: &[&Tag], tag: &Tag| paths.iter().any(|path| path.key().split('|').any(|part| part == tag.key()));
    let mut found = Found { ours: keywords.written(), person_names: keywords.people().to_vec(), ..Found::default() };
    // darktable also lists "darktable", "format" and "jpg" one by one.
    let flat =
        all_flat.iter().filter(|tag| !tag.is_housekeeping() && (!is_part_of(&notes, tag) || is_part_of(&paths, tag)));
    let mut parts: Vec<Vec<&str>> =
        paths.iter().copied().chain(flat).map(|path| path.spelling().split('|').collect()).collect();
    parts.sort_by_key(|parts| std::cmp::Reverse(parts.len()));
    for path in &parts {
        // A parent is a tag of the photo only if the flat list has it too.
        let is_tag = |&(at, part): &(usize, &&str)| at + 1 == path.len() || all_flat.contains(&Tag::new(*part));
        for (at, tag) in
            path.iter().enumerate().filter(is_tag).filter_map(|(at, part)| Some((at, Tag::typed(part).ok()?)))
        {
            if !found.ours.contains(&tag) && found.peoples.iter().all(|(other, _)| *other != tag) {
                found.peoples.push((tag, path[..at].iter().map(|&parent| parent.to_owned()).collect()));
            }
        }
    }
    (!parts.is_empty()).then_some(found)
}
