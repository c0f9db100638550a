"""What a tracker, a line and a zone cost on 100 objects, and their memory over 100,000 tracks."""

import time
from pathlib import Path

import numpy as np

from benchmarks.harness import describe_machine
from edgeinfer.api import Detections, Frame, Picture
from edgeinfer_plugins.nodes.line import Line
from edgeinfer_plugins.nodes.track import Track
from edgeinfer_plugins.nodes.zone import Zone

OBJECTS = 100


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def crowd(life_frames: int, wanted_tracks: int) -> dict[int, float]:
    """Returns the memory in use after each 10,000 tracks."""
    random, picture = np.random.default_rng(0), Picture.of(np.zeros((2160, 3840, 3), np.uint8))
    track = Track(Track.Options())
    line = Line(Line.Options(points=[[0.5, 0], [0.5, 1]]))
    zone = Zone(Zone.Options(points=[[0.2, 0.2], [0.8, 0.2], [0.9, 0.6], [0.5, 0.9], [0.2, 0.7]]))
    places, speeds = random.uniform(0, (3840, 2160), (OBJECTS, 2)), random.normal(0, 3, (OBJECTS, 2))
    seconds, memory, index, tracks = np.zeros(200_000), {}, 0, 0
    seconds[:] = np.nan
    while tracks < wanted_tracks:
        reborn = (np.arange(OBJECTS) * life_frames // OBJECTS + index) % life_frames == 0
        places[reborn] = random.uniform(0, (3840, 2160), (reborn.sum(), 2))
        places += speeds
        corners = places + random.normal(0, 0.5, places.shape)
        boxes = np.concatenate([corners, np.add(corners, (40, 100))], axis=1, dtype=np.float32)
        found = Detections(boxes, np.full(OBJECTS, 0.8, np.float32), np.zeros(OBJECTS, int), ("person",) * OBJECTS)
        frame = Frame("s", index, picture, 0, index / 10)
        started = time.perf_counter()
        tracked = track.process(frame, found)
        line.process(frame, tracked)
        zone.process(frame, tracked)
        seconds[index] = time.perf_counter() - started
        index, tracks = index + 1, track.memory.value["last_id"]
        if tracks // 10_000 not in memory:
            memory[tracks // 10_000] = resident_mb()
    print(f"each stays for {life_frames} frames: {np.nanmedian(seconds) * 1000:.2f} ms a frame", flush=True)
    return memory


def main() -> None:
    print(describe_machine())
    crowd(life_frames=300, wanted_tracks=1500)
    memory = crowd(life_frames=10, wanted_tracks=100_000)
    print(f"{memory[1]:.1f} MB after 10,000 tracks, {memory[10]:.1f} MB after 100,000")


if __name__ == "__main__":
    main()
