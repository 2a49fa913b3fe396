import numpy as np
import pytest
from scipy import ndimage, spatial

import recordings
from agreement import assert_all_close, assert_near
from pipelines import TINY_SOURCE


def mixed(recording, matrix):
    x = recording.samples
    product = x[:, recording.electrodes] @ matrix.T
    return product if recording.electrodes.all() else np.hstack([product, x[:, ~recording.electrodes]])


def check(launch, recording, source, matrices):
    for index, matrix in enumerate(matrices):
        np.save(f"matrix{index}.npy", matrix)
    outputs = launch.signals(*(f"{source} ! dspmix matrix-file=matrix{index}.npy" for index in range(len(matrices))))
    for ours, matrix in zip(outputs, matrices, strict=True):
        wanted, outputs = mixed(recording, matrix), len(matrix)
        assert_near(ours[:, :outputs], wanted[:, :outputs], np.abs(recording.samples[:, recording.electrodes]).max())
        np.testing.assert_array_equal(ours[:, outputs:], wanted[:, outputs:])


def test_dense_banded_and_scattered_matrices_equal_the_product(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    inputs, random = recording.electrodes.sum(), np.random.default_rng(0)
    square = random.normal(0, 1, (inputs, inputs))
    near = np.abs(np.subtract.outer(np.arange(inputs), np.arange(inputs))) < 10
    check(
        launch,
        recording,
        shape.source(recording),
        [
            random.normal(0, 1, (70, inputs)) / inputs**0.5,
            square * near / 4,
            square * (random.random(square.shape) < 2 / inputs),
        ],
    )


def test_any_count_of_outputs(launch):
    recording = recordings.npy("in", np.random.default_rng(0).normal(0, 1, (301, 45)))
    check(
        launch,
        recording,
        recording.source,
        [np.random.default_rng(1).normal(0, 0.2, (outputs, 45)) for outputs in (1, 2, 17, 45, 64, 127, 128)]
        + [np.zeros((3, 45))],
    )


@pytest.mark.parametrize("inputs", [1, 2, 3, 7, 17, 50])
def test_few_terms_near_and_far_in_blocks_that_end_within_a_vector(launch, inputs):
    recording, eye = recordings.npy("in", np.random.default_rng(0).normal(0, 1, (301, inputs))), np.eye(inputs)
    orders = [eye[::-1], eye[::2], eye[::3], eye[-1:], np.repeat(eye, 3, axis=0), eye[np.arange(inputs) * 23 % inputs]]
    pairs = [eye[:-1] - eye[1:], eye[1:] - eye[0]] if inputs > 1 else []
    check(launch, recording, f"{recording.source} block-frames=139", orders + pairs)


def test_a_few_long_rows_among_rows_of_one_term_or_none(launch):
    random = np.random.default_rng(0)
    recording, matrix = recordings.npy("in", random.normal(0, 1, (301, 200))), np.eye(200)
    matrix[17, 12:21], matrix[199, ::40], matrix[48:64] = random.normal(0, 1, 9), 0.2, 0
    check(launch, recording, recording.source, [matrix])


def test_tf32_keeps_its_bound_and_is_float32_elsewhere(launch):
    random = np.random.default_rng(0)
    recording, matrix = recordings.npy("in", random.normal(0, 1, (1001, 200))), random.normal(0, 1, (190, 200))
    np.save("matrix.npy", matrix)
    exact, ours = launch.signals(
        *(f"{recording.source} ! dspmix matrix-file=matrix.npy precision={p}" for p in ("float32", "tf32"))
    )
    assert (np.abs(ours - recording.samples @ matrix.T) <= 1e-3 * np.abs(recording.samples) @ np.abs(matrix.T)).all()
    assert launch.backend == "cuda" or np.array_equal(ours, exact)


def test_bipolar_goes_along_each_group_or_by_pairs(launch):
    recording = recordings.spiking(385, 100)
    x, chain = recording.samples, f"{recording.source} ! dspmix montage=bipolar"
    along, paired, named = launch.signals(chain, f"{chain} pairs=AP0-AP9,7-3", f"{chain} ! dspselect keep=AP4-AP6")
    wanted = [-np.diff(x[:, recording.active & (recording.groups == group)]) for group in range(4)]
    assert_near(along[:, :-1], np.hstack(wanted))
    assert_near(paired[:, :2], x[:, [0, 7]] - x[:, [9, 3]])
    assert_near(named, x[:, [4]] - x[:, [6]])
    np.testing.assert_array_equal(paired[:, 2], x[:, 384])


def test_laplacians_of_the_nearest_and_of_a_grid(launch):
    probe = recordings.spiking(385, 100)
    sites = np.flatnonzero(probe.electrodes)
    apart = spatial.distance.cdist(probe.positions_um[sites], probe.positions_um[sites])
    apart[np.not_equal.outer(probe.groups[sites], probe.groups[sites]) | (apart == 0)] = np.inf
    near = np.pad(apart <= np.sort(apart)[:, [5]] + 1e-3, (0, 1))

    def means(members):
        return members / np.maximum(members.sum(axis=1, keepdims=True), 1)

    stand_ins = probe.samples @ means(near & probe.usable).T
    mended = np.where(probe.usable, probe.samples, stand_ins)
    grid = recordings.npy("grid", np.random.default_rng(0).normal(0, 1, (100, 20)))
    cross = np.array([[[0, 1, 0], [1, 0, 1], [0, 1, 0]]])
    sums, counts = (
        ndimage.convolve(v, cross, mode="constant") for v in (grid.samples.reshape(-1, 4, 5), np.ones((1, 4, 5)))
    )
    assert_all_close(
        launch,
        [
            (
                probe,
                f"{probe.source} ! dspmix montage=laplacian nearest=6",
                probe.samples - np.where(probe.usable, mended @ means(near).T, stand_ins),
            ),
            (
                grid,
                f"{grid.source} ! dspmix montage=laplacian grid-columns=5",
                grid.samples - (sums / counts).reshape(-1, 20),
            ),
        ],
    )


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3,4\n5,6,7,8.5",
        "\ufeff# weights\r\nA;B;C;D\r\n1;2;3;4\r\n5;6;7;8,5\r\n",
        "1\t2\t3\t4\n\n5\t6\t7\t8.5\n",
        " 1  2 3 4\n 5 6 7 85e-1",
    ],
)
def test_a_matrix_may_be_text_as_people_save_it(launch_on_cpu, folder, text):
    (folder / "matrix.txt").write_bytes(text.encode())
    [ours] = launch_on_cpu.signals(f"{recordings.npy('in', np.eye(4)).source} ! dspmix matrix-file=matrix.txt")
    np.testing.assert_array_equal(ours.T, [[1, 2, 3, 4], [5, 6, 7, 8.5]])


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("", "set either matrix-file or montage"),
        ("matrix-file=wrong.npy", "is 4 x 3, but 4 electrodes need N x 4"),
        ("matrix-file=huge.npy", "beyond float32"),
        ("montage=bipolar pairs=0-9", "pairs has 0-9"),
        ("montage=laplacian grid-columns=3", "grid-columns=3 does not divide"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    np.save("wrong.npy", np.ones((4, 3)))
    np.save("huge.npy", np.full((4, 4), 1e300))
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspmix {properties}")


@pytest.mark.parametrize("columns_um", [[27, 59, 11, 43], [0, 32, 0, 32]], ids=["staggered", "straight"])
def test_the_laplacian_of_the_depth_is_0_even_around_a_reference_site(launch_on_cpu, columns_um):
    positions = np.column_stack([np.tile(columns_um, 12), np.arange(48) // 2 * 20])
    np.savetxt("probe.txt", positions)
    source = f"{recordings.npy('in', positions[None, :, 1]).source} ! dspchannels probe-file=probe.txt unusable=23"
    [ours] = launch_on_cpu.signals(f"{source} ! dspmix montage=laplacian")
    assert_near(ours[0, 6:-6], np.zeros(36), positions.max())
