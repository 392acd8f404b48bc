"""Reruns the experiments of the speech-tagging paper. Prints Markdown, and draws plots in target/reproduce."""

import argparse
from pathlib import Path

from benchmark.cards import Cards
from benchmark.product import Saytag

from .experiments import Experiments
from .lists import SoundAlikes, real, tag_sets
from .methods import Methods

PROJECT = Path(__file__).resolve().parents[2]
NUMBERS = list("1234567")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/reproduce", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("parts", nargs="*", help="numbers of experiments (default: all), or tune")
    arguments = parser.parse_args()
    parts = arguments.parts or NUMBERS
    if unknown := set(parts) - {*NUMBERS, "tune"}:
        parser.error(f"no such part: {', '.join(unknown)}")

    tags, plots = arguments.data / "tags", PROJECT / "target/reproduce"
    plots.mkdir(parents=True, exist_ok=True)
    cards, saytag = Cards(arguments.data.resolve().parent, PROJECT / "target/bench"), Saytag(PROJECT / "target/release")
    training = tag_sets(*sorted(path for path in tags.glob("*.train.*") if "mirflickr" not in path.name))
    heard = {level: real(saytag, cards, level) for level in ("30 dB", "10 dB", "0 dB") if set(parts) & set("1234")}
    methods, alikes = Methods(PROJECT, training), SoundAlikes(training)
    run = Experiments(PROJECT, tags, plots, methods, alikes, tag_sets(tags / "mirflickr.dev.jsonl.gz"), heard)

    def tune() -> None:
        photos = tag_sets(*(tags / f"{corpus}.dev.jsonl.gz" for corpus in ("picalert", "harrison", "div400")))
        problems = alikes.problems(photos, 1000)
        for alpha in (0.3, 0.5, 0.7, 0.9):
            found = {
                tau: methods.run("direct", problems, alpha=alpha, tau=tau).f
                for tau in (0, 0.001, 0.002, 0.005, 0.01, 0.02)
            }
            print(f"alpha {alpha}, by tau:", {tau: round(f, 3) for tau, f in found.items()})
        for support in (2, 3, 5):
            by_order = {order: methods.run("maxent", problems, support=support, order=order).f for order in range(5)}
            print(f"maxent with support {support}, by order:", {order: round(f, 3) for order, f in by_order.items()})
        print("F for dresden and tate, by gamma:")
        run.profiles(tuning=True)

    steps = [run.noise, run.list_size, run.hit_ratio, run.leaves, run.truth_present, run.speed, run.profiles]
    for part in parts:
        tune() if part == "tune" else steps[int(part) - 1]()


main()
