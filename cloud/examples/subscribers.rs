//! Times the way from a post to each of 200 subscribers: `subscribers URL OTHER_URL TOKEN`.
//!
//! Shots are posted to the first server, ten a second. Every second subscriber is on the other.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use saytag_net::client::connect;
use saytag_proto::v1::feed_item::Kind;
use saytag_proto::v1::triage_client::TriageClient;
use saytag_proto::v1::{PostRequest, Rule, Sighting, SubscribeRequest};

const SUBSCRIBERS: usize = 200;
const SHOTS: usize = 200;
const PREVIEW_BYTES: usize = 15_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, url, other, token] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give two URLs and the token")
    };
    let (start, mut readers) = (Instant::now(), Vec::new());
    for (number, url) in (0..SUBSCRIBERS).zip([url, other].into_iter().cycle()) {
        let rules = vec![Rule { any: vec![format!("word{number}"), "victims".into()], ..Default::default() }];
        let request = SubscribeRequest { rules, cursor: String::new(), previews: true };
        let mut items = TriageClient::new(connect(url, token, None, None)?).subscribe(request).await?.into_inner();
        readers.push(tokio::spawn(async move {
            let mut times = Vec::new();
            while times.len() < SHOTS {
                if let Some(Kind::Match(found)) = items.message().await?.context("the feed ended")?.kind {
                    times.push(start.elapsed().as_secs_f64() - found.sighting.unwrap_or_default().id.parse::<f64>()?);
                }
            }
            anyhow::Ok(times)
        }));
    }
    let (mut device, mut pace) =
        (TriageClient::new(connect(url, token, None, None)?), tokio::time::interval(Duration::from_millis(100)));
    for _ in 0..SHOTS {
        pace.tick().await;
        let (id, tags) =
            (start.elapsed().as_secs_f64().to_string(), ["victim", "north", "stairs"].map(String::from).into());
        let sightings = vec![Sighting { id, tags, preview: vec![0; PREVIEW_BYTES], ..Default::default() }];
        device.post(PostRequest { device: "bench".into(), backlog: 0, sightings }).await?;
    }
    let mut times = Vec::new();
    for reader in readers {
        times.extend(reader.await??);
    }
    times.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|at| 1000.0 * times[times.len() * at / 100]);
    println!("{} deliveries, median {median:.1} ms, p99 {p99:.1} ms", times.len());
    Ok(())
}
