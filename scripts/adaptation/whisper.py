"""Whisper in PyTorch, frozen, with a low-rank term beside each matrix (Hu et al., "LoRA", 2021)."""

import json
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

MODEL = "openai/whisper-base.en"
LAYERS, HEADS, RANK = 6, 8, 8
WINDOW, HOP = 400, 160


class Whisper:
    def __init__(self) -> None:
        found = load_file(hf_hub_download(MODEL, "model.safetensors"))
        self.weights = {name.removeprefix("model."): weight.float() for name, weight in found.items()}
        described = json.loads(Path(hf_hub_download(MODEL, "preprocessor_config.json")).read_text())
        self.filters = torch.tensor(described["mel_filters"])
        self.adapter: dict[str, Tensor] = {}
        for name, weight in self.weights.items():
            if ".layers." in name and weight.dim() == 2:
                rows, columns = weight.shape
                self.adapter[f"{name}.up"] = torch.zeros(rows, RANK, requires_grad=True)
                self.adapter[f"{name}.down"] = (torch.randn(RANK, columns) / columns**0.5).requires_grad_()

    def linear(self, name: str, x: Tensor) -> Tensor:
        low = x @ self.adapter[f"{name}.weight.down"].T @ self.adapter[f"{name}.weight.up"].T
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")) + low

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def attend(self, name: str, x: Tensor, sound: Tensor | None = None, is_causal: bool = False) -> Tensor:
        own = self.norm(f"{name}_layer_norm", x)
        sources = zip("qkv", (own, *[own if sound is None else sound] * 2), strict=True)
        parts = (self.linear(f"{name}.{p}_proj", s).unflatten(-1, (HEADS, -1)).transpose(1, 2) for p, s in sources)
        mixed = functional.scaled_dot_product_attention(*parts, is_causal=is_causal)
        return x + self.linear(f"{name}.out_proj", mixed.transpose(1, 2).flatten(2))

    def feed(self, name: str, x: Tensor) -> Tensor:
        wide = self.linear(f"{name}.fc1", self.norm(f"{name}.final_layer_norm", x))
        return x + self.linear(f"{name}.fc2", functional.gelu(wide))

    def encode(self, samples: Tensor) -> Tensor:
        """The window is as long as the samples are."""
        power = torch.stft(samples, WINDOW, HOP, window=torch.hann_window(WINDOW), return_complex=True).abs() ** 2
        x = (self.filters @ power[..., :-1]).clamp(min=1e-10).log10()
        x = torch.maximum(x, x.amax((1, 2), keepdim=True) - 8) / 4 + 1
        for stride in (1, 2):
            kernel, bias = (self.weights[f"encoder.conv{stride}.{part}"] for part in ("weight", "bias"))
            x = functional.gelu(functional.conv1d(x, kernel, bias, stride, 1))
        x = x.transpose(1, 2) + self.weights["encoder.embed_positions.weight"][: x.shape[2]]
        for name in (f"encoder.layers.{layer}" for layer in range(LAYERS)):
            x = self.feed(name, self.attend(f"{name}.self_attn", x))
        return self.norm("encoder.layer_norm", x)

    def decode(self, sound: Tensor, tokens: Tensor, wanted: Tensor) -> Tensor:
        """The log-probabilities of the next token, at the places that `wanted` marks."""
        embedding = self.weights["decoder.embed_tokens.weight"]
        x = embedding[tokens] + self.weights["decoder.embed_positions.weight"][: tokens.shape[1]]
        for name in (f"decoder.layers.{layer}" for layer in range(LAYERS)):
            x = self.attend(f"{name}.self_attn", x, is_causal=True)
            x = self.feed(name, self.attend(f"{name}.encoder_attn", x, sound))
        return (self.norm("decoder.layer_norm", x[wanted]) @ embedding.T).log_softmax(-1)
