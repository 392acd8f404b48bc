"""Trains the adapter that turns Whisper to lists of tags, noise and a short window."""

import argparse
import random
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmark.cards import Cards
from benchmark.voices import RATE

from .memos import Memo, Studio
from .whisper import MODEL, Whisper

PROJECT = Path(__file__).resolve().parents[2]
BATCH, LEARNING_RATE, WARM_UP = 6, 1e-3, 20
SAMPLES_PER_POSITION = 320
END, START, NO_SPEECH, FIRST_TIMESTAMP = 50256, 50257, 50361, 50363
# A timestamp that is at most so many positions off counts as right.
SLACK = 15
NOTHING = -1


def tokens_of(memo: Memo, tokenizer: Tokenizer) -> Tensor:
    words = tokenizer.encode(f" {memo.text}", add_special_tokens=False).ids
    stamp = FIRST_TIMESTAMP + round(memo.end * RATE / SAMPLES_PER_POSITION)
    return torch.tensor([START, FIRST_TIMESTAMP, *words, stamp, END] if memo.text else [START, NO_SPEECH])


def surprise(model: Whisper, memos: list[Memo], tokenizer: Tokenizer, padding: int) -> Tensor:
    samples = pad_sequence([torch.from_numpy(memo.samples) for memo in memos], batch_first=True)
    samples = torch.nn.functional.pad(samples, (0, padding * SAMPLES_PER_POSITION))
    tokens = pad_sequence([tokens_of(memo, tokenizer) for memo in memos], True, NOTHING)
    wanted = tokens[:, 1:] != NOTHING
    log_probs, targets = model.decode(model.encode(samples), tokens[:, :-1], wanted), tokens[:, 1:][wanted, None]
    near = (targets + torch.arange(-SLACK, SLACK + 1)).clamp(0, log_probs.shape[1] - 1)
    is_right = (near == targets) | ((targets > FIRST_TIMESTAMP) & (near > FIRST_TIMESTAMP))
    return -log_probs.gather(1, near).masked_fill(~is_right, -torch.inf).logsumexp(1).mean()


def train(memos: list[Memo], start: Path | None, out: Path) -> None:
    torch.manual_seed(1)
    model, dice = Whisper(), random.Random(1)
    if start:
        model.adapter = {name: value.float().requires_grad_() for name, value in load_file(start).items()}
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    memos = sorted(memos, key=lambda memo: len(memo.samples))
    batches = [memos[at : at + BATCH] for at in range(0, len(memos), BATCH)]
    dice.shuffle(batches)
    optimiser, losses = torch.optim.AdamW(model.adapter.values(), betas=(0.9, 0.98)), []
    for step, batch in enumerate(batches, 1):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(step / WARM_UP, 1 - (step - 1) / len(batches))
        loss = surprise(model, batch, tokenizer, dice.choice([1, 4, 8, 12, 16, 32]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.adapter.values(), 1)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % 25 == 0:
            print(f"Step {step} of {len(batches)}: {sum(losses[-25:]) / 25:.3f} nats a token", flush=True)
    save_file({name: value.detach().half() for name, value in model.adapter.items()}, out)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/adapt", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--memos", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--start", type=Path, help="an adapter to go on from")
    parser.add_argument("--out", type=Path, default=PROJECT / "edge/data/adapter.safetensors")
    arguments = parser.parse_args()
    studio = Studio(Cards(arguments.data.resolve().parent, PROJECT / "target/bench"), arguments.seed)
    train([studio.memo() for _ in range(arguments.memos)], arguments.start, arguments.out)


if __name__ == "__main__":
    main()
