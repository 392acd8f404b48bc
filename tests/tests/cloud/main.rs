//! `saytag-cloud`, and the edge as its client.

mod accounts;
mod annotate;
mod api;
mod clocks;
mod compaction;
mod faults;
mod interpret;
mod operating;
mod permissions;
mod previews;
mod privacy;
mod rescoring;
mod stores;
mod sync;

use saytag_net::client::Channel;
use saytag_proto::v1::profiles_client::ProfilesClient;
use saytag_proto::v1::tags_client::TagsClient;
use saytag_proto::v1::*;
use saytag_tests::block_on;
use tonic::Status;

/// `"pain:0.5 Jane:0.4, rose"`: lists of words, with or without their probabilities.
fn lists(text: &str) -> Vec<CandidateList> {
    let candidate = |word: &str| match word.split_once(':') {
        Some((tag, probability)) => {
            Candidate { tag: tag.into(), log_prob: Some(probability.parse::<f32>().unwrap().ln()) }
        }
        None => Candidate { tag: word.into(), log_prob: None },
    };
    text.split(", ").map(|list| CandidateList { candidates: list.split(' ').map(candidate).collect() }).collect()
}

fn choose(channel: &Channel, text: &str) -> Result<Vec<Slot>, Status> {
    let request = ChooseRequest { lists: lists(text), ..Default::default() };
    Ok(block_on(TagsClient::new(channel.clone()).choose(request))?.into_inner().slots)
}

fn chosen(channel: &Channel, text: &str) -> String {
    choose(channel, text).unwrap().iter().map(|slot| slot.tag.as_deref().unwrap_or("-")).collect::<Vec<_>>().join(" ")
}

fn model(channel: &Channel) -> Vec<ModelPage> {
    block_on(async {
        let pages = TagsClient::new(channel.clone()).get_model(GetModelRequest {}).await.unwrap().into_inner();
        futures::TryStreamExt::try_collect(pages).await.unwrap()
    })
}

fn count(channel: &Channel, tag: &str) -> u32 {
    model(channel).iter().flat_map(|page| &page.tags).find(|each| each.tag == tag).map_or(0, |each| each.count)
}

fn shot(shot: &str, tag: &str) -> Event {
    Event {
        clock: 1,
        kind: Some(event::Kind::Shot(event::ShotTag { shot: shot.into(), tag: tag.into(), removed: false })),
    }
}

fn new_log(device: &str) -> Option<Head> {
    Some(Head { device: device.into(), ..Default::default() })
}

fn push(channel: &Channel, after: Option<Head>, events: Vec<Event>) -> Result<Option<Head>, Status> {
    Ok(block_on(ProfilesClient::new(channel.clone()).push(PushRequest { after, events }))?.into_inner().head)
}

fn pull(channel: &Channel, heads: Vec<Head>, page_size: u32) -> Result<PullResponse, Status> {
    Ok(block_on(ProfilesClient::new(channel.clone()).pull(PullRequest { heads, page_size }))?.into_inner())
}
