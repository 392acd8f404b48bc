//! The one service behind the command line, the watcher and the local API.

pub mod door;
mod status;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use saytag_common::moment::Moment;
use saytag_files::home::Lock;
use serde::{Deserialize, Serialize};

pub use self::status::{CardStatus, Status, WatchStatusSource, Watching};
use crate::card::{self, Listing, Pairing};
use crate::catalog::Catalog;
use crate::cloud::outbox::Outbox;
use crate::cloud::{self, Account, Cloud, Rescorer, Synced};
use crate::correction::{Correction, CorrectionLog};
use crate::knowledge::Knowledge;
use crate::pipeline::{Loaded, Options, Pipeline};
use crate::profile_file::ProfileFile;
use crate::report::Event;
use crate::settings::Settings;
use crate::store::Store;
use crate::triage::Courier;
use saytag_files::locked;

/// What needs the store. All else works on files that any process may lock.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Tag { paths: Vec<PathBuf>, pairing: Pairing, options: Options },
    Correct { photos: Vec<PathBuf>, correction: Correction, embed: bool },
    Sync,
    Status,
    FillCatalog,
    Learn,
    Login(Account),
}

pub struct Edge {
    pub home: PathBuf,
    store: Option<Store>,
    pub knowledge: Knowledge,
    pub catalog: Catalog,
    pub ears: Loaded,
    /// The latest shots, from one run to the next.
    pub moment: Mutex<Moment>,
    cloud: Mutex<Option<Cloud>>,
    /// Present in a daemon.
    pub watching: Mutex<Option<WatchStatusSource>>,
}

impl Edge {
    /// Without the lock of the home folder there is no store, which a dry run does not need.
    pub fn open(home: &Path, lock: Option<Lock>) -> Result<Self> {
        lock.iter().for_each(|_| crate::hazard::keep_in(home));
        let (store, (ears, moment, cloud, watching)) =
            (lock.map(|lock| Store::open(home, lock)).transpose()?, Default::default());
        let (knowledge, catalog) = (Knowledge::new(home), Catalog::of(home).checked());
        // A failure shows at the next search, and must not stop tagging.
        store.iter().for_each(|store| _ = catalog.fill(store));
        Ok(Self { home: home.to_owned(), store, knowledge, catalog, ears, moment, cloud, watching })
    }

    pub fn store(&self) -> Result<&Store> {
        self.store.as_ref().context("only a dry run can do without the store")
    }

    /// The account that is signed in now, on a connection that lasts as long as it is.
    pub fn cloud(&self) -> Result<Option<Cloud>> {
        let (account, mut cloud) = (Account::load(&self.home)?, locked(&self.cloud));
        if cloud.as_ref().map(|cloud| &cloud.account) != account.as_ref() {
            *cloud = account.map(Cloud::new).transpose()?;
        }
        Ok(cloud.clone())
    }

    pub fn signed_in(&self) -> Result<Cloud> {
        self.cloud()?.context(cloud::NOT_SIGNED_IN)
    }

    pub fn check_account(&self, options: &Options) -> Result<()> {
        for (is_on, what) in [(options.triage, "triage"), (options.send_previews, "--send-previews")] {
            ensure!(!is_on || self.cloud()?.is_some(), "{what} needs the cloud; run `saytag login URL` first");
        }
        Ok(())
    }

    pub fn serve(&self, request: Request, stop: &AtomicBool, report: &mut dyn FnMut(Event)) -> Result<()> {
        match request {
            Request::Tag { paths, pairing, options } => {
                self.tag(&paths, &pairing, &options, stop, report).and(self.learn())
            }
            Request::Correct { photos, correction, embed } => self.correct(&photos, &correction, embed, report),
            Request::Sync => self.sync(report),
            Request::Status => self.status().map(|status| report(Event::Status(status))),
            Request::FillCatalog => self.catalog.fill(self.store()?),
            Request::Learn => self.learn(),
            Request::Login(account) => self.login(&account, report),
        }
    }

    /// The lessons that wait in the store belong to the former account, so they go into its profile first.
    fn login(&self, account: &Account, report: &mut dyn FnMut(Event)) -> Result<()> {
        let mut notes = Vec::new();
        {
            let sync_lock = cloud::sync_lock(&self.home)?;
            let switch = || cloud::login(&self.home, account, &sync_lock, &mut |note| notes.push(note));
            self.knowledge.switch_profile(self.store()?, switch)?;
        }
        *locked(&self.moment) = Moment::default();
        notes.into_iter().map(Event::Note).for_each(report);
        Ok(())
    }

    /// Moves the lessons that wait into the profile.
    pub fn learn(&self) -> Result<()> {
        self.store.iter().try_for_each(|store| self.knowledge.learn(store, Vec::new()))
    }

    /// The files are written by then, so a failure here is only a note.
    pub fn save_catalog(&self, report: &mut dyn FnMut(Event)) {
        if let Err(error) =
            self.catalog.save().and_then(|()| self.store.iter().try_for_each(|store| self.catalog.fill(store)))
        {
            report(Event::Note(format!("Search and review may miss these photos: {error:#}.")));
        }
    }

