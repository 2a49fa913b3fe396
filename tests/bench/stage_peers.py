"""The libraries that stages.py times beside our stages."""

import contextlib
import functools
import importlib
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stage_case import Libraries


class Peer(NamedTuple):
    name: str
    # Takes a case, and returns what makes its call of an array; None if this peer has no such call.
    prepare: Callable
    from_numpy: Callable = np.asarray
    to_numpy: Callable = np.asarray
    # Waits for the GPU.
    finish: Callable | None = None


def like_scipy(name, arrays, science):
    lib = Libraries(name, *map(importlib.import_module, [arrays, f"{science}.signal", f"{science}.ndimage"]))
    return Peer(name, lambda case: case.peer and functools.partial(case.peer, lib))


def scipy_peer():
    return like_scipy("SciPy", "numpy", "scipy")


def cupy_peer():
    import cupy

    return like_scipy("CuPy", "cupy", "cupyx.scipy")._replace(
        from_numpy=lambda array: cupy.asarray(array, order="K"),
        to_numpy=cupy.asnumpy,
        finish=lambda: cupy.cuda.Device().synchronize(),
    )


def torch_peer():
    import torch

    if not torch.cuda.is_available():
        raise ImportError("PyTorch has no GPU")
    torch.backends.cudnn.allow_tf32 = False
    return Peer(
        "PyTorch",
        lambda case: case.in_torch and functools.partial(case.in_torch, torch),
        lambda array: torch.tensor(array).cuda(),
        lambda tensor: tensor.cpu().numpy(),
        torch.cuda.synchronize,
    )


def peers_of(backend):
    """Those that are installed."""
    peers = []
    for make in [scipy_peer] if backend == "cpu" else [cupy_peer, torch_peer]:
        with contextlib.suppress(ImportError):
            peers.append(make())
    return peers


def time_call(peer, call):
    """The best of several calls after a first one, or a lone call that takes seconds; and what it returned."""
    times = []
    while len(times) < 8 and (sum(times) < 1 or (peer.finish and len(times) < 2)):
        start = time.perf_counter()
        result = call()
        if peer.finish:
            peer.finish()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_peer(peer, case, samples):
    """The seconds in the better memory order, and the result as the peer gave it, which need not be an array."""
    arrays = (peer.from_numpy(np.asarray(samples, order=order)) for order in "CF")
    timings = [time_call(peer, peer.prepare(case)(array)) for array in arrays]
    return min(timings, key=lambda timing: timing[0])
