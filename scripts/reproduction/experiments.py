"""Experiments 1 to 7 of the speech-tagging paper. Each prints a table and draws its plot."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from matplotlib.figure import Figure

from benchmark.cards import read_rows

from .lists import Problem, SoundAlikes, tag_sets
from .methods import Methods

PAPERS = ["recognizer", "direct", "indirect", "maxent", "maxent with order", "upper bound"]
WITH_SCORES = ["saytag", "rescored"]
Series = dict[str, list[float]]


@dataclass
class Experiments:
    project: Path
    tags: Path
    plots: Path
    methods: Methods
    alikes: SoundAlikes
    photos: list[list[str]]
    real: dict[str, list[Problem]]

    def report(
        self, number: int, title: str, paper: str, axes: tuple[str, str], xs: Sequence[object], series: Series
    ) -> None:
        print(
            f"\n### {number}. {title}\n\nThe paper: {paper}\n\n| {axes[1]}, by {axes[0]} | {' | '.join(map(str, xs))} |"
        )
        print("|---" * (len(xs) + 1) + "|")
        figure = Figure(figsize=(7, 4), layout="constrained")
        plot = figure.subplots()
        for name, values in series.items():
            print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)
            plot.plot(list(map(str, xs)), values, marker="o", label=name)
        plot.set(title=title, xlabel=axes[0], ylabel=axes[1], yscale="log" if axes[1] == "ms" else "linear")
        plot.grid(alpha=0.3)
        figure.legend(loc="outside right center")
        figure.savefig(self.plots / f"experiment-{number}.png")

    def f(self, names: list[str], sets: list[list[Problem]], **options: object) -> Series:
        return {name: [self.methods.run(name, problems, **options).f for problems in sets] for name in names}

    def noise(self) -> None:
        series = self.f(PAPERS + WITH_SCORES, [[problem.cut(5) for problem in each] for each in self.real.values()])
        paper = "recognizer < direct < indirect < ME at every level. "
        paper += "ME is 11 to 22% above the recognizer, and within 7 to 20% of the bound."
        self.report(1, "Noise, on saytag's lists", paper, ("signal to noise", "F"), list(self.real), series)

    def list_size(self) -> None:
        sizes = [1, 2, 3, 5, 8]
        series = self.f(PAPERS + WITH_SCORES, [[problem.cut(n) for problem in self.real["10 dB"]] for n in sizes])
        self.report(2, "Size of the lists, on saytag's at 10 dB", "F rises with N.", ("N", "F"), sizes, series)

    def hit_ratio(self) -> None:
        sizes, series = [1, 2, 5, 10, 20, 50], {}
        short = [problem.cut(5) for problem in self.real["10 dB"] if 0 < len(problem.lists) <= 4][:60]
        for name, problems in (("saytag's lists", short), ("sound-alikes", self.alikes.problems(self.photos, 60, k=4))):
            places = self.methods.run("hit", problems, m=max(sizes)).answers
            series[name] = [fmean(place is not None and place < m for place in places) for m in sizes]
        self.report(
            3, "The best by ME among the M best by CM", "very few are needed.", ("M", "hit ratio"), sizes, series
        )

    def leaves(self) -> None:
        limits, series = [1, 2, 5, 10, 20, 60, None], {}
        real = [problem.cut(5) for problem in self.real["10 dB"]]
        for name, problems in (("saytag's lists", real), ("sound-alikes", self.alikes.problems(self.photos, 500))):
            for m in (2, 10):
                series[f"{name}, M = {m}"] = [self.methods.run("maxent", problems, m=m, leaves=n).f for n in limits]
        xs = [limit or "all" for limit in limits]
        self.report(4, "Limiting the search", "within 1% of the full F after 60 leaves.", ("leaves", "F"), xs, series)

    def truth_present(self) -> None:
        shares = [0.2, 0.4, 0.6, 0.8, 1.0]
        sets = [self.alikes.problems(self.photos, 500, share) for share in shares]
        series = self.f([*PAPERS[:3], "von neumann", *PAPERS[3:]], sets, m=15, leaves=175)
        paper = "F rises with the share. Indirect is marginally above direct, and ME slightly above that."
        self.report(5, "Sound-alike lists", paper, ("share of lists with the true word", "F"), shares, series)

    def speed(self) -> None:
        sizes = [2, 3, 4, 5, 6, 7]
        series: Series = defaultdict(list)
        for k in sizes:
            problems = self.alikes.problems(self.photos, 3, k=k)
            series["exhaustive ME"].append(1e3 * fmean(self.methods.run("exhaustive", problems).seconds))
            for name in ("maxent", "indirect", "direct"):
                series[name].append(1e3 * fmean(self.methods.run(name, problems * 20, leaves=75).seconds))
        paper = "at K = 7, two orders of magnitude for ME on the M best, and about 360 times for direct."
        self.report(6, "Time for one photo, N = 5, M = 10", paper, ("K", "ms"), sizes, series)
        ratios = [
            f"{name} {series['exhaustive ME'][-1] / series[name][-1]:,.0f}" for name in ("maxent", "indirect", "direct")
        ]
        print(f"\nTimes faster than exhaustive ME at K = 7: {'; '.join(ratios)}.")
        for k in (7, 20):
            true = [
                Problem(p.said, [[{"tag": tag, "log_prob": 0}] for tag in p.said])
                for p in self.alikes.problems(self.photos, 200, k=k)
            ]
            times = sorted(1e3 * seconds for seconds in self.methods.run("probability", true).seconds)
            print(
                f"ME for the {k} tags of {len(times)} photos: median {median(times):.2f} ms, most {times[-1]:.2f} ms."
            )

    def profiles(self, tuning: bool = False) -> None:
        """Tuning takes the users just below the report's 100 photos."""
        users: dict[tuple[str, str], dict[str, list[list[str]]]] = defaultdict(lambda: {"train": [], "dev": []})
        for corpus, part in ((corpus, part) for corpus in ("dresden", "tate") for part in ("train", "dev")):
            for row in read_rows(self.tags / f"{corpus}.{part}.jsonl.gz"):
                users[corpus, row["user"]][part].append(row["tags"])
        sizes = range(50, 100) if tuning else range(100, 10**6)
        chosen = {user: parts for user, parts in users.items() if sum(map(len, parts.values())) in sizes}
        others = [tags for user, parts in users.items() if user not in chosen for tags in parts["train"]]
        others += tag_sets(*(self.tags / f"{corpus}.train.jsonl.gz" for corpus in ("div400", "harrison", "picalert")))
        methods = Methods(self.project, others)
        cases = [(user[0], parts["train"], self.alikes.problems(parts["dev"], 60)) for user, parts in chosen.items()]
        cases = [(corpus, random.Random(1).sample(train, len(train)), asked) for corpus, train, asked in cases if asked]

        def f(corpus: str, share: float, gamma: float | None) -> float:
            own = [(train[: round(share * len(train))], asked) for each, train, asked in cases if each == corpus]
            return fmean(methods.run("direct", asked, local=local, gamma=gamma).f for local, asked in own)

        if tuning:
            print(
                {
                    gamma: [round(f(corpus, 1, gamma), 3) for corpus in ("dresden", "tate")]
                    for gamma in (0.3, 0.5, 0.7, 0.8, 0.9)
                }
            )
            return
        shares, mixes = [0.1, 0.25, 0.5, 1.0], {"global": 1.0, "local": 0.0, "both": None}
        series = {
            f"{corpus} ({sum(case[0] == corpus for case in cases)} users), {name}": [
                f(corpus, share, gamma) for share in shares
            ]
            for corpus in ("dresden", "tate")
            for name, gamma in mixes.items()
        }
        paper = "both together beat either alone, and gain with the local share."
        self.report(
            7, "A user's profile, on sound-alike lists", paper, ("share of their photos learned", "F"), shares, series
        )
