//! The first run, against a local hub that serves a Whisper model of one tiny layer.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use saytag_tests::*;
use serde_json::json;

const WIDTH: usize = 64;
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";

type Files = BTreeMap<&'static str, Vec<u8>>;

fn build_weights(mel_count: usize, token_count: usize) -> Vec<u8> {
    let mut shapes: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut layer = |name: String, shape: &[usize]| {
        if !name.contains("embed") && !name.ends_with("k_proj") {
            shapes.insert(format!("model.{name}.bias"), vec![shape[0]]);
        }
        shapes.insert(format!("model.{name}.weight"), shape.to_vec());
    };
    layer("encoder.conv1".into(), &[WIDTH, mel_count, 3]);
    layer("encoder.conv2".into(), &[WIDTH, WIDTH, 3]);
    layer("decoder.embed_tokens".into(), &[token_count, WIDTH]);
    for (side, positions, attentions) in
        [("encoder", 1500, &["self_attn"][..]), ("decoder", 448, &["self_attn", "encoder_attn"])]
    {
        layer(format!("{side}.embed_positions"), &[positions, WIDTH]);
        layer(format!("{side}.layer_norm"), &[WIDTH]);
        layer(format!("{side}.layers.0.final_layer_norm"), &[WIDTH]);
        layer(format!("{side}.layers.0.fc1"), &[4 * WIDTH, WIDTH]);
        layer(format!("{side}.layers.0.fc2"), &[WIDTH, 4 * WIDTH]);
        for attention in attentions {
            layer(format!("{side}.layers.0.{attention}_layer_norm"), &[WIDTH]);
            ["q", "k", "v", "out"]
                .iter()
                .for_each(|part| layer(format!("{side}.layers.0.{attention}.{part}_proj"), &[WIDTH; 2]));
        }
    }
    let mut end = 0;
    let describe = |(name, shape): (String, Vec<usize>)| {
        let start = end;
        end += 2 * shape.iter().product::<usize>();
        (name, json!({ "dtype": "F16", "shape": shape, "data_offsets": [start, end] }))
    };
    let header = serde_json::to_vec(&shapes.into_iter().map(describe).collect::<BTreeMap<_, _>>()).unwrap();
    // Small positive numbers that differ from place to place.
    let numbers = (0..end / 2).flat_map(|at| [(at % 251) as u8, 0x20]);
    (header.len() as u64).to_le_bytes().into_iter().chain(header).chain(numbers).collect()
}

fn build_files(mel_count: usize, token_count: usize, preprocessor: serde_json::Value) -> Files {
    let config = json!({
        "vocab_size": token_count, "d_model": WIDTH, "num_mel_bins": mel_count,
        "max_source_positions": 1500, "max_target_positions": 448,
        "encoder_attention_heads": 1, "encoder_layers": 1, "decoder_attention_heads": 1, "decoder_layers": 1,
    });
    let letters = ('!'..='~').chain(['Ġ']).enumerate();
    let vocabulary: serde_json::Value = letters.map(|(id, letter)| (letter.to_string(), id)).collect();
    Files::from([
        ("config.json", config.to_string().into()),
        ("preprocessor_config.json", preprocessor.to_string().into()),
        ("vocab.json", vocabulary.to_string().into()),
        (WEIGHTS, build_weights(mel_count, token_count)),
    ])
}

fn build_english_files() -> Files {
    build_files(80, 51_864, json!({ "mel_filters": vec![vec![0.01; 201]; 80] }))
}

/// As the hub publishes it: SHA-256 for a large file, and Git's id for a small one.
fn compute_hash(name: &str, bytes: &[u8]) -> String {
    let (program, prefix) =
        if name == WEIGHTS { ("sha256sum", String::new()) } else { ("sha1sum", format!("blob {}\0", bytes.len())) };
    let mut child = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&[prefix.as_bytes(), bytes].concat()).unwrap();
    Run::from(child.wait_with_output().unwrap()).output.split(' ').next().unwrap().to_owned()
}

#[derive(Default)]
struct HubState {
    files: Files,
    /// The next transfer of the weights ends after so many bytes.
    cut_offset: Option<usize>,
    /// The file that is sent with one wrong bit.
    corrupt_file: Option<&'static str>,
    /// The status and further header lines with which the next requests are refused, the last first.
    refusals: Vec<&'static str>,
    paths: Vec<String>,
    /// Where each transfer of the weights started, apart from that of their header.
    weight_offsets: Vec<usize>,
}

