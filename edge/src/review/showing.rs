//! What the review page reads.

use std::io::Cursor as Buffer;
use std::sync::Arc;

use anyhow::Context;
use axum::Json;
use axum::extract::{self, Path, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use saytag_files::picture;
use saytag_net::pages::{Answer, blocking};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Review;
use super::card::Card;
use crate::audio::{self, Recording};
use crate::catalog::{Cursor, Query, write_csv};
use crate::qr;

const PAGE: usize = 48;
const LARGE_SIDE: u32 = 1500;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    text: String,
    day: String,
    cursor: String,
    /// Without the photos.
    counts: bool,
}

impl Search {
    fn query(&self, review: &Review) -> anyhow::Result<Query> {
        // The names of a hierarchy may have spaces.
        let separators = if self.text.contains('|') { &[','][..] } else { &[',', ' '] };
        let day = Some(&self.day).filter(|day| !day.is_empty()).map(|day| day.parse()).transpose()?;
        Ok(Query {
            words: self.text.split(separators).map(|word| word.trim().to_owned()).collect(),
            from: day,
            to: day,
            folder: review.folder.clone(),
            sure: false,
            doubtful_first: true,
            cursor: Cursor::read(&self.cursor)?,
        })
    }
}

pub async fn photos(State(review): State<Arc<Review>>, search: extract::Query<Search>) -> Answer<Json<Value>> {
    blocking(move || {
        let mut results = review.catalog.search(&search.query(&review)?)?;
        let page = results.by_ref().take(if search.counts { 0 } else { PAGE }).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(Json(json!({
            "cursor": page.last().filter(|_| results.has_more()).map(|last| last.cursor.text()),
            "cards": page.into_iter().map(|found| Card::of(&found.entry, found.runners_up)).collect::<Vec<_>>(),
            "total": results.total,
            "doubtful": results.doubtful,
            "away": results.away.len(),
            "away_doubtful": results.away.iter().filter(|entry| entry.is_doubtful()).count(),
            "has_phone": review.phone.is_some(),
        })))
    })
    .await
}

pub async fn csv(State(review): State<Arc<Review>>, search: extract::Query<Search>) -> Answer<impl IntoResponse> {
    blocking(move || {
        // Without this mark, Excel takes the file for another encoding.
        let mut bytes = "\u{feff}".as_bytes().to_vec();
        write_csv(review.catalog.search(&search.query(&review)?)?, &mut bytes)?;
        Ok((
            [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=photos.csv")],
            bytes,
        ))
    })
    .await
}

pub async fn phone(State(review): State<Arc<Review>>) -> Answer<Json<Value>> {
    let link = review.phone.as_deref().context("start `saytag watch` with --phone")?;
    Ok(Json(json!({ "link": link, "code": qr::svg(link)? })))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    /// Whatever is there at once. A camera's own thumbnail is blurred, but takes a hundredth of the time.
    Glimpse,
    Small,
    Large,
}

pub async fn picture(
    State(review): State<Arc<Review>>,
    Path((id, size)): Path<(String, Size)>,
) -> Answer<impl IntoResponse> {
    let own = review.clone();
    let (photos, ready) = blocking(move || {
        let photos: Vec<_> = own.entry(&id)?.photos().map(ToOwned::to_owned).collect();
        let cached = || photos.iter().find_map(|photo| own.thumbnails.cached(photo)).filter(|_| size != Size::Large);
        let glimpse = || photos.iter().filter(|_| size == Size::Glimpse).find_map(|photo| picture::glimpse(photo));
        let ready = cached().or_else(glimpse);
        Ok((photos, ready))
    })
    .await?;
    let jpeg = match ready {
        Some(jpeg) => Some(jpeg),
        None => {
            let (_turn, own) = (review.decoding.acquire().await, review.clone());
            let make = move |photo: &std::path::Path| match size {
                Size::Large => picture::preview(photo, LARGE_SIDE),
                _ => own.thumbnails.make(photo),
            };
            blocking(move || Ok(photos.iter().find_map(|photo| make(photo).ok()))).await?
        }
    };
    let (kind, bytes) = match jpeg {
        Some(jpeg) => ("image/jpeg", jpeg),
        None => ("image/svg+xml", include_bytes!("../../pages/no-picture.svg").to_vec()),
    };
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "private, max-age=600")], bytes))
}

/// All of the shot's memos as one WAV, since browsers play few of the formats that cameras record.
pub async fn memo(State(review): State<Arc<Review>>, Path(id): Path<String>) -> Answer<impl IntoResponse> {
    blocking(move || {
        let decode =
            |memo: &String| saytag_files::no_panic(|| Recording::open(memo.as_ref())?.decode()).context(memo.clone());
        let (sounds, mut wav) =
            (review.entry(&id)?.memos().iter().map(decode).collect::<Vec<_>>(), Buffer::new(Vec::new()));
        let any = sounds.iter().any(Result::is_ok);
        let sounds = sounds.into_iter().filter(|sound| !any || sound.is_ok()).collect::<anyhow::Result<Vec<_>>>()?;
        audio::write_wav(&sounds.concat(), &mut wav)?;
        Ok(([(CONTENT_TYPE, "audio/wav")], wav.into_inner()))
    })
    .await
}
