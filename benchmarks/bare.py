"""The work that no pipeline can avoid, on one core. Each prints a line for each frame.

Usage: decode VIDEO, or infer MODEL BACKEND PRECISION
"""

import sys


def decode(video: str) -> None:
    import av

    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            print("{}", flush=True)


def infer(model: str, backend: str, precision: str) -> None:
    import numpy as np

    import edgeinfer

    engine = edgeinfer.load(model, backend=backend, precision=precision, threads=1).backend
    session, inputs = engine.open_session(), [np.zeros(spec.shape, spec.dtype) for spec in engine.inputs]
    for _ in range(40):
        session(inputs)
        print("{}", flush=True)


if __name__ == "__main__":
    {"decode": decode, "infer": infer}[sys.argv[1]](*sys.argv[2:])
