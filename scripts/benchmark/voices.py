"""Synthetic speech from Piper and Festival, as 16 kHz clips."""

import subprocess
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

RATE = 16_000
# Without sampling noise, the same text always gives the same sound.
STEADY = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, length_scale=1.1)


@cache
def load(voice: str) -> PiperVoice:
    land, quality = ("en_GB", "high") if voice == "cori" else ("en_US", "medium")
    name = f"en/{land}/{voice}/{quality}/{land}-{voice}-{quality}.onnx"
    config = hf_hub_download("rhasspy/piper-voices", f"{name}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", name), config)


def say(voice: str, text: str) -> NDArray[np.float32]:
    if voice == "ked":
        command = ["text2wave", "-eval", "(voice_ked_diphone)", "-F", str(RATE), "-otype", "raw"]
        plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore")
        samples = np.frombuffer(subprocess.check_output(command, input=plain), np.int16) / 2**15
        return trim(samples.astype(np.float32))
    piper = load(voice)
    spoken = np.concatenate([chunk.audio_float_array for chunk in piper.synthesize(text, STEADY)])
    return trim(resample_poly(spoken, RATE, piper.config.sample_rate) * 0.7)


def trim(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """To 40 ms of silence at each end."""
    loud, margin = np.flatnonzero(np.abs(samples) > 0.01), RATE // 25
    return samples[max(loud[0] - margin, 0) : loud[-1] + margin]


def clips(voice: str, words: Iterable[str], folder: Path) -> Path:
    """Fills a folder with one clip for each word, as make-memos wants it."""
    folder.mkdir(parents=True, exist_ok=True)
    for word in words:
        clip = folder / f"{word.replace(' ', '_')}.wav"
        if not clip.exists():
            soundfile.write(clip, say(voice, f"{word}."), RATE)
    return folder
