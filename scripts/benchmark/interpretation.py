"""`saytag interpret`, beside plain BM25 over the same sentences."""

import hashlib
import json
import math
import random
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import quantiles

from .cards import Cards, read_rows, write_rows
from .product import Saytag
from .server import Device, serve

LABELS = Path(__file__).with_name("sentence-labels.json")
EXAMPLES = ("panda bamboo China", "Jordan basketball NBA", "Clinton president Democratic")


def texts(cards: Cards) -> list[Path]:
    return sorted((cards.shared / "data/text").glob("*.jsonl.gz"))


def tag_sets(cards: Cards) -> list[list[str]]:
    """The samples of seeds 1 and 2 served for tuning, and are left out."""
    rows = read_rows(cards.shared / "data/tags/mirflickr.dev.jsonl.gz")
    seen = random.Random(1).sample(rows, 100) + random.Random(2).sample(rows, 110)
    return [row["tags"] for row in random.Random(3).sample([row for row in rows if row not in seen], 100)]


def bm25(cards: Cards, queries: list[list[str]]) -> list[str]:
    """The best sentence for each query, with k1 = 1.2 and b = 0.75."""
    postings: dict[str, list[tuple[str, int, int]]] = {tag: [] for tags in queries for tag in tags}
    count = length = 0
    for row in (row for path in texts(cards) for row in read_rows(path)):
        for sentence in re.split(r"\n|(?<=[.!?]) (?=[A-Z])", row["text"]):
            words = re.findall(r"\w+", sentence.lower())
            count, length = count + 1, length + len(words)
            for word in postings.keys() & words:
                postings[word].append((sentence, words.count(word), len(words)))
    best = []
    for tags in queries:
        scores: Counter[str] = Counter()
        for found in (set(postings[tag]) for tag in tags):
            idf = math.log(1 + (count - len(found) + 0.5) / (len(found) + 0.5))
            scores.update(
                {s: idf * 2.2 * n / (n + 1.2 * (0.25 + 0.75 * size * count / length)) for s, n, size in found}
            )
        best.append(max(scores, key=lambda sentence: (scores[sentence], sentence), default=""))
    return best


def key(tags: list[str], sentence: str) -> str:
    return hashlib.sha256(json.dumps([tags, sentence]).encode()).hexdigest()[:12]


def judge(device: Device, cards: Cards) -> None:
    """What has no label yet is written out, shuffled and without its method."""
    queries, labels = tag_sets(cards), json.loads(LABELS.read_text())
    firsts = [device.run("interpret", "--json", "--tag", *tags)[:1] for tags in queries]
    methods = {"saytag": [lines[0]["text"] if lines else "" for lines in firsts], "BM25": bm25(cards, queries)}
    asked = {key(t, s): (t, s) for each in methods.values() for t, s in zip(queries, each, strict=True) if s}
    if rows := [{"id": name, "tags": t, "text": s} for name, (t, s) in sorted(asked.items()) if name not in labels]:
        print(f"\n{len(rows)} answers need a label: {write_rows(cards.work / 'to-label.jsonl', rows)}")
        return
    print("\n| 100 tag sets | Answered | Good, of those | Misses |\n|---|---|---|---|")
    for name, sentences in methods.items():
        good = [labels[key(tags, sentence)] for tags, sentence in zip(queries, sentences, strict=True) if sentence]
        print(f"| {name} | {len(good)} | {sum(good) / len(good):.0%} | {len(queries) - sum(good)} |")


def sentences(saytag: Saytag, cards: Cards) -> None:
    with serve(saytag.release) as server:
        server.run("import", "articles", *texts(cards))
        device = server.device(server.run("user", "add", "ann"))
        for tags in map(str.split, EXAMPLES):
            for asked in (tags[:2], tags):
                print(
                    f"\n{asked}",
                    *(line["text"] for line in device.run("interpret", "--json", "--tag", *asked)),
                    sep="\n",
                )
        judge(device, cards)


def timed(*command: str | Path, env: dict[str, str] | None = None) -> list[float]:
    """Seconds, seconds of CPU, and the peak in MB."""
    done = subprocess.run(["time", "-f%e %U %M", *command], env=env, check=True, capture_output=True)
    seconds, cpu, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return [seconds, cpu, kilobytes * 1024 / 1e6]


def speed(saytag: Saytag, cards: Cards) -> None:
    """Ten times as much is the same articles ten times, each time under another licence."""
    dump, count = cards.shared / "data/text/enwiki-sample.xml.bz2", sum(len(read_rows(path)) for path in texts(cards))
    load: list[str | Path] = [saytag.release / "saytag-cloud", "import", "articles"]
    with serve(saytag.release) as server:
        device = server.device(server.run("user", "add", "ann"))
        for times in range(1, 11):
            seconds, _, megabytes = timed(*load, *texts(cards), f"--licence={times}", env=server.env)
            if times in (1, 10):
                # The server unpacks the new index in the background.
                time.sleep(40)
                answers = [device.seconds("interpret", "--json", "--tag", *tags) for tags in tag_sets(cards)]
                print(f"\n{times} times: {count / seconds:.0f} articles a second in {megabytes:.0f} MB", end="; ")
                print(f"interpret p95 {1000 * quantiles(answers, n=20)[-1]:.0f} ms", flush=True)
    with serve(saytag.release) as server:
        whole, unpacking = timed(*load, dump, env=server.env), timed("bzip2", "--test", dump)
        print(f"The dump: {whole[0]:.2f} s, and {whole[1]:.2f} s of CPU; bzip2 alone: {unpacking[0]:.2f} s")
