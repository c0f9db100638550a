"""Draws footage on which to try the recipes without a camera.

Usage: python draw.py SCENE...
The scenes are door, hall, till, gate, street, barrier, corrected, caps and cards. They go in the working folder.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import av
import cv2
import numpy as np
from figures import SHIRTS, Color, Pen, car, horse, person
from PIL import Image, ImageDraw, ImageEnhance

WIDTH, HEIGHT = 1280, 720
"""Twice the size of what is written, for smooth edges."""
BARRIER = (175, 178, 172), (112, 112, 115), 0.45


def backdrop(above: Color, ground: Color, horizon: float) -> Image.Image:
    rows = np.linspace(0, 1, HEIGHT)[:, None, None]
    grain = cv2.resize(np.random.default_rng(0).normal(1, 0.02, (90, 160)), (WIDTH, HEIGHT))[..., None]
    pixels = np.where(rows < horizon, above, ground) * (0.85 + 0.2 * rows) * grain
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_video(name: str, frames: Iterable[Image.Image], fps: int = 10, shrink: int = 2) -> None:
    with av.open(f"{name}.mp4", "w") as file:
        stream = file.add_stream("h264", fps, {"g": str(fps), "preset": "veryfast"})
        stream.width, stream.height = WIDTH // shrink, HEIGHT // shrink
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_image(frame.reduce(shrink))))
        file.mux(stream.encode())


def stand(picture: Image.Image, number: int, x: float, y: float, facing: int = 1, *, walking: bool = True) -> None:
    """A person whose feet are at these fractions of the picture."""
    pen = Pen(picture, (x * WIDTH, y * HEIGHT), 215 * y, facing)
    person(pen, number, math.sin(x * 40) if walking else 0.1)


def shop() -> Image.Image:
    picture = backdrop((226, 220, 206), (170, 165, 158), 0.5)
    draw = ImageDraw.Draw(picture)
    for left in range(60, WIDTH, 310):
        draw.rectangle((left, 60, left + 230, 290), (178, 204, 216), (120, 115, 108), 6)
    return picture


def passers_by(name: str, people: int, fps: int) -> None:
    """One comes every 2.5 s, and every third walks to the left."""

    def frame(seconds: float) -> Image.Image:
        picture = room.copy()
        for number in sorted(range(people), key=lambda number: number % 3):
            facing, walked = (-1 if number % 3 == 2 else 1), (seconds - 2.5 * number + 1) / 6 - 0.6
            if abs(walked) < 0.7:
                stand(picture, number, 0.5 + facing * walked, 0.68 + 0.13 * (number % 3), facing)
        return picture

    room = shop()
    write_video(name, (frame(n / fps) for n in range(round((2.5 * people + 5) * fps))), fps)


def door() -> None:
    """Seven people pass to the right and three to the left, in 30 s."""
    passers_by("door", 10, fps=10)


def hall() -> None:
    """Thirty-one people pass to the right and fifteen to the left, in two minutes."""
    passers_by("hall", 46, fps=5)


def till() -> None:
    """Five people join a queue, and wait for the rest of 45 s."""

    def frame(seconds: float) -> Image.Image:
        picture = room.copy()
        for number in range(5):
            place, walked = 0.68 - 0.14 * number, (seconds - 1.5 * number) / 5
            stand(picture, number, min(place, walked), 0.88, walking=walked < place)
        return picture

    ImageDraw.Draw(room := shop()).rectangle((1000, 430, 1280, 650), (130, 95, 65), (90, 65, 45), 6)
    write_video("till", (frame(n / 5) for n in range(225)), fps=5)


def gate() -> None:
    """At dusk, one person comes up to a fence, waits and goes."""

    def frame(seconds: float) -> Image.Image:
        picture, waits = yard.copy(), 7 < seconds < 10
        stand(picture, 2, 0.55 if waits else (seconds - 3.7 - 3 * (seconds >= 10)) / 6, 0.9, walking=not waits)
        return ImageEnhance.Brightness(picture).enhance(0.65)

    draw = ImageDraw.Draw(yard := backdrop((70, 85, 130), (135, 135, 130), 0.62))
    for left in range(0, WIDTH, 40):
        draw.rectangle((left, 270 if 520 < left < 880 else 320, left + 28, 460), (125, 100, 75))
    write_video("gate", (frame(n / 10) for n in range(180)))


def street() -> None:
    """Three cars come down the road that street.yaml has measured, at 35, 65 and 45 km/h."""
    corners = np.array([[0.3, 0.4], [0.6, 0.4], [0.9, 1], [0.1, 1]]) * (WIDTH, HEIGHT)
    matrix = cv2.getPerspectiveTransform(np.float32([[0, 0], [7, 0], [7, 25], [0, 25]]), np.float32(corners))

    def on_road(*metres: tuple[float, float]) -> list[tuple[float, float]]:
        return [(x, y) for x, y in cv2.perspectiveTransform(np.array([metres], float), matrix)[0].tolist()]

    def frame(seconds: float) -> Image.Image:
        picture = road.copy()
        for number, (since, lane, kmh) in reversed(list(enumerate([(0, 1.8, 35), (4, 5.2, 65), (6, 1.8, 45)]))):
            if -25 < (along := (seconds - since) * kmh / 3.6 - 25) < 31:
                foot, beside = on_road((lane, along), (lane + 1, along))
                car(Pen(picture, foot, beside[0] - foot[0]), SHIRTS[number], "")
        return picture

    draw = ImageDraw.Draw(road := backdrop((165, 195, 220), (105, 135, 85), 0.12))
    draw.polygon(on_road((0, -150), (7, -150), (7, 26), (0, 26)), (105, 105, 108))
    for along in range(-60, 26, 6):
        draw.polygon(on_road((3.43, along), (3.57, along), (3.57, along + 3), (3.43, along + 3)), (230, 230, 225))
    write_video("street", (frame(n / 20) for n in range(220)), fps=20)


def barrier() -> None:
    """Two cars with made-up plates roll past the camera, in 3 s each."""

    def frame(number: int, plate: str, done: float) -> Image.Image:
        picture = lane.copy()
        if done < 1:
            car(Pen(picture, (560 + 160 * done, 560 + 130 * done), 300 + 110 * done), SHIRTS[number], plate)
        return picture

    lane, plates = backdrop(*BARRIER), enumerate(["ZK482RT", "MX915EH"])
    write_video("barrier", (frame(*each, n / 15) for each in plates for n in range(28)), fps=5, shrink=1)


def corrected() -> None:
    """Pictures of the barrier with true labels in YOLO's layout: 40 in corrected/, and 20 others in held-out/."""
    lane, random = backdrop(*BARRIER), np.random.default_rng(0)
    for number in range(60):
        name = Path("corrected" if number < 40 else "held-out", f"car-{random.integers(1 << 32):x}")
        picture, (x, y, unit) = lane.copy(), random.uniform((450, 635, 280), (830, 700, 420))
        car(Pen(picture, (x, y), unit), SHIRTS[number % len(SHIRTS)], f"AB{number:03}CD")
        save(picture.reduce(2), f"{name}.jpg")
        box = np.array([x, y - 0.75 * unit, 2 * unit, 1.5 * unit]) / (WIDTH, HEIGHT, WIDTH, HEIGHT)
        np.savetxt(f"{name}.txt", [box], "0 %.4f %.4f %.4f %.4f")
        name.with_name("classes.txt").write_text("car\n")


