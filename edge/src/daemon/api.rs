//! `saytag.v1.Edge`: the local API.

use std::path::PathBuf;
use std::sync::Arc;

use async_stream::try_stream;
use axum::{Router, middleware};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use saytag_common::paper::Paper;
use saytag_common::personal::Keyword;
use saytag_common::question::Question;
use saytag_common::{Slot, choose};
use saytag_proto::v1::edge_server::{self, EdgeServer};
use saytag_proto::v1::{self, Method, PhotoResult};
use tokio::sync::broadcast::error::RecvError;
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic::{Response, Status, async_trait};

use super::Daemon;
use crate::card::Pairing;
use crate::catalog::{Cursor, Found, Period, Query};
use crate::correction::Correction;
use crate::learn::{self, Learned};
use crate::pipeline::Options;
use crate::report::Event;
use crate::service::{Edge, Request};
use crate::store::ScoredBy;

const MOST_ERRORS: usize = 100;

type Call<T> = tonic::Request<T>;
type Answer<T> = Result<Response<T>, Status>;
type Answers<T> = BoxStream<'static, Result<T, Status>>;

struct Api(Arc<Daemon>);

pub async fn router(daemon: &Arc<Daemon>) -> Router {
    let api = Routes::new(EdgeServer::new(Api(daemon.clone())))
        .into_axum_router()
        .layer(middleware::map_response(saytag_net::server::mend_response));
    saytag_proto::with_health_and_reflection(api, &[EdgeServer::<Api>::NAME], daemon.stopping.clone()).await
}

fn invalid(error: impl ToString) -> Status {
    Status::invalid_argument(error.to_string())
}

fn paths(texts: Vec<String>) -> Result<Vec<PathBuf>, Status> {
    match texts.iter().map(PathBuf::from).collect::<Vec<_>>() {
        paths if !paths.is_empty() && paths.iter().all(|path| path.is_absolute()) => Ok(paths),
        _ => Err(invalid("give at least one path, and each of them absolute")),
    }
}

fn optional_path(text: String) -> Result<Option<PathBuf>, Status> {
    Ok((!text.is_empty()).then(|| paths(vec![text])).transpose()?.and_then(|mut paths| paths.pop()))
}

fn result(event: Event) -> Option<PhotoResult> {
    let about = |photo: PathBuf| PhotoResult { photo: photo.display().to_string(), ..Default::default() };
    let slot =
        |slot: &Slot| v1::Slot { candidates: v1::CandidateList::from(&slot.candidates[..]).candidates, ..slot.into() };
    Some(match event {
        Event::Tagged(tagged) => PhotoResult {
            paired_by: tagged.get_pairing_method().into(),
            tags: tagged.tags.into_iter().map(String::from).collect(),
            transcript: tagged.answer.transcript.clone(),
            scored_by: if tagged.answer.scored_by == ScoredBy::Cloud { "cloud" } else { "edge" }.into(),
            slots: tagged.answer.slots.iter().map(slot).collect(),
            ..about(tagged.photo)
        },
        Event::Corrected(photo, tags) => {
            PhotoResult { tags: tags.into_iter().map(String::from).collect(), ..about(photo) }
        }
        Event::Failed(failure) => PhotoResult { error: failure.message, ..about(failure.path) },
        _ => return None,
    })
}

impl Api {
    fn results(&self, request: Request) -> Answer<Answers<PhotoResult>> {
        Ok(Response::new(self.0.edge.events(request).try_filter_map(|event| future::ok(result(event))).boxed()))
    }

    async fn last_event(&self, request: Request) -> Result<Option<Event>, Status> {
        self.0.edge.events(request).try_fold(None, |_, event| future::ok(Some(event))).await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Edge) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<T> {
        let edge = self.0.edge.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&edge)).await.unwrap_or_else(|panic| Err(panic.into()));
        outcome.map(Response::new).map_err(|error| Status::failed_precondition(format!("{error:#}")))
    }
}

#[async_trait]
impl edge_server::Edge for Api {
    type TagStream = Answers<PhotoResult>;
    type WatchStream = Answers<PhotoResult>;
    type CorrectStream = Answers<PhotoResult>;
    type ListTagsStream = Answers<v1::TagCount>;

    async fn tag(&self, call: Call<v1::TagRequest>) -> Answer<Answers<PhotoResult>> {
        let v1::TagRequest { paths: given, memo, burst, embed, dry_run, offline, redo, clock_offset_seconds } =
            call.into_inner();
        let memo = optional_path(memo)?;
        let options =
            Options { embed, dry_run, offline: offline || self.0.options.offline, redo, ..self.0.options.clone() };
        let pairing = Pairing { memo, burst, clock_offset_seconds: clock_offset_seconds.into() };
        self.results(Request::Tag { paths: paths(given)?, pairing, options })
    }

    async fn watch(&self, _: Call<v1::WatchRequest>) -> Answer<Answers<PhotoResult>> {
        let (mut events, stopping) = (self.0.results.subscribe(), self.0.stopping.clone());
        let behind = |_: RecvError| {
            Status::data_loss("results came faster than they were read; call Tag for the folder to get all")
        };
        Ok(Response::new(Box::pin(try_stream! {
            while let Some(event) = stopping.run_until_cancelled(events.recv()).await {
                if let Some(result) = result(event.map_err(behind)?) {
                    yield result;
                }
            }
        })))
    }

