//! The models of this device: the global one, downloaded or built in, and the user's with their team's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use saytag_common::personal::Personal;
use saytag_common::profile::{Event, Profile};
use saytag_common::{Models, Tag, starter};

use crate::card::ShotId;
use crate::cloud::downloads::{MODEL, TEAM};
use crate::profile_file::ProfileFile;
use crate::recognizer::Vocabulary;
use crate::store::{Lesson, Store, Write};
use saytag_files::locked;

pub fn models(home: &Path, profile: &Profile) -> Result<Models> {
    Ok(Models::new(MODEL.load(home)?.unwrap_or_else(starter::counts), personal(home, profile)?))
}

pub fn personal(home: &Path, profile: &Profile) -> Result<Personal> {
    Ok(Personal::of(&profile.with_team(&team(home)?)))
}

pub fn team(home: &Path) -> Result<Profile> {
    Ok(TEAM.load(home)?.unwrap_or_default())
}

/// The models, after what they are made from: the profile's stamp, and the versions of the two downloads.
type Made = ((Vec<u8>, String, String), Arc<Vocabulary>);

/// The models as the files have them now, whichever process changed them.
///
/// The profile is saved whole, and so only now and then. Until then its lessons wait in the store.
pub struct Knowledge {
    home: PathBuf,
    /// For reading. Saving uses a copy of its own, so that it never holds up a memo.
    current: Mutex<(ProfileFile, Option<Made>)>,
    /// Or a lesson could be saved a second time, after a correction of it.
    learning: Mutex<()>,
}

impl Knowledge {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), current: (ProfileFile::unread(home), None).into(), learning: Mutex::default() }
    }

    pub fn current(&self) -> Result<Arc<Vocabulary>> {
        let (file, made) = &mut *locked(&self.current);
        file.refresh()?;
        let sources = (file.stamp().to_vec(), MODEL.version(&self.home), TEAM.version(&self.home));
        let models = match made {
            Some((from, vocabulary)) if *from == sources => return Ok(vocabulary.clone()),
            Some((from, old)) if from.1 == sources.1 => {
                Models::new(old.models.counts.clone(), personal(&self.home, &file.profile)?)
            }
            _ => models(&self.home, &file.profile)?,
        };
        Ok(made.insert((sources, Vocabulary::new(models).into())).1.clone())
    }

    /// The lessons that change anything, for the caller to commit with what they come from.
    pub fn news<'a>(
        &self,
        store: &Store,
        shot: ShotId,
        tags: impl IntoIterator<Item = &'a Tag>,
        present: bool,
    ) -> Result<Vec<Lesson>> {
        let mut news = Vec::new();
        for lesson in tags.into_iter().map(|tag| Lesson { shot, tag: tag.clone(), present }) {
            let is_known = || locked(&self.current).0.profile.tags_of(shot.into()).any(|known| *known == lesson.tag);
            if present != store.lesson(&lesson)?.map_or_else(is_known, |waiting| waiting.present) {
                news.push(lesson);
            }
        }
        Ok(news)
    }

    pub fn unlearn<'a>(&self, store: &Store, shot: ShotId, tags: impl IntoIterator<Item = &'a Tag>) -> Result<()> {
        store.commit(self.news(store, shot, tags, false)?.iter().map(Write::Learn))
    }

    /// Saves the lessons, and then `more`.
    pub fn learn(&self, store: &Store, more: Vec<Event>) -> Result<()> {
        let _learning = locked(&self.learning);
        self.save_lessons(store, more)
    }

    /// Saves the lessons into the current profile, and lets no others be saved while `switch` replaces it.
    pub fn switch_profile(&self, store: &Store, switch: impl FnOnce() -> Result<()>) -> Result<()> {
        let _learning = locked(&self.learning);
        self.save_lessons(store, Vec::new())?;
        switch()
    }

    fn save_lessons(&self, store: &Store, more: Vec<Event>) -> Result<()> {
        let (lessons, mut file) = (store.lessons(usize::MAX)?, ProfileFile::unread(&self.home));
        let event = |Lesson { shot, tag, present }| Event::Shot { shot: shot.into(), tag, present };
        file.record(lessons.iter().cloned().map(event).chain(more).collect())?;
        if file.stamp().is_empty() {
            return Ok(());
        }
        // What was just saved need not be read again. The old copy is freed outside the lock.
        std::mem::swap(&mut locked(&self.current).0, &mut file);
        let (_turn, mut learned) = (store.turn_to_write(), Vec::new());
        for lesson in &lessons {
            learned.extend((store.lesson(lesson)?.as_ref() == Some(lesson)).then_some(Write::Learned(lesson)));
        }
        store.commit(learned)
    }
}
