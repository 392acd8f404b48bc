//! Calls `Rescore` at a steady rate, and prints what the callers saw: `load URL TOKEN ANSWERS RATE SECONDS`.
//!
//! ANSWERS holds lines of `saytag tag --json`. A call's time runs from when it was due, so a server
//! that falls behind cannot hide it.

use std::time::Duration;

use anyhow::{Result, bail};
use saytag_common::Slot;
use saytag_proto::v1::RescoreRequest;
use saytag_proto::v1::tags_client::TagsClient;
use tokio::time::{Instant, sleep_until};

const CONNECTIONS: usize = 16;

#[derive(serde::Deserialize)]
struct Answer {
    slots: Vec<Slot>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, url, token, answers, rate, seconds] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give the URL, the token, the answers, the calls a second, and the seconds")
    };
    let (rate, seconds): (u32, u32) = (rate.parse()?, seconds.parse()?);
    let request = |line: &str| {
        let lists = serde_json::from_str::<Answer>(line)?.slots.iter().map(|slot| slot.candidates[..].into()).collect();
        Ok(RescoreRequest { lists, ..Default::default() })
    };
    let requests: Vec<RescoreRequest> =
        std::fs::read_to_string(answers)?.lines().map(request).collect::<Result<_>>()?;
    let mut clients = Vec::new();
    for _ in 0..CONNECTIONS {
        let mut client = TagsClient::new(saytag_net::client::connect(url, token, None, None)?);
        client.rescore(RescoreRequest::default()).await?;
        clients.push(client);
    }
    let (start, mut calls) = (Instant::now(), Vec::new());
    for (number, (client, request)) in (0..rate * seconds).zip(clients.iter().cycle().zip(requests.iter().cycle())) {
        let (due, mut client, request) =
            (start + Duration::from_secs(1) * number / rate, client.clone(), request.clone());
        sleep_until(due).await;
        calls.push(tokio::spawn(async move { client.rescore(request).await.map(|_| due.elapsed()) }));
    }
    let mut times = Vec::new();
    for call in calls {
        times.push(call.await??.as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    let (done, [median, p99]) =
        (times.len() as f64 / start.elapsed().as_secs_f64(), [50, 99].map(|at| times[times.len() * at / 100]));
    println!("{done:.0} calls a second, median {median:.1} ms, p99 {p99:.1} ms");
    Ok(())
}
