"""`saytag annotate` on photos whose own tags are mixed with others'."""

import random
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import numpy as np
from scipy.optimize import minimize

from .cards import Cards, Row, read_rows, write_rows
from .cloud import corpora
from .product import Saytag
from .server import Device, Server, serve

STAGES = ("text", "lsa", "visual", "siglip", "cooccurrence")


def photos(cards: Cards, is_wanted: Callable[[int], bool]) -> list[Row]:
    folder = cards.shared / "data/photos/mirflickr"
    rows = [row for row in read_rows(folder / "photos.jsonl") if is_wanted(int(row["file"][2:-4]))]
    return [row | {"file": str(folder / row["file"])} for row in rows]


def load(server: Server, cards: Cards, rows: list[Row]) -> None:
    folder = cards.work / "gallery"
    shutil.rmtree(folder, ignore_errors=True)
    server.run("import", "photos", write_rows(folder / "photos.jsonl", rows).parent)


def annotate(device: Device, rows: list[Row]) -> list[Row]:
    """The others are drawn from the tags of all these photos, so they are as frequent as true ones."""
    dice, pool, results = random.Random(1), [tag for row in rows for tag in row["tags"]], []
    for row in (row for row in rows if 3 <= len(row["tags"]) <= 16):
        words = set(row["tags"])
        while len(words) < 3 * len(row["tags"]):
            words.add(dice.choice(pool))
        command = ["annotate", row["file"], "--text", ", ".join(dice.sample(sorted(words), len(words))), "--json"]
        plain = device.run(*command, "--text-only", "--without=visibility,lsa,cooccurrence", "--count=99")[0]
        start = time.perf_counter()
        scores = device.run(*command, "--count=99")[0]["scores"]
        seconds = time.perf_counter() - start
        results.append({"own": row["tags"], "scores": scores, "tf·idf": plain["tags"], "seconds": seconds})
    return results


def ranked(result: Row, weights: dict[str, float]) -> list[str]:
    def score(word: Row) -> float:
        return -sum(weight * float(word["stages"].get(stage, -9)) for stage, weight in weights.items())

    return [word["tag"] for word in sorted(result["scores"], key=score)]


def measures(results: list[Row], rankings: list[list[str]]) -> str:
    """The share of the first three that is right, and the paper's mean F over the words as queries."""
    pairs = [(set(result["own"]), set(tags[:3])) for result, tags in zip(results, rankings, strict=True)]
    queries = {word for own, _ in pairs for word in own if sum(word in other for other, _ in pairs) >= 3}
    f = [
        2 * sum(word in own & top for own, top in pairs) / sum((word in own) + (word in top) for own, top in pairs)
        for word in queries
    ]
    return f"{fmean(len(own & top) / 3 for own, top in pairs):.3f} | {fmean(f):.3f}"


def report(results: list[Row]) -> None:
    print(f"\n| {len(results)} photos | Right of the first three | Retrieval F |\n|---|---|---|")
    for name, rankings in {
        "tf·idf": [result["tf·idf"] for result in results],
        "With visibility": [ranked(result, {"text": 1}) for result in results],
        "The visual rank alone": [ranked(result, {"visual": 1}) for result in results],
        "SigLIP alone": [ranked(result, {"siglip": 1}) for result in results],
        "All stages": [[word["tag"] for word in result["scores"]] for result in results],
    }.items():
        print(f"| {name} | {measures(results, rankings)} |")
    times = [result["seconds"] for result in results]
    print(f"\nFor one picture: median {median(times):.2f} s; the first ten {median(times[:10]):.2f} s", flush=True)


def keywords(saytag: Saytag, cards: Cards) -> None:
    with serve(saytag.release) as server:
        server.run("import", "tags", *corpora(cards))
        load(server, cards, photos(cards, lambda number: number % 2 == 1))
        report(annotate(server.device(server.run("user", "add", "ann")), photos(cards, lambda n: n % 2 == 0)))
    model = Path.home() / ".cache/saytag/models/google--siglip-base-patch16-224/model.safetensors"
    files = [row["file"] for row in photos(cards, lambda number: number % 2 == 0)[:20]]
    with_torch = subprocess.check_output([Path(__file__).parents[1] / "python-env", "scripts/adaptation"], text=True)
    peer = subprocess.check_output([f"{with_torch.strip()}/bin/python", "-m", "benchmark.siglip", model, *files])
    print(f"PyTorch embeds one in {float(peer):.2f} s")


def fit_weights(results: list[Row]) -> dict[str, float]:
    """By the likelihood of each photo's own tags among its words. The largest weight is 1."""
    values = [np.array([[word["stages"][stage] for stage in STAGES] for word in each["scores"]]) for each in results]
    own = [np.array([word["tag"] in each["own"] for word in each["scores"]]) for each in results]

    def surprise(weights: np.ndarray) -> float:
        margins = (np.subtract.outer(v[~o] @ weights, v[o] @ weights) for v, o in zip(values, own, strict=True))
        return float(sum(np.logaddexp(0, each).mean() for each in margins if each.size))

    found = minimize(surprise, np.ones(len(STAGES)), bounds=[(0, None)] * len(STAGES)).x
    return dict(zip(STAGES, (round(float(weight / found.max()), 2) for weight in found), strict=True))


def fit(saytag: Saytag, cards: Cards) -> None:
    with serve(saytag.release) as server:
        server.run("import", "tags", *corpora(cards))
        load(server, cards, photos(cards, lambda number: number % 4 == 1))
        results = annotate(server.device(server.run("user", "add", "ann")), photos(cards, lambda n: n % 4 == 3))
    report(results)
    print(fit_weights(results))
