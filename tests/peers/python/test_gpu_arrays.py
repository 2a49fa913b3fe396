"""Arrays of CuPy and PyTorch. Without a GPU, NumPy arrays take their way through DLPack on the CPU back end."""

import contextlib
import types

import numpy as np
import pytest
from scipy import signal

import gstdsp
from agreement import assert_near
from gstdsp import _core, _gpu, _processing, _sorting, _stream
from peers import peer

RATE_HZ = 30000
HIGHPASS = signal.butter(5, 300, "highpass", fs=RATE_HZ, output="sos")
NOISE = np.random.default_rng(0).normal(0, 20, (6000, 7))


def lend_numpy(monkeypatch):
    def arrays_like(_, context):
        return _gpu.CupyArrays(np, contextlib.nullcontext(), context)

    for module in (_processing, _sorting):
        monkeypatch.setattr(module, "open_for", lambda x, choice: (choice.open(), arrays_like(x, choice.open())))
    monkeypatch.setattr(_stream, "is_on_gpu", lambda _: True)
    monkeypatch.setattr(_stream, "arrays_like", arrays_like)


def on_gpu(name, backend):
    if backend not in ("cuda", "hip"):
        pytest.skip("arrays on a GPU need CUDA or HIP")
    module = peer(name)
    if name == "cupy":
        return types.SimpleNamespace(module=module, put=module.asarray, get=module.ndarray.get)
    return types.SimpleNamespace(
        module=module, put=lambda x: module.tensor(x, device="cuda"), get=lambda x: x.cpu().numpy()
    )


@pytest.fixture(params=["numpy", "cupy", "torch"])
def library(request, backend, folder, monkeypatch):
    monkeypatch.setenv("GST_DSP_BACKEND", backend)
    if request.param != "numpy":
        return on_gpu(request.param, backend)
    if backend != "cpu":
        pytest.skip("NumPy stands in only on the CPU")
    lend_numpy(monkeypatch)
    return types.SimpleNamespace(put=np.array, get=np.asarray)


@pytest.fixture(params=["cupy", "torch"])
def real_library(request, backend):
    return on_gpu(request.param, backend)


def highpassed(x, **more):
    return gstdsp.iir(x, rate=RATE_HZ, highpass=300, zero_phase=True, **more)


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i2", "i1", "i8"])
@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[1:], np.s_[::2, 1:4], np.s_[:, 3]], ids=["all", "unaligned", "strided", "one channel"]
)
def test_any_type_and_stride_equals_scipy_and_stays_where_it_was(library, dtype, part):
    x = library.put(NOISE.astype(dtype))
    y = highpassed(x[part])
    assert type(y) is type(x)
    assert_near(library.get(y), signal.sosfiltfilt(HIGHPASS, NOISE.astype(dtype)[part].astype(float), axis=0))
    np.testing.assert_array_equal(library.get(x), NOISE.astype(dtype))


def test_an_array_of_many_blocks_may_change_its_rate_and_type(library):
    x = np.random.default_rng(0).integers(-999, 999, (200001, 97), "i2")
    y = library.get(gstdsp.process(library.put(x), "dspresample rate=10000 edge=zeros", rate=RATE_HZ))
    assert_near(y[:, ::16], signal.resample_poly(x[:, ::16].astype(float), 1, 3))
    same = gstdsp.process(library.put(x), "dspdownload format=S16LE gain=1", rate=RATE_HZ)
    np.testing.assert_array_equal(library.get(same), x, strict=True)


def test_an_array_without_frames_gives_one(library):
    assert tuple(highpassed(library.put(np.zeros((0, 3), "f4"))).shape) == (0, 3)


def test_a_lost_first_sample_takes_the_first_value(library):
    x = NOISE.astype("f4")
    x[:2, 1] = np.nan
    with pytest.warns(gstdsp.DspWarning, match="NaN"):
        y = library.get(gstdsp.math(library.put(x), rate=RATE_HZ, factor=2))
    x[:2, 1] = x[2, 1]
    np.testing.assert_array_equal(y, 2 * x)


