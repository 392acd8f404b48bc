//! A small, upright picture of any photo. A RAW file gives the JPEG that the camera put inside it.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use jpeg_decoder::{CodingProcess, PixelFormat};

use crate::photo::{Photo, is_raw};
use crate::{has_extension, no_panic};

/// Of a picture that has to be held whole.
const MOST_PIXELS: u64 = 50_000_000;
/// Of a plain JPEG, which is shrunk as it is decoded.
const MOST_JPEG_PIXELS: u64 = 400_000_000;
/// Cameras put their previews into the first so many bytes of a RAW file, and mostly into the first step.
const STEPS: [u64; 2] = [2 << 20, 64 << 20];
const EXIF_BYTES: u64 = 1 << 17;
const GLIMPSE_SIDE: u32 = 256;
const JPEG_START: &[u8] = b"\xFF\xD8\xFF";
const QUALITY: u8 = 85;

/// At most `side` pixels wide and high.
pub fn open(path: &Path, side: u32) -> Result<RgbImage> {
    no_panic(|| {
        let mut orientation = orientation_of(path);
        let picture = if is_raw(path) || has_extension(path, &["dng"]) {
            inner_jpeg(path, side)?
        } else if has_extension(path, &["heic", "heif", "hif"]) {
            // The decoder turns it by the container's own word.
            orientation = None;
            heic(&std::fs::read(path)?)?
        } else {
            decode(ImageReader::new(BufReader::new(File::open(path)?)), side)?
        };
        let mut small = shrink(picture, side);
        small.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
        Ok(small.into_rgb8())
    })
}

fn orientation_of(path: &Path) -> Option<Orientation> {
    Orientation::from_exif(Photo::open(path).ok()?.blocks.capture.orientation?)
}

/// The thumbnail that a camera puts into a JPEG's Exif, upright. It has about 160 pixels.
pub fn glimpse(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)
        .ok()
        .filter(|_| has_extension(path, &["jpg", "jpeg"]))?
        .take(EXIF_BYTES)
        .read_to_end(&mut head)
        .ok()?;
    let decode = |start: usize| no_panic(|| jpeg(&head[start..], GLIMPSE_SIDE)).ok();
    let mut picture = memchr::memmem::find_iter(&head, JPEG_START).skip(1).take(4).find_map(decode)?;
    picture.apply_orientation(orientation_of(path).unwrap_or(Orientation::NoTransforms));
    jpeg_of(&shrink(picture, GLIMPSE_SIDE).into_rgb8()).ok()
}

pub fn from_bytes(bytes: &[u8], side: u32) -> Result<RgbImage> {
    no_panic(|| Ok(shrink(decode(ImageReader::new(Cursor::new(bytes)), side)?, side).into_rgb8()))
}

/// A JPEG of [`open`], with no metadata.
pub fn preview(path: &Path, side: u32) -> Result<Vec<u8>> {
    jpeg_of(&open(path, side)?)
}

pub fn jpeg_of(picture: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, QUALITY).encode_image(picture)?;
    Ok(bytes)
}

fn shrink(picture: DynamicImage, side: u32) -> DynamicImage {
    if picture.width().max(picture.height()) > side { picture.thumbnail(side, side) } else { picture }
}

fn check_size(width: u32, height: u32, most: u64) -> Result<()> {
    ensure!(u64::from(width) * u64::from(height) <= most, "at {width} by {height} pixels it is too large to decode");
    Ok(())
}

fn decode(reader: ImageReader<impl std::io::BufRead + std::io::Seek>, side: u32) -> Result<DynamicImage> {
    let reader = reader.with_guessed_format()?;
    if reader.format() == Some(ImageFormat::Jpeg) {
        return jpeg(reader.into_inner(), side);
    }
    let decoder = reader.into_decoder().context("saytag cannot decode its picture")?;
    check_size(decoder.dimensions().0, decoder.dimensions().1, MOST_PIXELS)?;
    Ok(DynamicImage::from_decoder(decoder)?)
}

/// `image` decodes a JPEG only at its full size, which takes far more memory.
fn jpeg(bytes: impl Read, side: u32) -> Result<DynamicImage> {
    let mut decoder = jpeg_decoder::Decoder::new(bytes);
    decoder.read_info()?;
    let info = decoder.info().context("its picture is damaged")?;
    let most = if info.coding_process == CodingProcess::DctSequential { MOST_JPEG_PIXELS } else { MOST_PIXELS };
    check_size(info.width.into(), info.height.into(), most)?;
    let (width, height) = decoder.scale(side as u16, side as u16)?;
    let (width, height, pixels) = (width.into(), height.into(), decoder.decode()?);
    let lit = |ink: &[u8]| [0, 1, 2].map(|at| (u16::from(255 - ink[at]) * u16::from(255 - ink[3]) / 255) as u8);
    match info.pixel_format {
        PixelFormat::RGB24 => RgbImage::from_raw(width, height, pixels).map(Into::into),
        PixelFormat::L8 => GrayImage::from_raw(width, height, pixels).map(Into::into),
        PixelFormat::CMYK32 => {
            RgbImage::from_raw(width, height, pixels.chunks(4).flat_map(lit).collect()).map(Into::into)
        }
        PixelFormat::L16 => None,
    }
    .context("saytag cannot decode its picture")
}

fn heic(bytes: &[u8]) -> Result<DynamicImage> {
    let options =
        heic_rs::DecodeOptions::default().with_layout(heic_rs::PixelLayout::Rgb8).with_max_pixels(Some(MOST_PIXELS));
    let picture = heic_rs::decode(bytes, &options)?;
    RgbImage::from_raw(picture.width, picture.height, picture.data).map(Into::into).context("its picture is damaged")
}

/// The smallest JPEG inside that is large enough, or else the largest. Each maker lists them in
/// its own way, but all start alike.
fn inner_jpeg(path: &Path, side: u32) -> Result<DynamicImage> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    for step in STEPS {
        let is_whole = (file.by_ref().take(step).read_to_end(&mut bytes)? as u64) < step || step == STEPS[1];
        let size = |start: usize| {
            let mut decoder = jpeg_decoder::Decoder::new(&bytes[start..bytes.len().min(start + (128 << 10))]);
            let info = decoder
                .read_info()
                .ok()
                .and(decoder.info())
                .filter(|info| info.coding_process != CodingProcess::Lossless)?;
            Some((u32::from(info.width.max(info.height)), start))
        };
        let mut found: Vec<(u32, usize)> =
            memchr::memmem::find_iter(&bytes, JPEG_START).take(1000).filter_map(size).collect();
        found.sort_by_key(|&(longer, _)| (longer < side, longer.abs_diff(side)));
        let mut usable = found.into_iter().filter(|(longer, _)| is_whole || *longer >= side).take(4);
        if let Some(picture) = usable.find_map(|(_, start)| jpeg(&bytes[start..], side).ok()) {
            return Ok(picture);
        }
    }
    bail!("it holds no preview")
}
