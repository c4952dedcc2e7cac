"""Tune zlib while it works, so that messages take the least time to compress and send.

The compression is real and is timed. Sending is reckoned from the size and the link's speed.
"""

import json
import time
import zlib

import numpy as np

import driftwise as dw

MESSAGES, DEFAULTS = 700, {"level": 6, "window": 15, "memory": 8}
rng = np.random.default_rng(0)


def events():
    pages = rng.zipf(1.3, 400) % 300
    rows = [{"page": f"/shop/item/{page}", "user": int(rng.zipf(1.2) % 9999)} for page in pages]
    return json.dumps(rows).encode()


def readings():
    return ",".join(map(str, rng.poisson(3, 8000))).encode()


def milliseconds(message, bytes_a_second, level, window, memory):
    started = time.perf_counter()
    compressor = zlib.compressobj(level, zlib.DEFLATED, window, memory)
    size = len(compressor.compress(message) + compressor.flush())
    return 1000 * (time.perf_counter() - started + size / bytes_a_second)


tuner = dw.Tuner(
    {
        "level": dw.Knob(1, 9, integer=True),
        "window": dw.Knob(9, 15, integer=True),
        "memory": dw.Knob(1, 9, integer=True),
    },
    start=DEFAULTS,
    seed=0,
)
for name, make, link in [
    ("events, slow link", events, 1e6),
    ("readings, fast link", readings, 2e7),
]:
    messages = [make() for _ in range(20)]
    tuned, untuned = [], []
    for count in range(MESSAGES):
        message = messages[rng.integers(len(messages))]
        tuned.append(milliseconds(message, link, **tuner.act()))
        tuner.update(tuned[-1])
        if count % 10 == 0:
            untuned.append(milliseconds(message, link, **DEFAULTS))
    print(f"{name}: {np.mean(tuned):.2f} ms a message; zlib's defaults take {np.mean(untuned):.2f}")
    print(tuner.estimate(), end="\n\n")
