"""Every feature through every interface, at a usual size and at ten times that."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from ..cards import Cards
from ..product import Saytag
from . import device, service
from .inputs import Inputs
from .meter import Meter

Scene = Callable[[Path, Inputs, Meter], None]
SCENES: dict[str, Scene] = {
    "tagging": device.tagging,
    "library": device.library,
    "profiles": service.profiles,
    "choosing": service.choosing,
    "triage": service.triage,
    "pictures": service.pictures,
    "users": service.users,
}


def measure(saytag: Saytag, cards: Cards, *scenes: str) -> None:
    print("\n| Feature | Through | Usual size | Seconds | At ten times | Ratio | MB | At ten times |")
    print("|---" * 8 + "|")
    for scene in scenes or SCENES:
        usual, tenfold = Meter(), Meter()
        for times, meter in ((1, usual), (10, tenfold)):
            with tempfile.TemporaryDirectory() as folder:
                SCENES[scene](saytag.release, Inputs(cards, Path(folder), times), meter)
        for one, ten in zip(usual.readings, tenfold.readings, strict=True):
            seconds = f"{one.seconds:.3f} | {ten.seconds:.3f} | {ten.seconds / one.seconds:.1f}"
            print(f"| {one.feature} | {one.through} | {one.size} | {seconds} | {one.peak:.0f} | {ten.peak:.0f} |")