impl HubState {
    /// The status line's end with any headers, and the body.
    fn build_response(&mut self, request: &[String]) -> (String, Vec<u8>) {
        let path = request[0].split(' ').nth(1).unwrap();
        self.paths.push(path.to_owned());
        if let Some(refusal) = self.refusals.pop() {
            return (refusal.to_owned(), Vec::new());
        }
        let name = path.rsplit('/').next().unwrap();
        let Some(mut body) = self.files.get(name).filter(|_| !path.starts_with("/test/other/")).cloned() else {
            return ("404 Not Found".to_owned(), Vec::new());
        };
        if !path.starts_with("/cdn/") {
            let hash = compute_hash(name, &body);
            let headers = format!("location: /cdn/{name}\r\nx-linked-etag: \"{hash}\"\r\nx-repo-commit: {COMMIT}");
            return (format!("302 Found\r\n{headers}"), Vec::new());
        }
        if self.corrupt_file == Some(name) {
            let index = body.len() - 3;
            body[index] ^= 1;
        }
        let range = request.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let (start, last) =
            range.map_or((0, None), |(start, last)| (start.parse().unwrap(), last.parse::<usize>().ok()));
        let body = body[start..last.map_or(body.len(), |last| last + 1)].to_vec();
        if name == WEIGHTS && last.is_none() {
            self.weight_offsets.push(start);
        }
        (format!("{} OK\r\netag: \"1\"", if range.is_some() { 206 } else { 200 }), body)
    }

    fn serve(&mut self, mut stream: TcpStream) {
        let request: Vec<String> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let transfer_count = self.weight_offsets.len();
        let (status, mut body) = self.build_response(&request);
        let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
        if self.weight_offsets.len() > transfer_count {
            body.truncate(self.cut_offset.take().unwrap_or(usize::MAX));
        }
        stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
    }
}

struct Hub {
    url: String,
    state: Arc<Mutex<HubState>>,
}

impl Hub {
    fn start(files: Files) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(HubState { files, ..HubState::default() }));
        let server_state = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                server_state.lock().unwrap().serve(stream.unwrap());
            }
        });
        Self { url, state }
    }

    fn lock_state(&self) -> MutexGuard<'_, HubState> {
        self.state.lock().unwrap()
    }

    fn run_tiny_model(&self, card: &Card) -> Run {
        Run::of(&mut self.first_run(card, "--model test/tiny"))
    }

    fn first_run(&self, card: &Card, options: &str) -> Command {
        let mut command = card.command(&format!("tag --dry-run --threads 1 {options} ."));
        command.env("HF_ENDPOINT", &self.url).env("NO_PROXY", "127.0.0.1").env("SAYTAG_MODELS", card.home());
        command
    }
}

fn model(card: &Card) -> Option<Vec<u8>> {
    std::fs::read(card.home().join("test--tiny.v1.bin")).ok()
}

#[test]
fn an_interrupted_download_leaves_no_model_and_is_resumed() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    hub.lock_state().cut_offset = Some(1_000_000);
    Run::of(&mut hub.first_run(&card, "--model test/tiny")).failed().says("run the command again to resume");
    assert!(model(&card).is_none());
    Run::of(&mut hub.first_run(&card, "--model test/tiny")).succeeded();

    let other = Card::with_one_shot();
    Run::of(&mut hub.first_run(&other, "--model test/tiny")).succeeded();
    assert_eq!(hub.lock_state().weight_offsets, [0, 999_999, 0]);
    assert!(model(&card).unwrap() == model(&other).unwrap());
}

#[test]
fn two_first_runs_at_once_download_once() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    for run in [(); 2].map(|()| hub.first_run(&card, "--model test/tiny").spawn().unwrap()) {
        Run::from(run.wait_with_output().unwrap()).succeeded();
    }
    assert_eq!(hub.lock_state().weight_offsets, [0]);

    let whole = model(&card).unwrap();
    card.write("whole.bin", &whole);
    card.write("half.bin", &whole[..whole.len() / 2]);
    card.run("tag --model whole.bin .").succeeded();
    card.run("tag --model half.bin .").failed().says("half.bin: not a whole whisper.cpp model");
}

