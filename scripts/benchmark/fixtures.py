"""Makes `example/` and `tests/fixtures/`: drawn pictures, and memos spoken by Piper."""

import subprocess
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageDraw

from .voices import RATE, say

VOICE = "bryce"
EXAMPLE = [
    ("beach, sunset, ocean", "orange", "steelblue"),
    ("garden, flower, butterfly", "lightblue", "forestgreen"),
    ("mountain, snow, winter", "skyblue", "white"),
    (None, "grey", "black"),
]
MEMOS = {
    "one-word": ["bridge."],
    "unlisted-word": ["forest.", "Hollingsworth.", "river."],
    "doubtful-name": ["forest.", "Brannigan.", "river."],
    "game": ["football.", "red seven.", "Patterson."],
    "phrases": ["golden retriever.", "New York.", "Jane Smith."],
    "sentence": ["A woman is feeding the pigeons in the square."],
    "story": [
        "We walked up from the village early in the morning.",
        "The fog was still in the valley, and a shepherd was moving his sheep across the road.",
        "At the top there is a small chapel with a broken bell.",
        "We had lunch on a bench beside the wall, and watched an eagle over the lake.",
        "On the way down the path goes through a forest and crosses a wooden bridge.",
        "The last picture shows the farm where we bought some cheese.",
        "After that we took the train to Zurich.",
    ],
}
MODEL, EXIF_DIRECTORY, DATE_TIME_ORIGINAL = 0x0110, 0x8769, 0x9003


def record(path: Path, parts: list[str], pause: float = 0.3) -> None:
    gap = np.zeros(int(pause * RATE))
    samples = np.concatenate([piece for part in parts for piece in (gap, say(VOICE, part))] + [gap])
    if path.suffix == ".opus":
        soundfile.write(path, samples, RATE, "OPUS", format="OGG")
    else:
        soundfile.write(path, samples, RATE, "PCM_16", format="WAV")


def draw(path: Path, sky: str, ground: str, minute: int) -> None:
    image = Image.new("RGB", (192, 128), sky)
    pen = ImageDraw.Draw(image)
    pen.ellipse((130, 20, 162, 52), "gold")
    pen.rectangle((0, 80, 192, 128), ground)
    exif = Image.Exif()
    exif[MODEL] = "saytag example"
    exif.get_ifd(EXIF_DIRECTORY)[DATE_TIME_ORIGINAL] = f"2026:06:01 10:{minute:02}:00"
    image.save(path, "JPEG", exif=exif)


def make(project: Path) -> None:
    for number, (tags, sky, ground) in enumerate(EXAMPLE, 1):
        photo = project / f"example/IMG_{number:04}.JPG"
        draw(photo, sky, ground, number - 1)
        if tags:
            record(photo.with_suffix(".WAV"), [f"{tag}." for tag in tags.split(", ")])
    fixtures = project / "tests/fixtures"
    for name, parts in MEMOS.items():
        record(fixtures / f"{name}.opus", parts, 0.05 if name == "one-word" else 0.4)
    record(fixtures / "no-pauses.opus", ["mountain river castle horse."])
    for name, options in (("picture.heic", []), ("picture.avif", ["--avif"])):
        subprocess.run(
            ["heif-enc", *options, "-o", str(fixtures / name), str(project / "example/IMG_0001.JPG")], check=True
        )
