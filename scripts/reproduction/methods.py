"""Calls the Rust methods, and scores their answers as the paper does."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from .lists import Problem


@dataclass(frozen=True)
class Result:
    f: float
    answers: list[Any]
    seconds: list[float]


def scored(problems: list[Problem], answers: list[Any], seconds: list[float]) -> Result:
    rows = []
    for problem, answer in zip(problems, answers, strict=True):
        said, tags = set(problem.said), {tag.lower() for tag in answer if tag} if isinstance(answer, list) else set()
        rows.append(2 * len(said & tags) / (len(said) + len(tags)))
    return Result(fmean(rows), answers, seconds)


class Methods:
    """The methods, on one global model."""

    def __init__(self, project: Path, photos: list[list[str]]) -> None:
        command = project / "target/release/examples/experiment"
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps(photos), file=self.process.stdin)

    def run(self, method: str, problems: list[Problem], **options: Any) -> Result:
        if method == "recognizer":
            return scored(problems, [[each[0]["tag"] for each in p.lists if each] for p in problems], [])
        if method == "upper bound":
            listed = [{word["tag"].lower() for each in p.lists for word in each} & set(p.said) for p in problems]
            return scored(problems, list(map(list, listed)), [])
        request = {"method": method, "problems": [problem.lists for problem in problems], "m": 10} | options
        print(json.dumps(request), file=self.process.stdin, flush=True)
        assert self.process.stdout
        return scored(problems, **json.loads(self.process.stdout.readline()))
