import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import runnel as rn

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
MATRIX = sparse.random(300, 300, density=0.02, format="coo", random_state=1)


def listed(sets):
    return np.asarray(sets.points()).tolist()


def test_sets_act_as_pythons_do():
    left, right = rn.IndexSpace({7, -2, 3}), rn.IndexSpace(range(3, 6))
    assert [listed(left | right), listed(left & right)] == [[-2, 3, 4, 5, 7], [3]]
    assert (len(left), 7 in left, 4 in left, len(rn.IndexSpace([]))) == (3, True, False, 0)
    pieces = pickle.loads(pickle.dumps(rn.Partition([left, right])))
    assert pieces[-1] == right
    assert listed(pieces - rn.IndexSpace(4)) == [-2, 7, 4, 5]
    assert pieces.make_disjoint().volumes() == [3, 2]
    assert (len(pieces.union()), len(pieces.intersection())) == (5, 1)
    assert rn.partition_by_weights(8, [1, 3]).volumes() == [2, 6]


def test_ranges_affine_maps_and_listed_colors(queue):
    here = {"device": queue.device}
    spans = rn.ranges(np.array([[5, 8], [9, 9], [-3, 2]], np.int32))
    assert listed(rn.image(spans, 3, 7, **here)) == [0, 1, 5, 6]
    assert listed(rn.preimage(spans, [1, 9], 3, **here)) == [2]
    assert listed(rn.image(rn.affine(3, -1), 4, 100, **here)) == [2, 5, 8]
    pieces = rn.partition_by_field(4, [70, -2, 70, 5], [-2, 70], **here)
    assert [listed(piece) for piece in pieces] == [[1], [0, 2]]
    assert (pieces.is_disjoint(), pieces.covers(3), pieces.covers(4)) == (True, True, False)
    assert not (pieces | rn.IndexSpace(1)).is_disjoint()
    with pytest.raises(ValueError, match="bounds"):
        rn.ranges([[1, 2, 3]])


def test_images_and_preimages_are_scipys(queue):
    colors, dense = np.arange(300) % 7, MATRIX.toarray() != 0
    pieces = rn.partition_by_field(300, colors, 7, device=queue.device)
    images = rn.image(MATRIX, pieces, 300, device=queue.device, scratch_bytes=1 << 20)
    preimages = rn.preimage(MATRIX, pieces, 300, device=queue.device)
    for k in range(7):
        assert listed(images[k]) == np.flatnonzero(dense[colors == k].any(axis=0)).tolist()
        assert listed(preimages[k]) == np.flatnonzero(dense[:, colors == k].any(axis=1)).tolist()
    assert rn.image(MATRIX, pieces[3], 300) == images[3]
    assert listed(rn.image(rn.table([[4, 1], [9, 9], [1, -1]]), [0, 2], 10)) == [1, 4]


def test_a_pending_image_outlives_the_memory_that_it_borrowed():
    found = rn.image(rn.table(rn.Array.borrow(np.arange(1_000_000) // 2)), 1_000_000, 10**9)
    assert len(found) == 500_000


def test_colourings_and_their_measures(queue):
    path = sparse.diags([1.0, 1.0], [-1, 1], shape=(400, 400))
    previous = np.arange(400)[::-1] // 100
    colors = rn.color_by_coordinates(np.arange(400), 4, previous=previous, device=queue.device)
    assert np.array_equal(colors, previous)
    assert rn.measure_partition(path, colors, 4) == rn.Measures(3, 1, [1, 2, 2, 1], [1, 2, 2, 1])
    with pytest.raises(ValueError, match="weight 0 is negative"):
        rn.color_by_coordinates([1, 2], 2, weights=[-1, 1])


@pytest.mark.parametrize("dtype", ["i4", "f8", "c8"])
def test_a_plan_updates_and_accumulates(queue, dtype):
    plan = rn.HaloPlan(rn.partition_equally(300, 4), MATRIX, queue=queue)
    for parts in [plan.group], plan.pieces:
        points = [np.asarray(part.points) for part in parts]
        starts = [np.column_stack([each, -each]).astype(dtype) for each in points]
        for part, start in zip(parts, starts, strict=True):
            start[part.owned_count :] = 0
        arrays = [rn.Array(start) for start in starts]
        plan.update(arrays)
        plan.accumulate(arrays)
        copies = np.bincount(np.concatenate(points))
        for part, each, array in zip(parts, points, arrays, strict=True):
            times = np.where(np.arange(len(each)) < part.owned_count, copies[each], 1)
            assert np.array_equal(np.asarray(array)[:, 1], -each * times)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rn.csr([0.5, 1], [0]), TypeError, "'indptr' is of float64"),
        (lambda: rn.table(np.zeros((1, 1, 1), int)), ValueError, "'indices' has the shape"),
        (lambda: rn.image(np.eye(2), 2, 2), TypeError, "'relation' is a ndarray"),
        (lambda: rn.image(MATRIX, 2, -1), ValueError, "'within'"),
        (lambda: len(rn.image(rn.csr([0, 5], [0]), 1, 1)), ValueError, "offset"),
        (lambda: rn.HaloPlan(rn.IndexSpace(3), MATRIX), TypeError, "'owned'"),
        (lambda: rn.measure_partition(MATRIX, [2**40], 2), TypeError, "'colors'"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.fixture
def launcher():
    pytest.importorskip("mpi4py")
    pytest.importorskip("runnel.mpi", exc_type=ImportError)
    return [shutil.which("mpiexec"), "-n", "3"]


def test_ranks_partition_colour_and_migrate(run, launcher, queue):
    done = run(
        """
        from runnel import mpi
        ranks, queue = mpi.Communicator(), rn.Queue()
        own = range(4 * ranks.rank, 4 * ranks.rank + 4)
        pieces = ranks.partition_by_field(own, np.array(own) % 3, 1)
        assert pieces[0] == rn.IndexSpace(range(ranks.rank, 12, 3))
        following = mpi.rows_from(own.start, rn.table((np.array(own) + 1) % 12))
        reached = ranks.image(following, pieces, 12)
        assert reached[0] == rn.IndexSpace(range((ranks.rank + 1) % 3, 12, 3))
        assert ranks.preimage(following, reached[0], 12) == pieces[0]
        assert ranks.make_disjoint(rn.Partition([ranks.rank + 1])).volumes() == [1]

        places = rn.Array(np.column_stack([np.array(own) * 5 % 12, np.zeros(4)]))
        move = mpi.Migration(ranks, queue, rn.color_by_coordinates(places, 3, ranks=ranks))
        assert sorted(np.asarray(move(places))[:, 0]) == list(own)
        assert np.array_equal(move.back(move(places)), places)
        most = rn.Array([ranks.rank, -ranks.rank])
        ranks.all_reduce(queue, most, "max")
        assert np.array_equal(most, [2, 0])
        """,
        launcher,
        RUNNEL_DEVICE=str(queue.device),
    )
    assert done.returncode == 0, done.stderr


def run_example(run, name, launcher, queue):
    program = f"import runpy; runpy.run_path({str(EXAMPLES / name)!r}, run_name='__main__')"
    done = run(program, launcher, RUNNEL_DEVICE=str(queue.device))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_solver_example(run, launcher, queue):
    assert "Converged" in run_example(run, "solver.py", launcher, queue)


def test_the_graph_example(run, queue):
    pytest.importorskip("torch")
    assert "match" in run_example(run, "graph.py", [], queue)