    async fn correct(&self, call: Call<v1::CorrectRequest>) -> Answer<Answers<PhotoResult>> {
        let v1::CorrectRequest { photos, add, remove, embed } = call.into_inner();
        let keywords = |texts: Vec<String>| {
            texts.iter().map(|text| Keyword::typed(text).map_err(invalid)).collect::<Result<Vec<_>, _>>()
        };
        let correction = Correction {
            add: keywords(add)?,
            remove: keywords(remove)?.into_iter().map(|keyword| keyword.tag).collect(),
            ..Correction::default()
        };
        self.results(Request::Correct { photos: paths(photos)?, correction, embed })
    }

    async fn search(&self, call: Call<v1::SearchRequest>) -> Answer<v1::SearchResponse> {
        let v1::SearchRequest { words, from, to, folder, sure, page_size, page_token } = call.into_inner();
        let date = |text: String| (!text.is_empty()).then(|| text.parse::<Period>()).transpose().map_err(invalid);
        let (from, to, cursor) = (date(from)?, date(to)?, Cursor::read(&page_token).map_err(invalid)?);
        let query = Query { words, from, to, folder: optional_path(folder)?, sure, doubtful_first: false, cursor };
        self.blocking(move |edge| {
            let (mut results, size) =
                (edge.catalog.search(&query)?, if page_size == 0 { 100 } else { page_size.min(1000) });
            let page: Vec<Found> = results.by_ref().take(size as usize).collect::<anyhow::Result<_>>()?;
            let next_page_token = page.last().filter(|_| results.has_more()).map(|last| last.cursor.text());
            let shot = |Found { entry, runners_up, .. }| v1::FoundShot {
                photos: entry.photos().map(|photo| photo.display().to_string()).collect(),
                taken: entry.taken().to_string(),
                tags: entry.keywords.into_iter().map(String::from).collect(),
                transcript: entry.transcript,
                runner_up: runners_up,
            };
            Ok(v1::SearchResponse {
                next_page_token: next_page_token.unwrap_or_default(),
                shots: page.into_iter().map(shot).collect(),
            })
        })
        .await
    }

    async fn choose(&self, call: Call<v1::ChooseRequest>) -> Answer<v1::ChooseResponse> {
        let request = call.into_inner();
        let (method, question) =
            (request.method(), Question::new(saytag_proto::words(request.lists)).map_err(invalid)?);
        self.blocking(move |edge| {
            let models = &edge.knowledge.current()?.models;
            let slots = match (method, question) {
                (Method::Maxent, question) => {
                    edge.signed_in()?.choose(question, &models.personal)?.into_iter().map(Into::into).collect()
                }
                (_, Question::Plain(lists)) => {
                    Paper::default().choose(&lists, models).into_iter().map(Into::into).collect()
                }
                (_, Question::Scored(lists)) => choose(&lists, models).iter().map(Into::into).collect(),
            };
            Ok(v1::ChooseResponse { slots, id: request.id, error: String::new() })
        })
        .await
    }

    async fn learn(&self, call: Call<v1::LearnRequest>) -> Answer<v1::LearnResponse> {
        let v1::LearnRequest { paths: given, name, replace } = call.into_inner();
        let (paths, options) =
            (paths(given)?, learn::Options { kind: None, name: Some(name).filter(|name| !name.is_empty()), replace });
        self.blocking(move |edge| {
            let mut response = v1::LearnResponse::default();
            let mut fail = |failure: crate::report::Failure| {
                response.errors.extend((response.errors.len() < MOST_ERRORS).then_some(failure.message))
            };
            for (_, learned) in learn::and_save(&edge.home, &paths, &options, &mut fail)? {
                match learned {
                    Learned::Shots(count) => response.shots += count as u64,
                    Learned::List { entries, .. } => response.entries += entries as u64,
                }
            }
            Ok(response)
        })
        .await
    }

    async fn list_tags(&self, _: Call<v1::ListTagsRequest>) -> Answer<Answers<v1::TagCount>> {
        self.blocking(|edge| {
            let known = edge.knowledge.current()?;
            let tags = known
                .models
                .personal
                .by_use()
                .into_iter()
                .map(|(count, tag)| Ok(v1::TagCount { tag: tag.to_string(), count }));
            Ok(stream::iter(tags.collect::<Vec<_>>()).boxed())
        })
        .await
    }

    async fn sync(&self, _: Call<v1::SyncRequest>) -> Answer<v1::SyncResponse> {
        let Some(Event::Synced(synced)) = self.last_event(Request::Sync).await? else {
            return Err(Status::internal("the sync gave no result"));
        };
        let [sent, received, rescored, posted] =
            [synced.sent, synced.received, synced.rescored, synced.posted].map(|count| count as u64);
        Ok(Response::new(v1::SyncResponse { sent, received, new_model: synced.new_model, rescored, posted }))
    }

    async fn get_status(&self, _: Call<v1::GetStatusRequest>) -> Answer<v1::EdgeStatus> {
        let Some(Event::Status(status)) = self.last_event(Request::Status).await? else {
            return Err(Status::internal("there is no status"));
        };
        let watching = status.watching.unwrap_or_default();
        Ok(Response::new(v1::EdgeStatus {
            folder: watching.folder,
            backlog: watching.backlog as u64,
            paused: watching.paused.unwrap_or_default(),
            can_remove_card: watching.card.is_some_and(|card| card.can_remove),
            url: status.url.unwrap_or_default(),
            user: status.user.unwrap_or_default(),
            reachable: status.reachable,
            unsent_events: status.unsent_events as u64,
            outbox: status.outbox as u64,
            unposted: status.unposted as u64,
        }))
    }
}