def test_stages_learn_from_all_of_the_array(library):
    x = np.random.default_rng(0).normal(0, 10, (600000, 4)).astype("f4")
    x[:90000] *= 5
    frames = np.arange(100000, 590000, 7001)
    x[frames, 2] = -100
    with pytest.warns(gstdsp.DspWarning, match="calibration passed over"):
        events = gstdsp.detect(library.put(x), rate=RATE_HZ, threshold=7)
    assert events.frame[events.frame > 95000].tolist() == frames.tolist()


def test_a_stream_keeps_its_state_and_marks_a_gap(library):
    taps = np.hanning(9)
    stream = gstdsp.Stream([("dspfir", {"taps": taps, "edge": "zeros"})], channels=7, rate=RATE_HZ)
    blocks = [stream.push(library.put(block)) for block in np.split(NOISE, [1, 100, 100, 3000])] + [stream.finish()]
    assert_near(np.concatenate(list(map(library.get, blocks))), signal.lfilter(taps, 1, NOISE, axis=0))

    stream = gstdsp.Stream("dspmedian width-frames=3", channels=7, rate=RATE_HZ, bridge=0)
    stream.push(library.put(NOISE[:100]))
    with pytest.warns(gstdsp.DspWarning, match="10 frames are missing"):
        y = library.get(stream.push(library.put(NOISE[110:200]), frame=110))
    assert (stream.segments, len(y)) == ([(99, 100), (110, 199)], 90)
    assert_near(y[2:], np.median([NOISE[110:198], NOISE[111:199], NOISE[112:200]], axis=0))


def test_it_can_be_sorted(library):
    x = np.random.default_rng(0).normal(0, 10, (300000, 4))
    train, lags = np.arange(1000, len(x) - 100, 2003), np.arange(-20, 40)
    x[train[:, None] + lags, 1] += 50 * np.exp(-(((lags - 15) / 8) ** 2)) - 200 * np.exp(-((lags / 4) ** 2))
    gstdsp.sort(library.put(x.astype("f4")), "sorted", rate=RATE_HZ, progress=False)
    np.testing.assert_allclose(np.load("sorted/spike_frames.npy"), train, atol=2)


def test_the_work_follows_what_is_queued_on_the_current_stream(real_library):
    module = real_library.module
    x, slow = real_library.put(np.zeros((1000, 8), "f4")), real_library.put(np.ones((8192, 8192), "f4"))
    gstdsp.math(x, rate=RATE_HZ, factor=2)
    is_cupy = module.__name__ == "cupy"
    with module.cuda.Stream(non_blocking=True) if is_cupy else module.cuda.stream(module.cuda.Stream()):
        for _ in range(3):
            for _ in range(4):
                product = slow @ slow
            x += product[:1000, :8]
            y = gstdsp.math(x, rate=RATE_HZ, factor=2)
        np.testing.assert_array_equal(real_library.get(y), 2 * 3 * 8192)


def test_what_runs_on_the_host_refuses_it(real_library):
    x = real_library.put(NOISE)
    with pytest.raises(ValueError, match=r"the array is on (cuda|hip) device 0, but the stages run on cpu"):
        highpassed(x, backend="cpu")
    stream = gstdsp.Stream("dspmath", channels=7, rate=RATE_HZ, backend="cpu")
    with pytest.raises(ValueError, match=r"the array is on (cuda|hip) device 0, but the stages run on cpu"):
        stream.push(x)
    assert (len(stream.push(NOISE)), stream.segments) == (len(NOISE), [(0, len(NOISE))])
    with pytest.raises(TypeError, match="copy it to the host first"):
        gstdsp.Recording(x, rate=RATE_HZ)


def test_an_array_chooses_the_back_end_of_its_memory():
    # DLPack's kDLCPU, kDLCUDA, kDLROCM and kDLCUDAManaged, and then kDLOneAPI.
    assert [_core.backend_of_array(kind) for kind in (1, 2, 10, 13)] == ["cpu", "cuda", "hip", "cuda"]
    with pytest.raises(ValueError, match="device type 14; copy it to the host"):
        _core.backend_of_array(14)
