//! A job whose memos can be opened, and whose shots and memos have their identities.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use saytag_common::Tag;
use saytag_files::no_panic;
use saytag_files::photo::Photo;

use crate::audio::Recording;
use crate::card::{Job, Shot, ShotId, Stamp, absolute};
use crate::hazard::{self, MOST_DEATHS};
use crate::report::Failure;
use crate::store::{Answer, Holder, MemoHash, Record, Store, Write, digest};

const SET_ASIDE: &str =
    "saytag died twice while it listened to this memo, and has set it aside; `saytag tag --redo` tries again";

pub struct Task {
    pub memos: Vec<(PathBuf, Stamp)>,
    /// Of the longest memo.
    pub seconds: f64,
    pub hash: MemoHash,
    pub shots: Vec<(Shot, ShotId)>,
    pub by_time: bool,
    /// The user gave the offset of the camera's clock.
    pub has_clock_offset: bool,
}

impl Task {
    /// Reports and leaves out what cannot be read. Needs no model, so a bad file is refused at once.
    pub fn prepare(job: Job, has_clock_offset: bool, fail: &mut impl FnMut(Failure)) -> Option<Self> {
        let (mut memos, mut failures, mut hasher) = (Vec::new(), Vec::new(), blake3::Hasher::new());
        let mut seconds = 0.0;
        for memo in job.memos {
            let mut check = || {
                let stamp = Stamp::of(&memo)?;
                ensure!(hazard::deaths(&memo) < MOST_DEATHS, SET_ASIDE);
                seconds = hazard::attempt(&memo, || no_panic(|| Recording::open(&memo)?.seconds()))?.max(seconds);
                hasher.update_reader(File::open(&memo)?)?;
                Ok(stamp)
            };
            match check() {
                Ok(stamp) => memos.push((memo, stamp)),
                Err(error) => failures.push(Failure::new(&memo, error)),
            }
        }
        if memos.is_empty() {
            let files = job.shots.iter().flat_map(|shot| &shot.files);
            files.flat_map(|file| failures.iter().map(|failure| failure.of(&file.path))).for_each(fail);
            return None;
        }
        failures.into_iter().for_each(&mut *fail);
        let mut shots = Vec::new();
        for shot in job.shots {
            match shot.id() {
                Ok(id) => shots.push((shot, id)),
                Err(error) => fail(Failure::new(shot.path(), error)),
            }
        }
        let hash = MemoHash::from(&hasher);
        (!shots.is_empty()).then_some(Self { memos, seconds, hash, shots, by_time: job.by_time, has_clock_offset })
    }

    pub fn photos(&self) -> impl Iterator<Item = &Path> {
        self.shots.iter().flat_map(|(shot, _)| &shot.files).map(|file| file.path.as_path())
    }

    /// When the first shot was taken, by its camera's clock.
    pub fn taken(&self) -> Option<f64> {
        Some(self.shots[0].0.capture.time?.duration_since(jiff::civil::DateTime::default()).as_secs_f64())
    }

    pub fn absolute_photos(&self) -> Vec<String> {
        self.photos().map(absolute).collect()
    }

    /// `None` if the photo cannot be read.
    pub fn holder(&self, shot: &Shot, id: ShotId, photo: &Path) -> Option<Holder> {
        let mut picture = blake3::Hasher::new();
        Photo::open(photo).ok()?.hash_picture(&mut picture).ok()?;
        Some(Holder {
            shot: id,
            memo: self.hash,
            taken: shot.capture.time_text(),
            picture: digest(picture.finalize().as_bytes()),
        })
    }

    /// The id that the shot had before its capture time was corrected, if it is still at the same path.
    pub fn find_former_id(&self, store: &Store, (shot, id): &(Shot, ShotId)) -> Result<Option<ShotId>> {
        let Some(former) = store.holder(shot.path())?.filter(|former| former.shot != *id) else { return Ok(None) };
        let has_same_image = self.holder(shot, *id, shot.path()).is_some_and(|holder| holder.picture == former.picture);
        Ok(has_same_image.then_some(former.shot))
    }

    /// What `model` heard in these memos on an earlier run, with a second opinion or without.
    pub fn recorded(&self, store: &Store, model: &str) -> Result<Option<Answer>> {
        let is_enough =
            |heard_by: &str| heard_by == model || heard_by.rsplit_once('+').is_some_and(|(first, _)| first == model);
        for (_, id) in &self.shots {
            if let Some(record) = store.record(*id, self.hash)?.filter(|record| is_enough(&record.answer.model)) {
                return Ok(Some(record.answer));
            }
        }
        Ok(None)
    }

    /// Stores the answer for a shot, if that is news, and returns all the shot's records. It replaces
    /// what earlier versions of these memos said, and stands beside what other memos did.
    pub fn record(
        &self,
        store: &Store,
        (shot, id): &(Shot, ShotId),
        answer: &Answer,
        also: Vec<Write>,
    ) -> Result<Vec<Record>> {
        let memos: Vec<String> = self.memos.iter().map(|(memo, _)| absolute(memo)).collect();
        let is_ours = |old: &String| memos.iter().any(|new| Path::new(new).file_name() == Path::new(old).file_name());
        let mut records = store.records(*id)?;
        let replaced: Vec<_> =
            records.extract_if(.., |(memo, old)| *memo == self.hash || old.memos.iter().all(is_ours)).collect();
        let mut withdrawn: Vec<Tag> = Vec::new();
        for tag in replaced.iter().flat_map(|(_, old)| old.withdrawn.iter().chain(old.answer.tags())) {
            if !withdrawn.contains(tag) && answer.tags().all(|kept| kept != tag) {
                withdrawn.push(tag.clone());
            }
        }
        let photos = shot.files.iter().map(|file| absolute(&file.path)).collect();
        let new = (self.hash, Record { photos, memos: memos.clone(), answer: answer.clone(), withdrawn });
        let is_holder = store.holder(shot.path())?.is_some_and(|holder| holder.shot == *id);
        if !also.is_empty() || !is_holder || replaced != std::slice::from_ref(&new) {
            let gone = replaced.iter().map(|(memo, _)| Write::Record(*id, *memo, None));
            let holders: Vec<_> =
                shot.files.iter().filter_map(|file| Some((&file.path, self.holder(shot, *id, &file.path)?))).collect();
            let holders = holders.iter().map(|(photo, holder)| Write::Holder(photo, holder));
            store.commit(gone.chain([Write::Record(*id, self.hash, Some(&new.1))]).chain(holders).chain(also))?;
        }
        records.insert(records.partition_point(|(memo, _)| memo.0 < self.hash.0), new);
        Ok(records.into_iter().map(|(_, record)| record).collect())
    }
}
