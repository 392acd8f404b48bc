//! `saytag.v1.Pictures`.

use saytag_common::Tag;
use saytag_files::picture;
use saytag_proto::v1::pictures_server::Pictures;
use saytag_proto::v1::{AnnotateRequest, AnnotateResponse, InterpretRequest, InterpretResponse, Keyword, Stage};
use tonic::{Request, Response, Status, async_trait};

use super::guard::Caller;
use super::{Answer, Api, unavailable};
use crate::annotate::{self, Ranked, SIDE, Seen};
use crate::interpret::interpret;

const MOST_TEXT: usize = 256 << 10;
const MOST_TAGS: usize = 100;

fn keyword(ranked: Ranked) -> Keyword {
    let stages = ranked.stages.iter().map(|(stage, value)| (stage.to_string(), *value)).collect();
    Keyword { score: ranked.score(), tag: ranked.tag.into(), stages }
}

pub(super) fn no_model(error: anyhow::Error) -> Status {
    tracing::warn!(cause = format!("{error:#}"), "the picture model failed");
    Status::failed_precondition("the server cannot get its picture model; tell its operator, or rank on text alone")
}

#[async_trait]
impl Pictures for Api {
    async fn annotate(&self, request: Request<AnnotateRequest>) -> Answer<AnnotateResponse> {
        let (cloud, user, request) = (self.0.clone(), Caller::of(&request).user.id, request.into_inner());
        if request.passages.iter().map(|passage| passage.text.len()).sum::<usize>() > MOST_TEXT {
            return Err(Status::resource_exhausted(
                "the text is longer than 256 KiB; send only what is near the picture",
            ));
        }
        let without: Vec<Stage> = request.without().collect();
        let looks =
            !request.picture.is_empty() && ![Stage::Visual, Stage::Siglip].iter().all(|stage| without.contains(stage));
        let user_id = user.clone();
        let work = move || {
            let (global, gallery) = (cloud.global(), cloud.library().gallery);
            let embed = |keys: &[&str]| cloud.eyes.words(keys, &user, &gallery);
            let see = || {
                let unreadable = |error| {
                    Status::invalid_argument(format!("the picture cannot be read ({error:#}); send a JPEG, or none"))
                };
                let picture = picture::from_bytes(&request.picture, 2 * SIDE).map_err(unreadable)?;
                let picture = cloud.eyes.model().and_then(|model| model.picture(&picture)).map_err(no_model)?;
                Ok::<_, Status>(Seen { picture, gallery: &gallery, embed: &embed })
            };
            let ranked =
                annotate::rank(&request.passages, looks.then(see).transpose()?, &global.counts, global.lsa(), &without)
                    .map_err(no_model)?;
            let count = if request.count == 0 { 10 } else { request.count as usize };
            Ok(Response::new(AnnotateResponse { keywords: ranked.into_iter().take(count).map(keyword).collect() }))
        };
        let queue = if looks { &self.looking } else { &self.heavy };
        queue.run(&user_id, work).await?
    }

    async fn interpret(&self, request: Request<InterpretRequest>) -> Answer<InterpretResponse> {
        let user_id = Caller::of(&request).user.id;
        let InterpretRequest { tags, count } = request.into_inner();
        let tags: Vec<Tag> = tags
            .iter()
            .map(|tag| Tag::typed(tag))
            .collect::<Result<_, _>>()
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        if !(1..=MOST_TAGS).contains(&tags.len()) {
            return Err(Status::invalid_argument(format!("give from 1 to {MOST_TAGS} tags")));
        }
        let none = || {
            Status::failed_precondition(
                "the server has no articles; its operator loads them with `saytag-cloud import articles`",
            )
        };
        let (articles, most) =
            (self.library().articles.ok_or_else(none)?, if count == 0 { 3 } else { count.min(20) as usize });
        let interpretations =
            self.heavy.run(&user_id, move || interpret(&tags, &articles, most)).await?.map_err(unavailable)?;
        Ok(Response::new(InterpretResponse { interpretations }))
    }
}
