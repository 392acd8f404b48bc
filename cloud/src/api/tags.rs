//! `saytag.v1.Tags`.

use std::sync::Arc;

use async_stream::try_stream;
use saytag_common::hints::Hints;
use saytag_common::paper::Paper;
use saytag_common::personal::Personal;
use saytag_common::question::{self, BadQuestion, Question};
use saytag_common::{Candidate, Models, Tag, choose};
use saytag_files::picture;
use saytag_net::server::mend_refusal;
use saytag_proto::v1::tags_server::Tags;
use saytag_proto::v1::{self, ChooseRequest, ChooseResponse, Method, ModelPage, RescoreRequest, RescoreResponse};
use saytag_proto::{pages, words};
use tonic::{Code, Request, Response, Status, Streaming, async_trait};

use super::guard::Caller;
use super::pictures::no_model;
use super::{Answer, Answers, Api, Cloud, stopping, unavailable};
use crate::annotate::{SIDE, Seen};
use crate::maxent::{MaxEnt, Tuning};
use crate::sight;
use crate::store::UserId;

/// A question with more lists or candidates can take many milliseconds.
const LIGHT_LISTS: usize = 10;
const LIGHT_CANDIDATES: usize = 100;
const MOST_MOMENT: f32 = 20.0;

fn invalid(error: BadQuestion) -> Status {
    Status::invalid_argument(error.to_string())
}

impl Cloud {
    /// The slots, and the version of the model.
    async fn answer(
        &self,
        user: &UserId,
        question: Question,
        hints: Hints,
        method: Method,
        personal: Arc<Personal>,
    ) -> Result<(Vec<v1::Slot>, String), Status> {
        let sizes: Vec<usize> = match &question {
            Question::Plain(lists) => lists.iter().map(Vec::len).collect(),
            Question::Scored(lists) => lists.iter().map(Vec::len).collect(),
        };
        let global = self.global();
        let work = move || {
            let (models, mut maxent) =
                (Models::new(global.counts.clone(), personal), MaxEnt::new(&global, Tuning::default()));
            let slots = match (&question, method) {
                (Question::Plain(lists), Method::Direct) => {
                    Paper::default().choose(lists, &models).into_iter().map(Into::into).collect()
                }
                (Question::Plain(lists), _) => {
                    maxent.choose(lists, &Paper::default(), &models).into_iter().map(Into::into).collect()
                }
                (Question::Scored(lists), Method::Direct) => choose(lists, &models).iter().map(Into::into).collect(),
                (Question::Scored(lists), _) => maxent.rescore(lists, &hints, &models).iter().map(Into::into).collect(),
            };
            (slots, global.version.clone())
        };
        match sizes.len() <= LIGHT_LISTS && sizes.iter().sum::<usize>() <= LIGHT_CANDIDATES {
            true => Ok(work()),
            false => self.heavy.run(user, work).await,
        }
    }

    async fn choose_for(&self, caller: &Caller, request: ChooseRequest) -> Result<ChooseResponse, Status> {
        let unknown = |_| Status::invalid_argument("the method is none of METHOD_MAXENT and METHOD_DIRECT");
        let method = Method::try_from(request.method).map_err(unknown)?;
        let question = Question::new(words(request.lists)).map_err(invalid)?;
        let personal = self.profiles.personal(&caller.user).await.map_err(unavailable)?;
        Ok(ChooseResponse {
            slots: self.answer(&caller.user.id, question, Hints::default(), method, personal).await?.0,
            id: request.id,
            error: String::new(),
        })
    }

    async fn rescore_for(
        self: &Arc<Self>,
        caller: &Caller,
        request: RescoreRequest,
    ) -> Result<RescoreResponse, Status> {
        let lists = question::scored(words(request.lists)).map_err(|error| match error {
            BadQuestion::Mixed(word) => {
                Status::invalid_argument(format!("{word:?} has no log_prob; Choose takes lists without"))
            }
            other => invalid(other),
        })?;
        let personal: Arc<Personal> = match request.profile {
            Some(excerpt) => Personal::of_excerpt(excerpt.try_into()?).into(),
            None => self.profiles.personal(&caller.user).await.map_err(unavailable)?,
        };
        if !request.moment.values().all(|value| (0.0..=MOST_MOMENT).contains(value)) {
            return Err(Status::invalid_argument(format!("a value of moment is not from 0 to {MOST_MOMENT}")));
        }
        let mut hints = Hints::default();
        request.moment.into_iter().for_each(|(tag, value)| hints.entry(&Tag::new(tag)).moment = value);
        if !request.picture.is_empty() {
            let (cloud, lists, user) = (self.clone(), lists.clone(), caller.user.id.clone());
            let models = Models::new(self.global().counts.clone(), personal.clone());
            let look = move || {
                // A server without its picture model still rescores. Its log has the cause.
                cloud.look(&request.picture, &lists, &models, &user, &mut hints).map_err(no_model).ok();
                hints
            };
            hints = self.looking.run(&caller.user.id, look).await?;
        }
        let seen = hints.0.iter().filter(|(_, hint)| hint.picture != 0.0);
        let likeness = seen.map(|(key, hint)| (key.clone(), hint.picture)).collect();
        let (slots, model_version) =
            self.answer(&caller.user.id, Question::Scored(lists), hints, Method::Maxent, personal).await?;
        Ok(RescoreResponse { slots, id: request.id, error: String::new(), model_version, likeness })
    }

