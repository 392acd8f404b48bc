"""Training memos: synthetic voices, made to sound like many speakers, rooms and recorders."""

import hashlib
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import fftconvolve, resample_poly

from benchmark import voices
from benchmark.cards import TRAINING_NOISE, Cards
from benchmark.voices import RATE

from .texts import Texts

Sound = NDArray[np.floating]

PIPER = "ljspeech"
FLITE = ("slt", "rms", "awb", "kal16")
PEAK = 0.7
# In seconds.
LONGEST = 28


@dataclass(frozen=True)
class Memo:
    samples: Sound
    text: str
    """Empty if nobody speaks."""
    end: float
    """Of the speech, in seconds."""


def silence(seconds: float) -> Sound:
    return np.zeros(int(seconds * RATE))


class Studio:
    def __init__(self, cards: Cards, seed: int) -> None:
        self.dice, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.texts, self.folder = Texts(cards, self.dice), cards.work / "voices/training"
        self.noises = [soundfile.read(path)[0] for path in cards.noises(TRAINING_NOISE)]
        self.folder.mkdir(parents=True, exist_ok=True)

    def say(self, voice: str, text: str) -> Sound:
        path = self.folder / f"{voice}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.wav"
        if not path.exists():
            synthesise(voice, text, path)
        return voices.trim(soundfile.read(path)[0])

    def speech(self) -> tuple[list[Sound], str]:
        dice = self.dice
        voice, kind = dice.choices((PIPER, *FLITE), [6, 2, 2, 2, 1])[0], dice.random()
        if kind < 0.12:
            sentences = [self.texts.sentence() for _ in range(dice.choices([1, 2, 5], [8, 1, 1])[0])]
            return [self.say(voice, each) for each in sentences], " ".join(sentences)
        tags = self.texts.tags()
        text = ", ".join(tags) + "."
        if kind < 0.3:
            return [self.say(voice, dice.choice([text, text, " ".join(tags)]))], text
        return [self.say(voice, f"{tag}.") * dice.uniform(0.6, 1) for tag in tags], text

    def coloured(self, sound: Sound, decibels: float) -> Sound:
        spectrum = np.fft.rfft(sound, 1 << len(sound).bit_length())
        curve = np.interp(np.linspace(0, 1, len(spectrum)) ** 0.5, np.linspace(0, 1, 8), self.numbers.normal(size=8))
        return np.fft.irfft(spectrum * 10 ** (curve * decibels / 20))[: len(sound)]

    def noise(self, length: int) -> Sound:
        dice = self.dice
        source = dice.choice(self.noises) if dice.random() < 0.8 else self.numbers.normal(size=length)
        places = dice.randrange(len(source)) + np.arange(length) * dice.uniform(0.7, 1.4)
        return self.coloured(np.interp(places % len(source), np.arange(len(source)), source), 6)

    def memo(self) -> Memo:
        return next(memo for memo in iter(self.any_memo, None) if len(memo.samples) < LONGEST * RATE)

    def any_memo(self) -> Memo:
        dice = self.dice
        if dice.random() < 0.04:
            return Memo(self.recorded(self.noise(int(dice.uniform(1, 6) * RATE))), "", 0)
        (clips, text), pitch = self.speech(), dice.randint(17, 24)
        clips = [resample_poly(clip, pitch, 20) for clip in clips]
        longest = dice.choices([0.06, 0.25, 0.5, 1.0], [3, 4, 5, 0.5])[0]
        pauses = [silence(dice.uniform(0, 0.5)), *(silence(dice.uniform(0, longest)) for _ in clips[1:])]
        if dice.random() < 0.02:
            pauses[dice.randrange(len(pauses))] = silence(dice.uniform(2, 8))
        speech = np.concatenate([part for pair in zip(pauses, clips, strict=True) for part in pair])
        end, speech = len(speech) / RATE, np.concatenate([speech, silence(dice.uniform(0, 0.8) ** 2 + 0.05)])
        if dice.random() < 0.25:
            decay = 10 ** (-3 * np.arange(RATE // 2) / RATE / dice.uniform(0.2, 0.8))
            room = np.concatenate([[1], self.numbers.normal(0, dice.uniform(0.01, 0.05), len(decay)) * decay])
            speech = fftconvolve(speech, room)[: len(speech)]
        speech, noise = self.coloured(speech, 4), self.noise(len(speech))
        snr = dice.uniform(-4, 12) if dice.random() < 0.85 else dice.uniform(12, 45)
        ratio = np.sum(speech**2) / sum(map(len, clips)) / (np.mean(noise**2) + 1e-12) / 10 ** (snr / 10)
        return Memo(self.recorded(speech + noise * ratio**0.5), text, end)

    def recorded(self, sound: Sound) -> Sound:
        sound = sound / (np.abs(sound).max() + 1e-9)
        if self.dice.random() < 0.1:
            sound = (sound * self.dice.uniform(2, 8)).clip(-1, 1)
        if self.dice.random() < 0.15:
            sound = resample_poly(np.round(resample_poly(sound, 1, 2) * 90) / 90, 2, 1)
        return (sound * PEAK).astype(np.float32)


def synthesise(voice: str, text: str, path: Path) -> None:
    if voice == PIPER:
        soundfile.write(path, voices.say(voice, text), RATE)
    else:
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", str(path)], check=True, capture_output=True)