#[test]
fn a_repositorys_files_in_a_folder_give_the_same_model_as_a_download() {
    let (card, offline) = (Card::with_one_shot(), Card::default());
    Run::of(&mut Hub::start(build_english_files()).first_run(&card, "--model test/tiny")).succeeded();
    for (name, bytes) in build_english_files() {
        offline.write(name, bytes);
    }
    Run::of(offline.command("model install . --as test/tiny").env("SAYTAG_MODELS", offline.home())).succeeded();
    assert!(model(&offline).unwrap() == model(&card).unwrap());
    let as_pinned_model =
        Run::of(offline.command("model install . --as small.en").env("SAYTAG_MODELS", offline.home()));
    as_pinned_model.failed().says("model.safetensors has SHA-256");
}

#[test]
fn an_unknown_name_or_offline_gets_a_message_and_no_download() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    Run::of(&mut hub.first_run(&card, "--model test/other")).failed().says("cannot get the speech model test/other");
    Run::of(&mut hub.first_run(&card, "--model test/tiny --offline")).failed().says("run once without --offline");
    assert!(hub.lock_state().weight_offsets.is_empty());
}

#[test]
fn file_that_differs_from_its_published_hash_is_refused_and_downloaded_again() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    for (name, expected) in [("vocab.json", "vocab.json has Git blob id"), (WEIGHTS, "model.safetensors has SHA-256")] {
        hub.lock_state().corrupt_file = Some(name);
        hub.run_tiny_model(&card).failed().says(expected);
        assert!(model(&card).is_none());
    }
    hub.lock_state().corrupt_file = None;
    hub.run_tiny_model(&card).succeeded();
    assert!(hub.lock_state().paths.contains(&format!("/test/tiny/resolve/{COMMIT}/{WEIGHTS}")));
}

#[test]
fn damaged_partial_download_is_replaced_in_the_same_run() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    hub.lock_state().cut_offset = Some(1000);
    hub.run_tiny_model(&card).failed();
    std::fs::write(card.home().join("test--tiny.download").join(WEIGHTS), [0; 1000]).unwrap();
    hub.run_tiny_model(&card).succeeded();
    assert_eq!(hub.lock_state().weight_offsets, [0, 999, 0]);
}

#[test]
fn default_model_is_requested_at_its_pinned_revision_and_other_content_is_refused() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    // The hub's own hashes fit its files.
    for options in ["", "--model small.en"] {
        Run::of(&mut hub.first_run(&card, options)).failed().says("config.json has SHA-256");
    }
    assert!(hub.lock_state().paths.iter().all(|path| !path.contains("/main/")));
}

#[test]
fn rate_limit_and_server_error_are_retried_and_reported_as_what_they_are() {
    let card = Card::with_one_shot();
    let hub = Hub::start(build_english_files());
    for (refusal, expected) in [
        ("429 Too Many Requests\r\nretry-after: 0", "HTTP 429 Too Many Requests) after 6 attempts"),
        ("429 Too Many Requests\r\nretry-after: 7200", "try again in 7200 s"),
    ] {
        hub.lock_state().refusals = vec![refusal; 10];
        let run = hub.run_tiny_model(&card).failed();
        assert!(!run.says("limits the rate").says(expected).messages.contains("check the connection"));
    }
    hub.lock_state().refusals = vec!["429 Too Many Requests\r\nretry-after: 0", "503 Service Unavailable"];
    hub.run_tiny_model(&card).succeeded().says("HTTP 503 Service Unavailable); trying again in 1 s");
}

#[test]
fn model_with_the_shape_of_large_v3_converts_and_runs() {
    let hub = Hub::start(build_files(128, 51_866, json!({ "feature_size": 128 })));
    assert_eq!(hub.run_tiny_model(&Card::with_one_shot()).succeeded().output.lines().count(), 1);
}

#[test]
fn model_that_cannot_convert_is_refused_before_its_weights_are_downloaded() {
    for (name, bytes, expected) in [
        ("config.json", br#"{"model_type":"bert"}"#.to_vec(), "config.json is not that of a Whisper model"),
        (WEIGHTS, build_weights(128, 51_864), "conv1.weight has the shape [64, 128, 3]"),
    ] {
        let card = Card::with_one_shot();
        let hub = Hub::start(build_english_files());
        hub.lock_state().files.insert(name, bytes);
        hub.run_tiny_model(&card).failed().says(expected);
        assert!(hub.lock_state().weight_offsets.is_empty());
        assert!(!card.home().join("test--tiny.download").exists());
    }
}