def caps() -> None:
    """Bottle caps from above: 30 good ones in good-caps/, and six more in caps/, of which three are damaged."""

    def cap(seed: int, damage: Callable[[Pen], None] | None = None) -> Image.Image:
        random, picture = np.random.default_rng(seed), Image.new("RGB", (768, 768), (45, 48, 52))
        pen = Pen(picture, tuple(384 + random.uniform(-8, 8, 2)), 300)
        for angle in random.uniform(0, 1) + np.arange(21) * math.tau / 21:
            pen.oval(0.93 * math.cos(angle), 0.93 * math.sin(angle), 0.11, 0.11, (150, 118, 45))
        for radius, color in ((0.92, (185, 148, 60)), (0.82, (225, 190, 95)), (0.76, (208, 170, 75))):
            pen.oval(0, 0, radius, radius, color)
        if damage:
            damage(pen)
        noisy = np.asarray(picture.reduce(3)) * random.uniform(0.95, 1.05) + random.normal(0, 2, (256, 256, 3))
        return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))

    damages = {
        "scratch": lambda pen: pen.limb([(-0.4, 0.3), (0, 0.15), (0.3, -0.2)], [0.008, 0.016, 0.006], (110, 90, 50)),
        "chip": lambda pen: pen.oval(0.68, 0.68, 0.2, 0.2, (45, 48, 52)),
        "stain": lambda pen: pen.oval(-0.3, -0.35, 0.12, 0.08, (120, 70, 35)),
    }
    for seed in range(33):
        save(cap(seed), f"good-caps/{seed}.png" if seed < 30 else f"caps/good/{seed}.png")
    for seed, (name, damage) in enumerate(damages.items(), 33):
        save(cap(seed, damage), f"caps/{name}/{seed}.png")


def cards() -> None:
    """Two camera traps' photos in cards/: a horse twice, one walker, and five that the wind set off."""
    for number in range(8):
        picture = backdrop((60, 88, 58), (112, 135, 78), 0.5)
        for left in np.random.default_rng(number // 4).integers(0, WIDTH, 14).tolist():
            ImageDraw.Draw(picture).rectangle((left, 0, left + 18 + left % 25, 365 + left % 30), (72, 60, 48))
        if number in (1, 6):
            horse(Pen(picture, (520 + 40 * number, 680), 170, 1 if number == 1 else -1), (80, 52, 38))
        if number == 3:
            stand(picture, 0, 0.4, 0.9)
        picture.getexif().get_ifd(0x8769)[0x9003] = f"2027-05-01 0{number}:12:09".replace("-", ":")
        save(picture, f"cards/{('ridge', 'river')[number // 4]}/IMG_{number % 4 + 1:04}.JPG")


def save(picture: Image.Image, name: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    picture.save(name, exif=picture.getexif())


SCENES = {each.__name__: each for each in (door, hall, till, gate, street, barrier, corrected, caps, cards)}

if __name__ == "__main__":
    if not sys.argv[1:] or not SCENES.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:]:
        SCENES[name]()
