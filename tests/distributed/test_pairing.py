"""Whatever was done to a Dask DataFrame, each row gets its own label, or the fit is refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import futures_of, wait
from numpy.testing import assert_allclose, assert_array_equal

import fastcls
from fastcls import distributed
from fastcls.distributed._pairing import paired
from tests.methods import general_only

N = 360
FEATURES = ["id", *"abcdef"]


@pytest.fixture(scope="module")
def table():
    """Each row's label and weight follow from its id, which is its first feature."""
    rng = np.random.default_rng(0)
    ids = np.arange(N)
    cells = pd.DataFrame(rng.normal(size=(N, 6)), columns=FEATURES[1:])
    return cells.assign(id=ids, key=rng.integers(20, size=N), y=3 * ids + 1, weight=ids + 0.5)


@pytest.fixture(scope="module")
def sources(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    lazy = dd.from_pandas(table, 6)
    lazy.to_parquet(folder / "parquet")
    lazy.to_csv(str(folder / "*.csv"), index=False)
    return {
        "pandas": lazy,
        "parquet": dd.read_parquet(folder / "parquet"),
        "csv": dd.read_csv(folder / "*.csv"),
    }


@pytest.fixture(
    params=[
        "threads",
        pytest.param("workers", marks=[pytest.mark.slow, pytest.mark.xdist_group("pairing")]),
    ]
)
def _scheduler(request):
    if request.param == "workers":
        request.getfixturevalue("client")


def kept(collection):
    """Persisted, and waited for.

    On Python 3.11, Dask's cached properties share locks. Planning a frame can deadlock with a
    scheduler in this process that is still expanding the last one.
    """
    result = collection.persist()
    if futures := futures_of(result):
        wait(futures)
    return result


def lookup(n_partitions):
    return dd.from_pandas(pd.DataFrame({"key": range(20), "extra": 1.0}), n_partitions)


def mixed(frame):
    return frame.map_partitions(lambda part: part.sample(frac=1).reset_index(drop=True))


IN_ORDER = {
    "nothing": lambda f: f,
    "arithmetic": lambda f: f.assign(a=(f.a * f.b).abs().fillna(0)).drop(columns="key"),
    "standardised": lambda f: f.assign(a=(f.a - f.a.mean()) / f.a.std() / f.b.max()),
    "renamed": lambda f: f.rename(columns={"key": "other"}).astype({"a": "float32"}),
    "filter": lambda f: f[f.a > 0].dropna(),
    "fewer partitions": lambda f: f.repartition(npartitions=2),
    "more partitions": lambda f: f.repartition(npartitions=9),
    "concat": lambda f: dd.concat([f, f]),
}
MOVED = {
    "shuffle": lambda f: f.shuffle("key"),
    "shuffle by tasks": lambda f: f.shuffle("key", shuffle_method="tasks"),
    "drop_duplicates": lambda f: f.drop_duplicates(subset=["id"]),
    "merge": lambda f: f.merge(lookup(3), on="key", broadcast=False),
    "broadcast merge": lambda f: f.merge(lookup(2), on="key", broadcast=True),
    "right merge": lambda f: f.merge(lookup(1), on="key", how="right"),
    "set_index": lambda f: f.set_index("key"),
    "sort_values": lambda f: f.sort_values("key"),
    "some partitions": lambda f: f.partitions[:3],
    "a column that is filled": lambda f: f.assign(b=f.b.ffill()),
    "through an array": lambda f: dd.from_dask_array(f.values.compute_chunk_sizes(), f.columns),
    "sample": lambda f: f.sample(frac=0.9),
    "random_split": lambda f: f.random_split([0.8, 0.2])[0],
    "groupby": lambda f: f.groupby("id").first(split_out=3).reset_index(),
    "a random function": mixed,
    "shuffle, then filter": lambda f: f.shuffle("key").query("a > 0"),
    "shuffle and concat": lambda f: dd.concat([f.shuffle("key"), f]),
}
APART = {
    "values": lambda X, y: (X.values, y.values),
    "known lengths": lambda X, y: (X.values.compute_chunk_sizes(), y.values.compute_chunk_sizes()),
    "a frame and an array": lambda X, y: (X, y.values),
    "persisted frames": lambda X, y: (kept(X), kept(y)),
    "persisted arrays": lambda X, y: (kept(X.values), kept(y.values)),
    "frames of arrays": lambda *both: [
        dd.from_dask_array(each.values.compute_chunk_sizes()) for each in both
    ],
    "computed labels": lambda X, y: (X, y.compute()),
    "NumPy's labels": lambda X, y: (kept(X), y.compute().to_numpy()),
}


def assert_paired(X, y, weights=None):
    X, y, weights = paired(X, y, weights)
    ids = np.asarray(X)[:, 0]
    assert len(ids) > N / 3
    assert_array_equal(np.asarray(y), 3 * ids + 1)  # computed apart, on purpose
    if weights is not None:
        assert_array_equal(np.asarray(weights), ids + 0.5)


def assert_refused(X, y):
    with pytest.raises(ValueError, match=r'fit\(frame\[features\], frame\["label"\]\)'):
        paired(X, y)


@pytest.mark.usefixtures("_scheduler")
@pytest.mark.parametrize("source", ["pandas", "parquet", "csv"])
@pytest.mark.parametrize("step", IN_ORDER | MOVED)
def test_columns_of_one_frame_are_paired(sources, source, step):
    frame = (IN_ORDER | MOVED)[step](sources[source])
    assert_paired(frame[FEATURES], frame.y, frame.weight)


@pytest.mark.usefixtures("_scheduler")
@pytest.mark.parametrize("source", ["parquet", "csv"])
@pytest.mark.parametrize("step", MOVED)
def test_columns_that_were_taken_apart_are_paired_or_refused(sources, source, step):
    frame = MOVED[step](sources[source])
    for form, take_apart in APART.items():
        try:
            X, y = paired(*take_apart(frame[FEATURES], frame.y))
        except ValueError as error:
            if "one DataFrame" not in str(error):
                raise
            continue
        assert_array_equal(np.asarray(y), 3 * np.asarray(X)[:, 0] + 1, form)


@pytest.mark.usefixtures("_scheduler")
@pytest.mark.parametrize("source", ["pandas", "parquet", "csv"])
@pytest.mark.parametrize("step", IN_ORDER)
def test_arrays_from_a_frame_that_kept_its_order_are_paired(sources, source, step):
    frame = IN_ORDER[step](sources[source])
    assert_paired(frame[FEATURES].values, frame.y.values)
    assert_paired(frame[FEATURES].values, frame.y.compute().to_numpy())


@pytest.mark.usefixtures("_scheduler")
def test_a_step_that_builds_on_a_shuffle_sees_the_same_run_of_it(sources):
    moved = MOVED["merge"](sources["csv"])
    frame = moved.assign(copy=moved.map_partitions(lambda part: part.id))
    assert_paired(frame[["copy"]], frame.y)


@pytest.mark.usefixtures("_scheduler")
def test_the_remedies_work(sources):
    moved = MOVED["merge"](sources["parquet"])
    whole = kept(moved)
    assert_paired(whole[FEATURES], whole.y)
    assert_paired(whole[FEATURES].values, whole.y.values)
    assert_paired(whole[FEATURES], whole.y.values)
    both = moved[["id", "y"]].values.compute_chunk_sizes()
    assert_paired(both[:, :1], both[:, 1])


@pytest.mark.usefixtures("_scheduler")
def test_frames_that_went_apart_are_paired_by_an_index_that_names_each_row(sources, table):
    frame = sources["pandas"]
    assert_paired(kept(frame[FEATURES]), kept(frame.y))
    assert_paired(frame[FEATURES].map_partitions(lambda part: part + 0), frame.y)
    unsorted = table.sample(frac=0.9, random_state=0)
    assert_paired(dd.from_pandas(unsorted[FEATURES], 3), dd.from_pandas(unsorted.y, 4))
    text = sources["csv"]
    assert_paired(text[[*FEATURES, "weight"]].set_index("weight"), text.set_index("weight").y)
    assert_paired(text[FEATURES][text.a > 0], text.y[text.a > 0])
    assert_paired(kept(text[FEATURES]), kept(text.y))


def test_rows_that_may_not_be_the_same_are_refused(sources, table):
    frame = sources["csv"]
    assert_refused(frame.shuffle("key")[FEATURES], frame.shuffle("id").y)
    assert_refused(frame.shuffle("key")[FEATURES], frame.y)
    assert_refused(frame[FEATURES], frame.sort_values("a").y)
    assert_refused(frame.set_index("weight")[FEATURES], table.y.to_numpy())
    assert_refused(frame[frame.id % 2 == 0][FEATURES], frame[frame.id % 2 == 1].y)
    assert_refused(mixed(frame[FEATURES]), frame.y)
    unsorted = table.sample(frac=1, random_state=0)  # which from_pandas sorts again
    assert_refused(dd.from_pandas(unsorted[FEATURES], 3), unsorted.y.to_numpy())
    assert_refused(dd.from_pandas(unsorted[FEATURES], 3), unsorted.y)
    assert_refused(dd.from_pandas(unsorted[FEATURES], 3).values, unsorted.y.to_numpy())
    assert_refused(dd.from_pandas(unsorted[FEATURES], 3).persist(), unsorted.y.to_numpy())
    as_given = dd.from_pandas(unsorted.y, 3, sort=False)
    assert_refused(dd.from_pandas(unsorted[FEATURES], 3).values, as_given.values)
    assert_refused(frame.set_index("a")[["id"]].persist(), frame.y.values)


@pytest.mark.usefixtures("_scheduler")
def test_rows_that_never_moved_are_paired_in_any_form(sources, table):
    labels = table.y.to_numpy()
    assert_paired(kept(sources["pandas"][["id", "key"]]), labels)
    assert_paired(kept(sources["pandas"])[FEATURES], labels)
    rows = dd.from_dask_array(da.from_array(table[FEATURES].to_numpy(), 100))
    assert_paired(rows, da.from_array(labels, 70))
    assert_paired(rows, dd.from_dask_array(da.from_array(labels, 70)))
    resorted = dd.from_pandas(table.sample(frac=0.9, random_state=0), 4)
    assert_paired(resorted[FEATURES].values, resorted.y.values)
    cells = sources["csv"][FEATURES]
    assert_paired((cells + 0 * cells.std() * cells.mean()).values, sources["csv"].y.values)


@pytest.mark.usefixtures("_scheduler")
def test_a_fit_on_a_merged_frame_equals_that_on_one_machine(sources, table):
    frame = MOVED["broadcast merge"](sources["parquet"])
    X, rows = frame[["a", "b"]], table[["a", "b"]]
    X, rows = (X - X.mean()) / X.std(), (rows - rows.mean()) / rows.std()
    ours = distributed.SoftmaxClassifier(0.1).fit(X, frame.a > 0, frame.weight)
    with general_only():
        local = fastcls.SoftmaxClassifier(0.1).fit(rows, table.a > 0, table.weight)
    assert_allclose(ours.coef_, local.coef_)
    assert_allclose(
        ours.score(X, frame.b > 0, frame.weight), local.score(rows, table.b > 0, table.weight)
    )
    knn = distributed.KNeighborsClassifier(1).fit(frame[FEATURES], frame.key)
    assert knn.score(table[FEATURES], table.key) == 1
    assert knn.kneighbors()[0].compute().min() > 0  # each row has left itself out


def test_a_loader_that_shuffles_runs_once_for_rows_and_labels():
    @dask.delayed(nout=2)
    def load():
        values = np.random.default_rng().permutation(100)
        return values[:, None], values >= 50

    rows, labels = load()
    X, y = da.from_delayed(rows, (100, 1), int), da.from_delayed(labels, (100,), bool)
    assert distributed.KNeighborsClassifier(1).fit(X, y).score(X, y) == 1
