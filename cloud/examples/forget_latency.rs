//! Times one team's posts while another user's `forget` compacts a sled store: `forget_latency SERVER_BINARY [MEGABYTES]`.
//!
//! It starts the server in a temporary directory. Half of the store is profile events, and half is shots with
//! previews. A post's latency runs from when it was due, so a stall cannot hide the posts behind it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use saytag_common::Tag;
use saytag_common::profile::{Event, ShotKey, read_system_clock, tombstone};
use saytag_common::sync::MOST_EVENTS_IN_A_BLOCK;
use saytag_net::client::{Channel, connect};
use saytag_proto::v1::profiles_client::ProfilesClient;
use saytag_proto::v1::triage_client::TriageClient;
use saytag_proto::v1::{Head, PostRequest, PushRequest, Sighting};
use tokio::time::{Instant, sleep_until};

const DEFAULT_MEGABYTES: usize = 250;
const PREVIEW_BYTES: usize = 15_000;
const SHOTS_PER_POST: usize = 8;
const BLOCKS_PER_USER: usize = 10;
const POST_INTERVAL: Duration = Duration::from_millis(50);
const IDLE_DURATION: Duration = Duration::from_secs(5);
const COMPACTION_TIMEOUT: Duration = Duration::from_secs(240);
const FORGOTTEN_TAG: &str = "quillfeather";

struct Server {
    binary: String,
    home: tempfile::TempDir,
    process: Child,
    url: String,
}

fn create_command(binary: &str, home: &Path) -> Command {
    let mut command = Command::new(binary);
    command.env("SAYTAG_CLOUD_HOME", home).env_remove("SAYTAG_CLOUD_DATABASE").stdout(Stdio::piped());
    command
}

impl Server {
    fn start(binary: String) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let arguments = ["serve", "--listen", "127.0.0.1:0", "--log", "warn"];
        let mut process = create_command(&binary, home.path()).args(arguments).spawn()?;
        let output = BufReader::new(process.stdout.take().context("the server has no standard output")?);
        let url = output.lines().next().context("the server did not start")??;
        Ok(Self { binary, home, process, url })
    }

    fn run_command(&self, arguments: &[&str]) -> Result<String> {
        let output = create_command(&self.binary, self.home.path()).args(arguments).output()?;
        ensure!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    fn add_user(&self, name: &str) -> Result<Channel> {
        connect(&self.url, self.run_command(&["user", "add", name])?.trim(), None, None)
    }

    /// A compaction ends by removing the store's first generation.
    fn has_compacted(&self) -> bool {
        !self.home.path().join("store/1").exists()
    }

    fn measure_megabytes(&self) -> u64 {
        let store_directory = self.home.path().join("store");
        let files = saytag_files::files_below(&store_directory, |_| false);
        files.flatten().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum::<u64>() / 1_000_000
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

async fn post_shots(channel: Channel, shot_count: usize) -> Result<()> {
    let create_sighting =
        |_| Sighting { id: saytag_net::random_hex(16), preview: vec![1; PREVIEW_BYTES], ..Default::default() };
    let sightings = (0..shot_count).map(create_sighting).collect();
    TriageClient::new(channel).post(PostRequest { device: "bench".into(), backlog: 0, sightings }).await?;
    Ok(())
}

async fn push_events(channel: &Channel, events: impl IntoIterator<Item = Event>) -> Result<()> {
    let after = Some(Head { device: saytag_net::random_hex(16), ..Default::default() });
    let events = events.into_iter().map(|event| (read_system_clock(), event).into()).collect();
    ProfilesClient::new(channel.clone()).push(PushRequest { after, events }).await?;
    Ok(())
}

fn create_shot_event(index: usize, tag: String) -> Event {
    Event::Shot { shot: ShotKey::named(&(index / 4).to_string()), tag: Tag::new(tag), present: true }
}

/// Fills the store until its live data has `megabytes`.
async fn fill_store(server: &Server, megabytes: usize) -> Result<()> {
    let half_bytes = megabytes * 500_000;
    let filler = server.add_user("filler")?;
    for _ in 0..half_bytes / PREVIEW_BYTES / SHOTS_PER_POST {
        post_shots(filler.clone(), SHOTS_PER_POST).await?;
    }
    let mut event_bytes = 0;
    while event_bytes < half_bytes {
        let user = server.add_user(&format!("user {event_bytes}"))?;
        for block in 0..BLOCKS_PER_USER {
            let indexes = block * MOST_EVENTS_IN_A_BLOCK..(block + 1) * MOST_EVENTS_IN_A_BLOCK;
            let events: Vec<Event> =
                indexes.map(|index| create_shot_event(index, format!("keyword number {}", index % 997))).collect();
            event_bytes += events.iter().map(Event::size).sum::<usize>();
            push_events(&user, events).await?;
        }
    }
    Ok(())
}

/// Posts at a steady rate until `is_done`, and prints the latencies.
async fn measure_posts(label: &str, channel: &Channel, is_done: impl Fn(Duration) -> bool) -> Result<()> {
    let start = Instant::now();
    let mut calls = Vec::new();
    while !is_done(start.elapsed()) {
        ensure!(start.elapsed() < COMPACTION_TIMEOUT, "the compaction did not end within {COMPACTION_TIMEOUT:?}");
        let due = start + POST_INTERVAL * calls.len() as u32;
        sleep_until(due).await;
        let channel = channel.clone();
        calls.push(tokio::spawn(async move { post_shots(channel, 1).await.map(|()| due.elapsed()) }));
    }
    let seconds = start.elapsed().as_secs_f64();
    let mut latencies = Vec::new();
    for call in calls {
        latencies.push(call.await??.as_secs_f64() * 1000.0);
    }
    latencies.sort_by(f64::total_cmp);
    let [median, p99, max] =
        [50, 99, 100].map(|percentile| latencies[(latencies.len() * percentile).div_ceil(100) - 1]);
    let post_count = latencies.len();
    println!("{label}: {post_count} posts in {seconds:.1} s, median {median:.1} ms, p99 {p99:.1} ms, max {max:.1} ms");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let binary = arguments.next().context("give the path of saytag-cloud, and optionally the store's megabytes")?;
    let megabytes = arguments.next().map_or(Ok(DEFAULT_MEGABYTES), |text| text.parse())?;
    let server = Server::start(binary)?;
    fill_store(&server, megabytes).await?;
    let poster = server.add_user("poster")?;
    let forgetter = server.add_user("forgetter")?;
    push_events(&forgetter, [create_shot_event(0, FORGOTTEN_TAG.into())]).await?;
    // This returns once the global model has all that was pushed.
    server.run_command(&["import", "list"])?;
    println!("store: {megabytes} MB of data, {} MB on disk", server.measure_megabytes());

    measure_posts("idle", &poster, |elapsed| elapsed >= IDLE_DURATION).await?;
    push_events(&forgetter, [Event::ForgetTag { hash: tombstone(FORGOTTEN_TAG) }]).await?;
    measure_posts("during forget", &poster, |_| server.has_compacted()).await
}