    fn tag(
        &self,
        paths: &[PathBuf],
        pairing: &Pairing,
        options: &Options,
        stop: &AtomicBool,
        report: &mut dyn FnMut(Event),
    ) -> Result<()> {
        if let Some(memo) = &pairing.memo {
            ensure!(memo.is_file(), "{}: there is no such memo", memo.display());
        }
        self.check_account(options)?;
        let (cloud, settings) = (self.cloud()?.filter(|_| !options.offline), Settings::load()?);
        if let Some(cloud) = cloud.as_ref().filter(|_| (options.triage || settings.triage) && !options.dry_run) {
            Courier::new(&settings).ask_for_rules(cloud, self.store()?).ok();
        }
        let mut pipeline = Pipeline::new(self, options, stop)?;
        pipeline.rescorer = cloud.clone().map(Rescorer::new);
        pipeline.run(card::plan(Listing::of(paths), pairing), report)?;
        if let Some(cause) = pipeline.rescorer.as_ref().and_then(Rescorer::miss) {
            let advice = if options.dry_run { "" } else { " `saytag sync` catches up." };
            report(Event::Note(format!("Tags were chosen without the cloud ({cause}).{advice}")));
        }
        // A link that is too slow for rescoring still carries posts.
        if let Some(cloud) = cloud.filter(|_| !options.dry_run)
            && let Err(error) = self.post_if_reachable(&cloud, &settings)
        {
            report(Event::Note(format!("Shots wait to be posted ({error:#}). `saytag sync` catches up.")));
        }
        Ok(())
    }

    /// An upload has no timeout, so a short call first shows that the server answers.
    fn post_if_reachable(&self, cloud: &Cloud, settings: &Settings) -> Result<()> {
        let store = self.store()?;
        if !store.outgoing_ids(&cloud.account.id)?.is_empty() {
            Courier::new(settings).ask_for_rules(cloud, store)?;
            self.post(cloud)?;
        }
        Ok(())
    }

    fn correct(
        &self,
        photos: &[PathBuf],
        correction: &Correction,
        embed: bool,
        report: &mut dyn FnMut(Event),
    ) -> Result<()> {
        let mut settings = Settings::load()?;
        settings.embed |= embed;
        let vocabulary = self.knowledge.current()?;
        let listing = Listing::of(&photos.iter().filter(|photo| !photo.is_dir()).cloned().collect::<Vec<_>>());
        let mut log = CorrectionLog::default();
        let apply = |photo: &PathBuf| match correction.apply(
            (photo, &listing),
            &settings,
            self,
            &vocabulary.models.personal,
            &mut log,
        ) {
            Ok(tags) => Event::Corrected(photo.clone(), tags),
            Err(failure) => Event::Failed(failure.of(photo)),
        };
        let outcomes: Vec<Event> = photos.iter().map(apply).collect();
        if outcomes.iter().any(|outcome| matches!(outcome, Event::Corrected(..))) {
            let unmatched = correction.remove.iter().filter(|tag| !log.matched_removals.contains(*tag));
            log.notes.extend(unmatched.map(|tag| format!("No photo had the keyword {tag}.")));
        }
        self.save_catalog(report);
        self.knowledge.learn(self.store()?, log.events)?;
        outcomes.into_iter().chain(log.notes.into_iter().map(Event::Note)).for_each(report);
        Ok(())
    }

    fn sync(&self, report: &mut dyn FnMut(Event)) -> Result<()> {
        let cloud = self.signed_in()?;
        let posted = self.post(&cloud)?;
        self.learn()?;
        let mut synced =
            Synced { posted, ..cloud::sync(&cloud, &self.home, &mut ProfileFile::unread(&self.home), true)? };
        self.rescore(&cloud, &mut synced, report).and(self.learn())?;
        report(Event::Synced(synced));
        Ok(())
    }

    /// Sends all that waits for the team's feed, and returns how much that was.
    fn post(&self, cloud: &Cloud) -> Result<usize> {
        let (settings, store, mut posted) = (Settings::load()?, self.store()?, 0);
        let (mut courier, mut left) = (Courier::new(&settings), store.outgoing_ids(&cloud.account.id)?.len());
        while left > 0 {
            let (sent, still) = courier.send(cloud, store, 0)?;
            (posted, left) = (posted + sent, still);
        }
        Ok(posted)
    }

    /// Empties the outbox of shots that the cloud has yet to rescore.
    pub fn rescore(&self, cloud: &Cloud, synced: &mut Synced, report: &mut dyn FnMut(Event)) -> Result<()> {
        let (store, knowledge) = (self.store()?, &self.knowledge);
        if store.waiting(&cloud.account.id, 1)?.is_empty() {
            return Ok(());
        }
        let drained = Outbox {
            cloud,
            store,
            knowledge,
            catalog: &self.catalog,
            personal: &knowledge.current()?.models.personal,
            settings: &Settings::load()?,
            report,
        }
        .drain(synced);
        self.save_catalog(report);
        drained
    }
}
