"""Builds the table of each word's visibility and idf: python -m tables OUT DATA WORDNET.

A landmark's visibility is the paper's Eq. 19: its share among photos' tags against its share in an encyclopedia.
Every other noun takes that of the landmarks near it in WordNet (Eq. 1).
"""

import gzip
import json
import math
import re
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

CORPORA = ("picalert", "harrison", "div400")
# A word is a landmark if it is this frequent in photos or in articles.
LEAST_PHOTOS, LEAST_ARTICLES = 20, 150
# The plain mean of Eq. 1 gives all words the same value. Each step up to the common subsumer counts so much less.
STEP = 0.15
# Of a word that is no noun and no landmark.
OTHER = 0.15


def rows(path: Path) -> list[list[str]]:
    return [line.split(" | ")[0].split() for line in path.read_text().splitlines() if not line.startswith(" ")]


def main(out: Path, data: Path, wordnet: Path) -> None:
    photos: Counter[str] = Counter()
    articles: Counter[str] = Counter()
    for name in CORPORA:
        for line in gzip.decompress((data / f"tags/{name}.train.jsonl.gz").read_bytes()).splitlines():
            photos.update(json.loads(line)["tags"])
    total = 0
    for path in sorted(data.glob("text/*.jsonl.gz")):
        for line in gzip.decompress(path.read_bytes()).splitlines():
            articles.update(set(re.findall("[a-z]+", json.loads(line)["text"].lower())))
            total += 1

    scale = articles.total() / photos.total()
    landmarks = {
        word: 1 / (1 + (articles[word] + 5) / (scale * (photos[word] + 0.3)))
        for word in articles | photos
        if word.isascii() and word.isalpha() and (photos[word] >= LEAST_PHOTOS or articles[word] >= LEAST_ARTICLES)
    }
    sense = {row[0].replace("_", " "): row[-int(row[2])] for row in rows(wordnet / "index.noun")}
    parents = {
        row[0]: [row[at + 1] for at, field in enumerate(row) if field in ("@", "@i")]
        for row in rows(wordnet / "data.noun")
    }

    @cache
    def ancestors(synset: str) -> dict[str, int]:
        above = {each: steps + 1 for parent in parents[synset] for each, steps in ancestors(parent).items()}
        return above | {synset: 0}

    below: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for word in landmarks.keys() & sense.keys():
        for synset, steps in ancestors(sense[word]).items():
            below[synset][0] += landmarks[word] * 0.5**steps
            below[synset][1] += 0.5**steps

    def visibility(word: str) -> float:
        if word in landmarks or word not in sense:
            return landmarks.get(word, OTHER)
        near = [(below[synset], STEP**steps) for synset, steps in ancestors(sense[word]).items()]
        return sum(sums[0] * weight for sums, weight in near) / sum(sums[1] * weight for sums, weight in near)

    nouns = {word for word in sense if re.fullmatch("[a-z]+( [a-z]+)?", word)}
    lines = (
        f"{word}\t{round(99 * visibility(word))}\t{round(math.log(total / (articles[word] + 5)))}\n"
        for word in sorted(nouns | landmarks.keys())
    )
    out.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


main(*map(Path, sys.argv[1:]))
