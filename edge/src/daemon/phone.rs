//! The phone page. It only puts files into the watched folder, and its key opens nothing else.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::path::{self, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::routing::{get, put};
use futures::TryStreamExt;
use saytag_net::pages::{self, Answer, Refusal};
use saytag_net::server::Listener;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::Daemon;
use super::incoming::Incoming;
use super::intake::store_by_name;
use crate::card::{self, Kind};
use crate::report::Event;
use crate::secrets;
use crate::service::Edge;
use saytag_files::{catch_bug, locked};

const FOLDER: &str = "phone";
/// The page names a shot by its time and by chance.
const PREFIX: &str = "PHONE_";
const LARGEST_FILE: u64 = 200 << 20;
const MOST_RESULTS: usize = 1000;

struct Phone {
    edge: Arc<Edge>,
    folder: PathBuf,
    /// The latest, by the shot's name.
    results: Mutex<VecDeque<(String, Value)>>,
}

/// Returns the link. Its key and its certificate last, since shots may wait on a phone through a restart.
pub fn open(daemon: &Daemon, address: SocketAddr, watched: &path::Path) -> Result<String> {
    let home = &daemon.edge.home;
    let (key, listener) =
        (secrets::password(home, "phone-key", 16)?, Listener::bind(address, Some(secrets::tls_for_browsers(home)?))?);
    let phone = Arc::new(Phone { edge: daemon.edge.clone(), folder: watched.join(FOLDER), results: Mutex::default() });
    let (mut events, listening) = (daemon.results.subscribe(), phone.clone());
    daemon.supervisor.spawn_task("the phone page's results", async move {
        loop {
            match events.recv().await {
                Ok(event) => listening.note(event),
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    });
    let files = pages::files(&[
        ("", include_str!("../../pages/phone.html")),
        ("phone.css", include_str!("../../pages/phone.css")),
        ("phone.js", include_str!("../../pages/phone.js")),
        ("shelf.js", include_str!("../../pages/shelf.js")),
        ("recorder.js", include_str!("../../pages/recorder.js")),
    ]);
    let router = files.route("/files/{name}", put(take)).route("/shots/{name}", get(result)).with_state(phone);
    let link = format!("{}/{key}/", listener.link());
    daemon.supervisor.spawn_task("the phone page", listener.serve(pages::behind(key, router), daemon.stopping.clone()));
    Ok(link)
}

impl Phone {
    fn note(&self, event: Event) {
        let (photo, result) = match event {
            Event::Tagged(tagged) => {
                let unwritten: Vec<_> = tagged.answer.unwritten().collect();
                (tagged.photo, json!({ "tags": tagged.tags, "unwritten": unwritten }))
            }
            Event::Failed(failure) => {
                let cause = failure.message.split_once(": ").map_or(&*failure.message, |(_, cause)| cause);
                (failure.path.clone(), json!({ "error": cause }))
            }
            _ => return,
        };
        if photo.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
            let mut results = locked(&self.results);
            results.push_front((card::name(&photo), result));
            results.truncate(MOST_RESULTS);
        }
    }
}

async fn result(State(phone): State<Arc<Phone>>, Path(name): Path<String>) -> Json<Value> {
    let (results, name) = (locked(&phone.results), card::name(name.as_ref()));
    Json(results.iter().find(|(own, _)| *own == name).map_or(json!({}), |(_, result)| result.clone()))
}

/// It answers once the file is on the disk. The page may send a file twice, and it is stored once.
async fn take(State(phone): State<Arc<Phone>>, Path(name): Path<String>, body: Body) -> Answer<()> {
    let is_plain = name.len() <= 80 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let target = phone.folder.join(&name);
    if !is_plain || !name.starts_with(PREFIX) || !matches!(Kind::of(&target), Some(Kind::Photo | Kind::Memo)) {
        return Err(anyhow!("saytag takes only photos and memos").context(Refusal::Unacceptable).into());
    }
    let store = async {
        ensure!(
            body.size_hint().lower() <= LARGEST_FILE,
            anyhow!("it is larger than 200 MiB").context(Refusal::Unacceptable)
        );
        tokio::fs::create_dir_all(&phone.folder).await?;
        let (incoming, _) =
            Incoming::receive(&target, LARGEST_FILE, body.into_data_stream().map_err(io::Error::other)).await?;
        let edge = phone.edge.clone();
        let place = move || catch_bug(|| store_by_name(edge.store()?, &incoming.0, &target));
        tokio::task::spawn_blocking(place).await?.map(drop)
    };
    Ok(store.await.context("the file cannot be stored")?)
}
