//! Turns a Whisper repository (safetensors) into whisper.cpp's model file, one piece at a time.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::adapter::Term;
use super::mel_filters::{FREQUENCY_COUNT, compute_mel_filters};
use super::quantise::{BLOCK, Encoding};

/// The files of the repository that the conversion reads.
pub const FILES: [&str; 4] = [CONFIG, PREPROCESSOR, VOCABULARY, WEIGHTS];
const CONFIG: &str = "config.json";
const PREPROCESSOR: &str = "preprocessor_config.json";
const VOCABULARY: &str = "vocab.json";
pub const WEIGHTS: &str = "model.safetensors";

const MAGIC: usize = 0x6767_6d6c;
/// Version 2 of ggml's quantisation, and its file type "mostly q8_0".
const FILE_TYPE: usize = 2007;
/// Whole rows of any matrix that has an adapter.
const WEIGHTS_AT_ONCE: usize = 1 << 18;
/// whisper.cpp derives the ids of the special tokens from the vocabulary's size: English, multilingual, and large-v3.
const VOCABULARY_SIZES: [usize; 3] = [51_864, 51_865, 51_866];

#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    d_model: usize,
    num_mel_bins: usize,
    max_source_positions: usize,
    encoder_attention_heads: usize,
    encoder_layers: usize,
    max_target_positions: usize,
    decoder_attention_heads: usize,
    decoder_layers: usize,
}

#[derive(Deserialize)]
struct Preprocessor {
    /// Newer repositories, such as that of large-v3, leave them to be computed.
    mel_filters: Option<Vec<Vec<f32>>>,
}

/// All that the conversion reads besides the tensors' data.
struct Description {
    config: Config,
    mel_filters: Vec<Vec<f32>>,
    vocabulary: HashMap<String, usize>,
    tensors: Metadata,
}

/// Whether [`to_ggml`] can convert the model. `weights` needs to hold only the header of [`WEIGHTS`].
pub fn check_model(directory: &Path, weights: &mut impl Read) -> Result<()> {
    read_description(directory, weights).map(drop)
}

/// Leaves `weights` at the first tensor's data.
fn read_description(directory: &Path, weights: &mut impl Read) -> Result<Description> {
    let config: Config = read_json(directory, CONFIG)?;
    let Config { vocab_size, d_model, num_mel_bins, .. } = config;
    ensure!(
        VOCABULARY_SIZES.contains(&vocab_size),
        "{CONFIG} has vocab_size {vocab_size}, but whisper.cpp needs one of {VOCABULARY_SIZES:?}"
    );
    ensure!(d_model.is_multiple_of(BLOCK), "{CONFIG} has d_model {d_model}, which is no multiple of {BLOCK}");
    ensure!(num_mel_bins <= FREQUENCY_COUNT, "{CONFIG} has num_mel_bins {num_mel_bins}, more than {FREQUENCY_COUNT}");

    let published_filters = read_json::<Preprocessor>(directory, PREPROCESSOR)?.mel_filters;
    let mel_filters = published_filters.unwrap_or_else(|| compute_mel_filters(num_mel_bins));
    ensure!(
        mel_filters.len() == num_mel_bins && mel_filters.iter().all(|filter| filter.len() == FREQUENCY_COUNT),
        "the mel_filters of {PREPROCESSOR} are not {num_mel_bins} rows of {FREQUENCY_COUNT} numbers"
    );
    let vocabulary = read_json(directory, VOCABULARY)?;
    let tensors = saytag_files::tensors::header(weights).context(WEIGHTS)?;
    check_tensors(&tensors, &config).context(WEIGHTS)?;
    Ok(Description { config, mel_filters, vocabulary, tensors })
}

fn check_tensors(tensors: &Metadata, config: &Config) -> Result<()> {
    let width = config.d_model;
    let name_last_layer = |side: &str, layer_count: usize| format!("{side}.layers.{}.fc1", layer_count.max(1) - 1);
    let expected_shapes = [
        ("encoder.conv1".to_owned(), vec![width, config.num_mel_bins, 3]),
        ("decoder.embed_tokens".to_owned(), vec![config.vocab_size, width]),
        (name_last_layer("encoder", config.encoder_layers), vec![width.saturating_mul(4), width]),
        (name_last_layer("decoder", config.decoder_layers), vec![width.saturating_mul(4), width]),
    ];
    for (layer, expected_shape) in expected_shapes {
        let name = format!("model.{layer}.weight");
        let shape = &tensors.info(&name).with_context(|| format!("it has no tensor {name}"))?.shape;
        ensure!(*shape == expected_shape, "{name} has the shape {shape:?}, but whisper.cpp needs {expected_shape:?}");
    }
    for (name, tensor) in tensors.tensors() {
        get_number_decoder(tensor.dtype).context(name)?;
    }
    Ok(())
}

/// Reads one number from the start of a slice.
type NumberDecoder = fn(&[u8]) -> f32;

fn get_number_decoder(dtype: Dtype) -> Result<NumberDecoder> {
    Ok(match dtype {
        Dtype::F32 => |b| f32::from_le_bytes([b[0], b[1], b[2], b[3]]),
        Dtype::F16 => |b| f16::from_le_bytes([b[0], b[1]]).to_f32(),
        Dtype::BF16 => |b| bf16::from_le_bytes([b[0], b[1]]).to_f32(),
        other => bail!("it holds {other:?} numbers, but only F32, F16 and BF16 can be converted"),
    })
}

