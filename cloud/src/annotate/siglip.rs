//! SigLIP (`google/siglip-base-patch16-224`) on candle: pictures and words as vectors of one space.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use candle_core::{CpuStorage, D, DType, Device, InplaceOp2, Layout, Tensor};
use image::RgbImage;
use image::imageops::{self, FilterType};
use safetensors::tensor::Metadata;
use saytag_files::{download, home, tensors};
use tokenizers::{EncodeOptions, Tokenizer};

use super::{Vector, unit};

const REPOSITORY: &str = "google/siglip-base-patch16-224";
pub const SIDE: u32 = 224;
const PATCH: usize = 16;
const WIDTH: usize = 768;
const HEADS: usize = 12;
const LAYERS: usize = 12;
/// A text is padded to so many tokens, and its vector is read at the last. The padding cannot be
/// shortened: with 24 places standing in for the 64, some words' vectors keep a cosine of only 0.76.
const POSITIONS: usize = 64;
const END: u32 = 1;
const WORDS_AT_ONCE: usize = 8;

struct Weights {
    file: File,
    header: Metadata,
    start: u64,
}

impl Weights {
    /// One tensor at a time, so that the file is never in memory beside them.
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        Ok(Self { header: tensors::header(&mut file)?, start: file.stream_position()?, file })
    }

    fn tensor(&mut self, name: &str) -> Result<Tensor> {
        let info = self.header.info(name).with_context(|| format!("it has no {name}"))?;
        let mut bytes = vec![0; info.data_offsets.1 - info.data_offsets.0];
        self.file.seek(SeekFrom::Start(self.start + info.data_offsets.0 as u64))?;
        self.file.read_exact(&mut bytes)?;
        Ok(Tensor::from_raw_buffer(&bytes, DType::F32, &info.shape, &Device::Cpu)?)
    }

    fn affine(&mut self, name: &str) -> Result<Affine> {
        Ok(Affine { weight: self.tensor(&format!("{name}.weight"))?, bias: self.tensor(&format!("{name}.bias"))? })
    }

    fn feed(&mut self, name: &str, norm: &str) -> Result<Feed> {
        let [norm, up, down] = [norm, "mlp.fc1", "mlp.fc2"].map(|part| self.affine(&format!("{name}.{part}")));
        Ok(Feed { norm: norm?, up: up?, down: down? })
    }

    fn tower(&mut self, name: &str, norm: &str) -> Result<Tower> {
        let mut layer = |name: String| {
            let [norm, query, key, value, out] =
                ["layer_norm1", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"]
                    .map(|part| self.affine(&format!("{name}.{part}")));
            anyhow::Ok((
                norm?,
                Attention { query: query?, key: key?, value: value?, out: out? },
                self.feed(&name, "layer_norm2")?,
            ))
        };
        let layers = (0..LAYERS).map(|at| layer(format!("{name}.encoder.layers.{at}"))).collect::<Result<_>>()?;
        let positions = self.tensor(&format!("{name}.embeddings.position_embedding.weight"))?;
        Ok(Tower { layers, positions, norm: self.affine(&format!("{name}.{norm}"))? })
    }
}

/// Adds a row to every row, and with `true` applies GELU. candle's own ways take longer than the product before them.
struct Bias(bool);

impl InplaceOp2 for Bias {
    fn name(&self) -> &'static str {
        "bias"
    }

    fn cpu_fwd(
        &self,
        rows: &mut CpuStorage,
        _: &Layout,
        bias: &CpuStorage,
        layout: &Layout,
    ) -> candle_core::Result<()> {
        let (CpuStorage::F32(rows), Some((start, end))) = (rows, layout.contiguous_offsets()) else {
            candle_core::bail!("not plain floats")
        };
        let bias = &bias.as_slice::<f32>()?[start..end];
        for row in rows.chunks_mut(bias.len()) {
            row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
            if self.0 {
                row.iter_mut().for_each(|value| *value = gelu(*value));
            }
        }
        Ok(())
    }
}

/// With Lambert's continued fraction for tanh, which needs no call and is good to 1e-4.
fn gelu(x: f32) -> f32 {
    let inner = (0.797_884_6 * (x + 0.044_715 * x * x * x)).clamp(-4.97, 4.97);
    let square = inner * inner;
    let tanh = inner * (135_135.0 + square * (17_325.0 + square * (378.0 + square)))
        / (135_135.0 + square * (62_370.0 + square * (3_150.0 + 28.0 * square)));
    0.5 * x * (1.0 + tanh)
}

struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Affine {
    fn linear(&self, rows: &Tensor, with_gelu: bool) -> Result<Tensor> {
        let product = rows.matmul(&self.weight.flatten_from(1)?.t()?)?;
        product.inplace_op2(&self.bias, &Bias(with_gelu))?;
        Ok(product)
    }

    fn norm(&self, rows: &Tensor) -> Result<Tensor> {
        Ok(candle_nn::ops::layer_norm(rows, &self.weight, &self.bias, 1e-6)?)
    }
}

struct Attention {
    query: Affine,
    key: Affine,
    value: Affine,
    out: Affine,
}

