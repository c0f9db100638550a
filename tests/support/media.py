"""Pictures and clips with known contents."""

import io
import subprocess
from pathlib import Path

import av
import numpy as np
from PIL import Image

from tests.support.commands import need

ORANGE = (220, 120, 40)


def plain(rgb=ORANGE, width=64, height=48):
    return np.full((height, width, 3), rgb, np.uint8)


def quadrants(width=96, height=64):
    """Different in each corner, so that any turn or flip shows."""
    picture = plain((200, 30, 30), width, height)
    picture[: height // 2, width // 2 :] = 30, 200, 30
    picture[height // 2 :, : width // 2] = 30, 30, 200
    picture[height // 2 :, width // 2 :] = 220, 220, 60
    return picture


def corners(picture):
    height, width = picture.shape[:2]
    return picture[height // 4 :: height // 2, width // 4 :: width // 2][:2, :2].astype(int)


def save(path, pixels=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(plain() if pixels is None else pixels).save(path, **options)
    return Path(path)


def jpeg(pixels=None):
    file = io.BytesIO()
    Image.fromarray(plain() if pixels is None else pixels).save(file, "JPEG", quality=95)
    return file.getvalue()


def ffmpeg(*arguments, feed=None):
    subprocess.run([need("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], input=feed, check=True)


def clip(path, frames=None, *options, rate=25):
    """H.264, with a key frame every ten, unless `options` say otherwise."""
    frames = [plain()] * 50 if frames is None else frames
    height, width = frames[0].shape[:2]
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", rate, "-i", "-"]
    encoding = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-g", 10, "-bf", 0, "-crf", 10]
    ffmpeg(*source, *encoding, *options, f"file:{path}", feed=b"".join(frame.tobytes() for frame in frames))
    return Path(path)


def frames_of(path):
    """A video's pictures. ffmpeg must find no fault in it."""
    done = subprocess.run(
        [need("ffmpeg"), "-v", "error", "-xerror", "-i", path, "-f", "null", "-"], capture_output=True
    )
    # A video that starts within an open GOP releases pictures that it never had. Any cut by copying does.
    assert (done.returncode, [each for each in done.stderr.splitlines() if b"mmco: unref short" not in each]) == (0, [])
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