pub fn to_ggml(directory: &Path, adapted: bool, out: &mut impl Write) -> Result<()> {
    let mut weights = BufReader::new(File::open(directory.join(WEIGHTS))?);
    let Description { config, mel_filters, vocabulary, tensors } = read_description(directory, &mut weights)?;
    let encoder = [config.max_source_positions, config.d_model, config.encoder_attention_heads, config.encoder_layers];
    let decoder = [config.max_target_positions, config.d_model, config.decoder_attention_heads, config.decoder_layers];
    write_numbers(out, [MAGIC, config.vocab_size])?;
    write_numbers(out, encoder.into_iter().chain(decoder))?;
    write_numbers(out, [config.num_mel_bins, FILE_TYPE])?;

    write_numbers(out, [mel_filters.len(), FREQUENCY_COUNT])?;
    mel_filters.iter().flatten().try_for_each(|weight| out.write_all(&weight.to_le_bytes()))?;

    write_vocabulary(vocabulary, out)?;
    write_tensors(&tensors, weights, adapted, out).context(WEIGHTS)
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    serde_json::from_slice(&fs::read(folder.join(name))?)
        .with_context(|| format!("{name} is not that of a Whisper model that saytag can convert"))
}

fn write_numbers(out: &mut impl Write, numbers: impl IntoIterator<Item = usize>) -> Result<()> {
    for number in numbers {
        out.write_all(&u32::try_from(number)?.to_le_bytes())?;
    }
    Ok(())
}

fn write_vocabulary(ids: HashMap<String, usize>, out: &mut impl Write) -> Result<()> {
    // The tokenizer writes a printable byte as itself, and the n-th other byte as U+0100 + n.
    let unprintable: Vec<u8> = (0..=32).chain(127..=160).chain([173]).collect();
    let byte = |c: char| u8::try_from(c).ok().or_else(|| unprintable.get(c as usize - 256).copied());
    let mut tokens: Vec<(usize, String)> = ids.into_iter().map(|(text, id)| (id, text)).collect();
    tokens.sort_unstable();
    write_numbers(out, [tokens.len()])?;
    for (_, text) in tokens {
        let bytes: Vec<u8> = text.chars().map(byte).collect::<Option<_>>().context(VOCABULARY)?;
        write_numbers(out, [bytes.len()])?;
        out.write_all(&bytes)?;
    }
    Ok(())
}

fn write_tensors(tensors: &Metadata, mut file: BufReader<File>, adapted: bool, out: &mut impl Write) -> Result<()> {
    for name in tensors.offset_keys() {
        let tensor = tensors.info(&name).context("a tensor has no description")?;
        match name.strip_prefix("model.") {
            Some(name) => {
                let term = if adapted { Term::of(name, &tensor.shape)? } else { None };
                write_tensor(&ggml_name(name), tensor, term, &mut file, out)?
            }
            // The output projection, which repeats the token embedding.
            None => file.seek_relative((tensor.data_offsets.1 - tensor.data_offsets.0).try_into()?)?,
        }
    }
    Ok(())
}

fn write_tensor(
    name: &str,
    tensor: &TensorInfo,
    term: Option<Term>,
    data: &mut impl Read,
    out: &mut impl Write,
) -> Result<()> {
    let mut shape = tensor.shape.clone();
    let encoding = match shape.len() {
        3 => Encoding::F16,
        2 if !name.ends_with("positional_embedding") => Encoding::Q8,
        _ => Encoding::F32,
    };
    if name.contains(".conv") && name.ends_with(".bias") {
        shape.push(1);
    }
    write_numbers(out, [shape.len(), name.len(), encoding as usize])?;
    write_numbers(out, shape.iter().rev().copied())?;
    out.write_all(name.as_bytes())?;

    let number = get_number_decoder(tensor.dtype)?;
    let width = tensor.dtype.bitsize() / 8;
    let size: usize = shape.iter().product();
    let (mut raw, mut encoded) = (Vec::new(), Vec::new());
    for before in (0..size).step_by(WEIGHTS_AT_ONCE) {
        raw.resize(WEIGHTS_AT_ONCE.min(size - before) * width, 0);
        data.read_exact(&mut raw)?;
        encoded.clear();
        let mut weights: Vec<f32> = raw.chunks_exact(width).map(number).collect();
        term.iter().for_each(|term| term.add(&mut weights, before));
        encoding.encode(&weights, &mut encoded);
        out.write_all(&encoded)?;
    }
    Ok(())
}

/// whisper.cpp keeps OpenAI's names for the tensors; the repositories use those of Transformers.
fn ggml_name(name: &str) -> String {
    const RENAMES: [(&str, &str); 15] = [
        (".layers.", ".blocks."),
        ("encoder.layer_norm", "encoder.ln_post"),
        ("decoder.layer_norm", "decoder.ln"),
        ("embed_positions.weight", "positional_embedding"),
        ("embed_tokens", "token_embedding"),
        ("final_layer_norm", "mlp_ln"),
        ("_layer_norm", "_ln"),
        ("self_attn", "attn"),
        ("encoder_attn", "cross_attn"),
        ("q_proj", "query"),
        ("k_proj", "key"),
        ("v_proj", "value"),
        ("out_proj", "out"),
        ("fc1", "mlp.0"),
        ("fc2", "mlp.2"),
    ];
    RENAMES.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to))
}
