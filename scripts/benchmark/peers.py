"""The peers: stock whisper.cpp and faster-whisper, on Whisper as it was published, with a prompt for lists."""

import json
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from ctranslate2.specs import WhisperSpec
from faster_whisper import WhisperModel
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy.signal import resample_poly

from .cards import read_rows, write_rows

STOCK, FASTER = "whisper.cpp", "faster-whisper"
SHORT, SMALL = "whisper.cpp with a short window", "faster-whisper with small.en"


@dataclass(frozen=True)
class Transcript:
    text: str
    seconds: float


@dataclass(frozen=True)
class Peers:
    stock_program: Path
    work: Path

    def transcribe(self, peer: str, card: Path, threads: int) -> list[Transcript]:
        memos = sorted(card.glob("*.WAV"))
        if peer in (STOCK, SHORT):
            return self.stock_whisper(memos, threads, "short" if peer == SHORT else "full")
        return self.faster_whisper(memos, threads, size="small.en" if peer == SMALL else "base.en")

    def texts(self, peer: str, card: Path) -> list[str]:
        """Transcripts on one thread, so that two can be made at once. They are kept for the next run."""
        kept = self.work / "transcripts" / f"{card.name}.{peer}.jsonl"
        if not kept.exists():
            write_rows(kept, [{"text": each.text} for each in self.transcribe(peer, card, 1)])
        return [row["text"] for row in read_rows(kept)]

    def with_hot_words(self, card: Path, words: list[str]) -> list[str]:
        return [each.text for each in self.faster_whisper(sorted(card.glob("*.WAV")), 2, ", ".join(words))]

    def stock_whisper(self, memos: list[Path], threads: int, window: str) -> list[Transcript]:
        output = subprocess.check_output([str(self.stock_program), str(threads), window, *map(str, memos)])
        return [Transcript(**json.loads(line)) for line in output.splitlines()]

    def faster_whisper(
        self, memos: list[Path], threads: int, hotwords: str | None = None, size: str = "base.en"
    ) -> list[Transcript]:
        folder = self.work / f"faster-whisper-{size}"
        if not (folder / "tokenizer.json").exists():
            convert(f"openai/whisper-{size}", folder)
        model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)
        prompt = subprocess.check_output([self.stock_program, "prompt"], text=True)

        def transcribe(memo: Path) -> Transcript:
            samples, rate = soundfile.read(memo, dtype="float32")
            samples = resample_poly(samples, 16_000, rate)
            start = time.perf_counter()
            segments, _ = model.transcribe(
                samples,
                hotwords=hotwords,
                initial_prompt=prompt,
                beam_size=1,
                temperature=0,
                without_timestamps=True,
                max_new_tokens=48,
            )
            return Transcript("".join(segment.text for segment in segments), time.perf_counter() - start)

        transcribe(memos[0])  # The first call allocates; that is start-up, which a peer does not pay for.
        return [transcribe(memo) for memo in memos]


def convert(model: str, folder: Path) -> None:
    """Writes the model in CTranslate2's format. Its own converter would need PyTorch."""
    config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
    weights = load_file(hf_hub_download(model, "model.safetensors"))

    def fill(target: Any, *names: str) -> None:
        matrices = [weights[f"model.{name}.weight"] for name in names]
        biases = [
            weights.get(f"model.{n}.bias", np.zeros(len(m), m.dtype)) for n, m in zip(names, matrices, strict=True)
        ]
        fields = ("gamma", "beta") if hasattr(target, "gamma") else ("weight", "bias")
        for field, parts in zip(fields, (matrices, biases), strict=True):
            setattr(target, field, np.concatenate(parts))

    def fill_attention(target: Any, name: str, groups: list[str]) -> None:
        fill(target.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(target.linear, groups, strict=True):
            fill(linear, *(f"{name}.{part}_proj" for part in group.split()))

    sizes = [config[f"{side}_{size}"] for side in ("encoder", "decoder") for size in ("layers", "attention_heads")]
    spec = WhisperSpec(*sizes)
    for side in ("encoder", "decoder"):
        stack = getattr(spec, side)
        stack.position_encodings.encodings = weights[f"model.{side}.embed_positions.weight"]
        fill(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            fill_attention(layer.self_attention, f"{name}.self_attn", ["q k v", "out"])
            if side == "decoder":
                fill_attention(layer.attention, f"{name}.encoder_attn", ["q", "k v", "out"])
            fill(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            fill(layer.ffn.linear_0, f"{name}.fc1")
            fill(layer.ffn.linear_1, f"{name}.fc2")
    fill(spec.encoder.conv1, "encoder.conv1")
    fill(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["model.decoder.embed_tokens.weight"]

    tokenizer = Path(hf_hub_download(model, "tokenizer.json"))
    described = json.loads(tokenizer.read_text())
    ids = described["model"]["vocab"] | {token["content"]: token["id"] for token in described["added_tokens"]}
    spec.register_vocabulary(sorted(ids, key=ids.get))
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