    fn look(
        &self,
        jpeg: &[u8],
        lists: &[Vec<Candidate>],
        models: &Models,
        user: &UserId,
        hints: &mut Hints,
    ) -> anyhow::Result<()> {
        let (tags, gallery) = (sight::contested(lists, hints, models), self.library().gallery);
        let Some(picture) = picture::from_bytes(jpeg, 2 * SIDE).ok().filter(|_| !tags.is_empty()) else {
            return Ok(());
        };
        let (picture, embed) =
            (self.eyes.model()?.picture(&picture)?, |keys: &[&str]| self.eyes.words(keys, user, &gallery));
        sight::look(&tags, Seen { picture, gallery: &gallery, embed: &embed }, hints)
    }

    /// Answers each request of a stream with `answer`, until the client ends it or the server stops.
    fn answer_each<In: Send + 'static, Out: Send + 'static, Done: Future<Output = Result<Out, Status>> + Send>(
        self: &Arc<Self>,
        request: Request<Streaming<In>>,
        answer: impl Fn(Arc<Self>, Caller, In) -> Done + Send + 'static,
    ) -> Answer<Answers<Out>> {
        let (cloud, caller, mut requests) = (self.clone(), Caller::of(&request), request.into_inner());
        Ok(Response::new(Box::pin(try_stream! {
            while let Some(request) = cloud.stop.run_until_cancelled(requests.message()).await.ok_or_else(stopping)?.map_err(mend_refusal)? {
                let caller = cloud.guard.again(&caller).await?;
                let done = answer(cloud.clone(), caller, request);
                yield done.await?;
            }
        })))
    }
}

/// In a stream, a bad request costs only its own answer.
fn or_error<T>(outcome: Result<T, Status>, response: impl FnOnce(String) -> T) -> Result<T, Status> {
    outcome.or_else(|status| {
        if status.code() == Code::InvalidArgument { Ok(response(status.message().into())) } else { Err(status) }
    })
}

#[async_trait]
impl Tags for Api {
    type ChooseStreamStream = Answers<ChooseResponse>;
    type RescoreStreamStream = Answers<RescoreResponse>;
    type GetModelStream = Answers<ModelPage>;

    async fn choose(&self, request: Request<ChooseRequest>) -> Answer<ChooseResponse> {
        self.choose_for(&Caller::of(&request), request.into_inner()).await.map(Response::new)
    }

    async fn choose_stream(&self, request: Request<Streaming<ChooseRequest>>) -> Answer<Answers<ChooseResponse>> {
        self.answer_each(request, async |cloud, caller, request| {
            let id = request.id.clone();
            or_error(cloud.choose_for(&caller, request).await, |error| ChooseResponse {
                id,
                error,
                ..Default::default()
            })
        })
    }

    async fn rescore(&self, request: Request<RescoreRequest>) -> Answer<RescoreResponse> {
        self.rescore_for(&Caller::of(&request), request.into_inner()).await.map(Response::new)
    }

    async fn rescore_stream(&self, request: Request<Streaming<RescoreRequest>>) -> Answer<Answers<RescoreResponse>> {
        self.answer_each(request, async |cloud, caller, request| {
            let id = request.id.clone();
            or_error(cloud.rescore_for(&caller, request).await, |error| RescoreResponse {
                id,
                error,
                ..Default::default()
            })
        })
    }

    async fn get_model(&self, _: Request<v1::GetModelRequest>) -> Answer<Answers<ModelPage>> {
        let global = self.global();
        Ok(Response::new(Box::pin(try_stream! {
            for tags in pages(global.counts.rows().map(v1::ModelTag::from)) {
                yield ModelPage { version: global.version.clone(), photos: global.photos(), tags };
            }
        })))
    }
}