impl Attention {
    /// Both hold the rows of `batch` sequences.
    fn apply(&self, asking: &Tensor, rows: &Tensor, batch: usize) -> Result<Tensor> {
        let heads = |affine: &Affine, rows| {
            anyhow::Ok(
                affine
                    .linear(rows, false)?
                    .reshape((batch, (), HEADS, WIDTH / HEADS))?
                    .transpose(1, 2)?
                    .contiguous()?,
            )
        };
        let logits = (heads(&self.query, asking)? * ((WIDTH / HEADS) as f64).powf(-0.5))?
            .matmul(&heads(&self.key, rows)?.t()?)?;
        let mixed = candle_nn::ops::softmax_last_dim(&logits)?.matmul(&heads(&self.value, rows)?)?;
        self.out.linear(&mixed.transpose(1, 2)?.reshape(((), WIDTH))?, false)
    }
}

struct Feed {
    norm: Affine,
    up: Affine,
    down: Affine,
}

impl Feed {
    fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        Ok((rows + self.down.linear(&self.up.linear(&self.norm.norm(rows)?, true)?, false)?)?)
    }
}

struct Tower {
    positions: Tensor,
    layers: Vec<(Affine, Attention, Feed)>,
    norm: Affine,
}

impl Tower {
    fn apply(&self, mut rows: Tensor, batch: usize) -> Result<Tensor> {
        for (norm, attention, feed) in &self.layers {
            let normed = norm.norm(&rows)?;
            rows = feed.apply(&(rows + attention.apply(&normed, &normed, batch)?)?)?;
        }
        self.norm.norm(&rows)
    }
}

pub struct Siglip {
    patches: Affine,
    vision: Tower,
    pooling: (Tensor, Attention, Feed),
    tokenizer: Tokenizer,
    tokens: Tensor,
    text: Tower,
    head: Affine,
}

impl Siglip {
    /// Downloads it on first use.
    pub fn load() -> Result<Self> {
        let folder = home::models()?.join(REPOSITORY.replace('/', "--"));
        if !folder.exists() {
            let install = |files: &Path| Ok(std::fs::rename(files, &folder)?);
            download::model(REPOSITORY, &["tokenizer.json", "model.safetensors"], "picture", &folder, install)?;
        }
        Self::read(&folder).with_context(|| format!("{} is damaged; delete it to download it again", folder.display()))
    }

    fn read(folder: &Path) -> Result<Self> {
        let mut weights = Weights::open(&folder.join("model.safetensors"))?;
        let [all, biases] =
            ["weight", "bias"].map(|part| weights.tensor(&format!("vision_model.head.attention.in_proj_{part}")));
        let (all, biases) = (all?.chunk(3, 0)?, biases?.chunk(3, 0)?);
        let [query, key, value] = [0, 1, 2].map(|at| Affine { weight: all[at].clone(), bias: biases[at].clone() });
        let attention = Attention { query, key, value, out: weights.affine("vision_model.head.attention.out_proj")? };
        Ok(Self {
            patches: weights.affine("vision_model.embeddings.patch_embedding")?,
            vision: weights.tower("vision_model", "post_layernorm")?,
            pooling: (
                weights.tensor("vision_model.head.probe")?.reshape((1, WIDTH))?,
                attention,
                weights.feed("vision_model.head", "layernorm")?,
            ),
            tokenizer: tokenizers::from_file(folder.join("tokenizer.json")).map_err(|error| anyhow!(error))?,
            tokens: weights.tensor("text_model.embeddings.token_embedding.weight")?,
            text: weights.tower("text_model", "final_layer_norm")?,
            head: weights.affine("text_model.head")?,
        })
    }

    pub fn picture(&self, picture: &RgbImage) -> Result<Vector> {
        let square = imageops::resize(picture, SIDE, SIDE, FilterType::CatmullRom);
        let (values, across) =
            (square.iter().map(|&value| f32::from(value) / 127.5 - 1.0).collect(), SIDE as usize / PATCH);
        let patches =
            Tensor::from_vec(values, (across, PATCH, across, PATCH, 3), &Device::Cpu)?.permute((0, 2, 4, 1, 3))?;
        let rows = (self.patches.linear(&patches.reshape((across * across, ()))?, false)? + &self.vision.positions)?;
        let (probe, attention, feed) = &self.pooling;
        Ok(unit(feed.apply(&attention.apply(probe, &self.vision.apply(rows, 1)?, 1)?)?.flatten_all()?.to_vec1()?))
    }

    pub fn words(&self, keys: &[&str]) -> Result<Vec<Vector>> {
        let mut vectors = Vec::new();
        for keys in keys.chunks(WORDS_AT_ONCE) {
            let mut tokens = Vec::new();
            for key in keys {
                let encoding = self
                    .tokenizer
                    .encode(*key, &EncodeOptions::no_specials())
                    .wait()
                    .map_err(|error| anyhow!(error))?;
                tokens.extend(encoding[0].ids().iter().copied().chain(std::iter::repeat(END)).take(POSITIONS));
            }
            let rows = self.tokens.index_select(&Tensor::new(tokens, &Device::Cpu)?, 0)?
                + self.text.positions.repeat((keys.len(), 1))?;
            let rows = self.text.apply(rows?, keys.len())?.reshape((keys.len(), POSITIONS, WIDTH))?;
            let last = rows.narrow(D::Minus2, POSITIONS - 1, 1)?.reshape((keys.len(), WIDTH))?.contiguous()?;
            vectors.extend(self.head.linear(&last, false)?.to_vec2()?.into_iter().map(unit));
        }
        Ok(vectors)
    }
}
