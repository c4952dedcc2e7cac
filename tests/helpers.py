import os
import struct
import subprocess
import sys
import zlib

import numpy as np


class Fixed:
    """A learner that always plays the same action."""

    max_norm = 1.0

    def __init__(self, action):
        self.act = self.mean = lambda: action
        self.update = lambda loss: None


def unit_rows(rng, count, dim):
    rows = rng.standard_normal((count, dim))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def axis_losses(seed, count, dim):
    """Rows with one entry each, so that their products round the same in any order."""
    rng = np.random.default_rng(seed)
    losses = np.zeros((count, dim))
    losses[np.arange(count), rng.integers(dim, size=count)] = rng.uniform(-0.5, 1, count)
    return losses


def step(learner, losses):
    """Play the rows from Python, and return the actions."""
    actions = []
    for row in losses:
        actions.append(np.atleast_1d(learner.act()))
        learner.update(row if learner.feedback == "gradient" else float(row @ actions[-1]))
    return np.array(actions)


def exact(number):
    """A float as a whole number of 2^-1074, which Python adds without rounding."""
    top, bottom = float(number).as_integer_ratio()
    return top * (2**1074 // bottom)


def sealed(body, version):
    """A checkpoint with that body, and a good checksum."""
    head = b"DRIFTWSE" + struct.pack("<IQ", version, len(body))
    return head + struct.pack("<I", zlib.crc32(head + body)) + body


def run_python(code, *args, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
