import gc
import json
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from jobs import on_ranks, shared

import rondo

equal = np.testing.assert_array_equal
NODES = 101
BOUNDS = [0, 34, 68, 101]
RANDOM = np.random.default_rng(1)
EDGES = RANDOM.integers(0, NODES, (2, 3000))
WEIGHTS = RANDOM.random((3000, 2), np.float32)
FEATURES = RANDOM.random((NODES, 2, 3))


def share(rows, rank):
    return np.array_split(rows, 3)[rank]


def check_part(part, end=0):
    first, last = BOUNDS[part.index : part.index + 2]
    mine = (EDGES[end] >= first) & (EDGES[end] < last)
    assert part.nodes().ids == range(first, last)
    assert part.nodes().book == rondo.RangeBook(BOUNDS[1:])
    equal(part.nodes().features, FEATURES[first:last])
    equal(part.edges().index, EDGES[:, mine])
    equal(part.edges().features, WEIGHTS[mine])


@pytest.mark.parametrize(
    "wrap", [np.asarray, np.asfortranarray, torch.from_numpy, np.ndarray.byteswap]
)
def test_each_ranks_arrays_become_parts_however_they_are_laid_out(wrap):
    def given(rows):
        swapped = wrap is np.ndarray.byteswap
        return rows.astype(rows.dtype.newbyteorder()) if swapped else wrap(rows)

    def main(world):
        ids = share(np.random.default_rng(2).permutation(NODES), world.rank)
        part = rondo.partition(
            world,
            given(share(EDGES.T, world.rank).T.astype(np.int32)),
            edge_features=given(share(WEIGHTS, world.rank)),
            node_ids=given(ids),
            node_features=given(FEATURES[ids]),
            by="dst",
            csr=True,
        )
        check_part(part, end=1)
        nodes, csr = part.nodes(), part.edges().csr
        halo = rondo.fetch_rows(world, nodes.book, nodes.features, csr.halo)
        sources = part.edges().index[0, csr.edges]
        equal(np.concatenate([nodes.features, halo])[csr.indices], FEATURES[sources])
        assert rondo.fetch_rows(world, nodes.book, nodes.features, []).shape == (0, 2, 3)

    on_ranks(3, main)


@pytest.mark.parametrize("by", ["src", "dst"])
def test_dictionaries_of_tensors_give_gigls_parts(by):
    cases = json.loads(shared("graphs/gigl_cases.json").read_text())

    def typed(edges):
        return {tuple(name.split(",")): torch.tensor(ends) for name, ends in edges.items()}

    def main(world):
        given, expected = cases["input_by_rank"][world.rank], cases[f"expected_by_{by}"][world.rank]
        ids = {type: torch.tensor(each) for type, each in given["node_ids"].items()}
        part = rondo.partition(
            world,
            typed(given["edges"]),
            positive_edges=typed(given["positive"]),
            negative_edges=typed(given["negative"]),
            node_ids=ids,
            node_features={type: (each / 4).to(torch.bfloat16) for type, each in ids.items()},
            node_labels=ids,
            by=by,
        )
        finders = {
            "edges": part.edges,
            "positive": part.positive_edges,
            "negative": part.negative_edges,
        }
        for role, find in finders.items():
            for type, ends in typed(expected[role]).items():
                equal(find(type).index, ends)
        for type, bounds in cases["node_bounds"].items():
            nodes = part.nodes(type)
            assert nodes.book.bounds == bounds
            equal(nodes.labels, nodes.ids)
            assert nodes.features.dtype.name == "bfloat16"
            features = torch.from_numpy(nodes.features.view("int16")).view(torch.bfloat16)
            assert (features * 4).tolist() == list(nodes.ids)

    on_ranks(2, main)


def test_parquet_shards_stream_into_a_store_that_maps_without_a_job(tmp_path):
    for rank in range(3):
        ends, weights = share(EDGES.T, rank), share(WEIGHTS, rank)
        table = pa.table(
            {"src": ends[:, 0], "dst": ends[:, 1], "a": weights[:, 0], "b": weights[:, 1]}
        )
        pq.write_table(table, tmp_path / f"{rank}.parquet")

    def main(world):
        def batches():
            for rows in pq.ParquetFile(tmp_path / f"{world.rank}.parquet").iter_batches(128):
                yield rondo.EdgeBatch(
                    rows["src"], rows["dst"], features=np.column_stack([rows["a"], rows["b"]])
                )
            yield rondo.NodeBatch(features=share(FEATURES, world.rank))

        check_part(rondo.partition(world, batches=batches()))
        rondo.partition_into(world, tmp_path / "parts", batches=batches())

    on_ranks(3, main)
    for index in range(3):
        check_part(rondo.load_part(tmp_path / "parts", index))
    edges = rondo.load_part(str(tmp_path / "parts"), 1).edges().index
    gc.collect()
    equal(edges, np.load(tmp_path / "parts/part-1/edge_index.npy"))
    assert not edges.flags.writeable
    with open("/proc/self/maps") as maps:
        assert str(tmp_path / "parts/part-1/edge_index.npy") in maps.read()
    with pytest.raises(rondo.Error, match="part 3"):
        rondo.load_part(tmp_path / "parts", 3)


def test_files_with_names_are_read_and_written_as_any_number_of_parts(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nbo,ann\nann,cy\ncy,bo\n")
    on_ranks(
        2,
        lambda world: rondo.partition_into(world, tmp_path / "p", tmp_path / "edges.csv", parts=3),
    )
    parts = [rondo.load_part(tmp_path / "p", index) for index in range(3)]
    assert [part.nodes().names.tolist() for part in parts] == [["ann"], ["bo"], ["cy"]]
    assert [part.edges().index.tolist() for part in parts] == [[[0], [2]], [[1], [0]], [[2], [1]]]


def test_a_store_keeps_the_names_of_classes(tmp_path):
    edges, kinds, store = (tmp_path / name for name in ("edges.csv", "kinds.csv", "store"))
    edges.write_text("source,target\nbo,ann\nann,cy\n")
    kinds.write_text("id,kind\ncy,dog\nbo,cat\nann,dog\n")
    on_ranks(2, lambda world: rondo.partition_into(world, store, edges, node_labels=kinds, parts=1))
    nodes = rondo.load_part(store, 0).nodes()
    assert (nodes.labels.tolist(), nodes.class_names) == ([1, 0, 1], ["cat", "dog"])


@pytest.mark.parametrize("from_file", [False, True])
def test_a_store_has_as_many_parts_as_the_owners_name(tmp_path, from_file):
    owners = np.arange(NODES) % 5
    np.save(path := tmp_path / "owners.npy", owners)
    given = {"owners": path if from_file else owners, "num_nodes": NODES, "batches": None}
    on_ranks(2, lambda world: rondo.partition_into(world, tmp_path / "p", EDGES, **given))
    nodes = rondo.load_part(tmp_path / "p", 4).nodes()
    assert nodes.book.parts == 5
    equal(nodes.names, np.flatnonzero(owners == 4))


def test_the_call_takes_the_commands_reading_options_and_logs_its_notes(tmp_path, caplog):
    (edges := tmp_path / "edges.graph").write_text("a:b:c:d\n9:007:7:0.5\n")
    (nodes := tmp_path / "nodes.csv").write_text("1,7,3\n2,007,4\n")
    options = {"format": "edges", "separator": ":", "src": "b", "dst": 3, "edge_columns": ["d"]}
    options |= {"names": "text", "float32": True, "id": 2, "feature_columns": 3}
    (part,) = on_ranks(
        1, lambda world: rondo.partition(world, edges, node_features=nodes, **options)
    )
    assert part.nodes().names.tolist() == ["007", "7"]
    assert part.nodes().features.tolist() == [[4], [3]]
    assert part.edges().index.tolist() == [[0], [1]]
    assert part.edges().features.dtype == np.float32
    assert 'edges from column 2 "b" to column 3 "c"' in caplog.text


def test_a_part_that_is_loaded_during_a_replacement_comes_from_one_store(tmp_path):
    def write(world):
        for run in range(40):
            rows = {"node_features": np.full(4, run), "node_labels": np.full(4, run)}
            rondo.partition_into(world, tmp_path / "p", [[0], [1]], force=True, **rows)

    on_ranks(1, write)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(on_ranks, 1, write)
        while not writing.done():
            nodes = rondo.load_part(tmp_path / "p", 0).nodes()
            equal(nodes.features, nodes.labels)
        writing.result()


def test_a_description_says_how_to_read_text(tmp_path):
    (tmp_path / "edges.txt").write_text("to;from\n0;1\n2;1\n")
    edges = {"type": ["a", "to", "a"], "files": "edges.txt", "src": "from", "dst": "to"}
    (path := tmp_path / "graph.json").write_text(json.dumps({"edges": [edges]}))
    (part,) = on_ranks(1, lambda world: rondo.partition(world, described=path, scratch=tmp_path))
    copy = pickle.loads(pickle.dumps(part))
    assert copy.edges(("a", "to", "a")).index.tolist() == [[1, 1], [0, 2]]
    assert {copy.nodes("a").book, part.nodes("a").book} == {rondo.RangeBook([3])}
    assert b"rondo._" not in pickle.dumps(part)


@pytest.mark.parametrize("from_files", [False, True])
def test_a_part_in_memory_is_the_callers_to_change(tmp_path, from_files):
    given = {"edges": EDGES, "node_features": FEATURES, "edge_features": WEIGHTS}
    for name, values in given.items():
        np.save(path := tmp_path / f"{name}.npy", values)
        given[name] = path if from_files else np.load(path, mmap_mode="r")

    def main(world):
        part = rondo.partition(world, **given, csr=True)
        nodes, edges = part.nodes(), part.edges()
        fetched = rondo.fetch_rows(world, nodes.book, nodes.features, nodes.ids)
        for values in [nodes.features, edges.index, edges.features, edges.csr.indices, fetched]:
            values += 1
        equal(nodes.features, FEATURES + 1)

    on_ranks(1, main)


def test_a_streams_batches_are_let_go_as_it_is_read():
    def main(world):
        def batches():
            for _ in range(20):
                assert sum(batch() is not None for batch in given) <= 2
                ends = np.arange(10)
                given.append(weakref.ref(ends))
                yield rondo.EdgeBatch(ends, ends)

        given = []
        part = rondo.partition(world, batches=batches())
        return part.edges().index.shape, [batch() for batch in given]

    assert on_ranks(1, main) == [((2, 200), [None] * 20)]


def test_a_stream_that_raises_fails_every_rank_and_the_group_still_works():
    def main(world):
        def batches():
            yield rondo.EdgeBatch([0], [1])
            if world.rank == 1:
                raise OSError("shard 7 is gone")

        with pytest.raises(rondo.Error, match="OSError: shard 7 is gone"):
            rondo.partition(world, batches=batches())
        with pytest.raises(rondo.Error, match="-4"):
            rondo.partition(world, ([0], [-4 if world.rank else 1]))
        return rondo.partition(world, ([world.rank], [0])).edges().index.tolist()

    assert on_ranks(2, main) == [[[0], [0]], [[1], [0]]]


@pytest.mark.parametrize(
    ("graph", "error", "words"),
    [
        ({"edges": np.zeros((5, 2), int)}, ValueError, "5 rows; transpose"),
        ({"edges": (["a"], ["b"])}, TypeError, "number names first"),
        ({"edges": np.zeros((2, 5))}, TypeError, "`sources` must be a list of integers"),
        ({"edges": (pa.array([1, None]), [0, 1])}, TypeError, "must be a list of integers"),
        ({"edges": {"likes": EDGES}}, TypeError, "source, relation, destination"),
        ({"node_features": np.array([None, 1])}, TypeError, "array of numbers"),
        ({"edge_features": WEIGHTS}, ValueError, "no edges"),
        ({"edges": EDGES, "by": "source"}, ValueError, "`by` must be one of"),
        ({"edges": EDGES, "node_feature": FEATURES}, TypeError, "'node_feature'"),
        ({"edges": EDGES, "owners": [2**32] * NODES}, ValueError, "numbers of parts"),
        ({"edges": EDGES, "scratch": "/no/such/folder"}, rondo.Error, "/no/such/folder"),
        ({"edges": EDGES, "seed": 1}, TypeError, 'needs method="mincut"'),
        ({"edges": EDGES, "method": "mincut", "balance": "training"}, rondo.Error, "train_mask"),
        ({"batches": [EDGES]}, rondo.Error, "EdgeBatch or a NodeBatch"),
    ],
)
def test_a_wrong_graph_is_refused(graph, error, words):
    with pytest.raises(error, match=words):
        on_ranks(1, lambda world: rondo.partition(world, **graph))


def test_mincut_finds_planted_communities_and_balances_the_training_nodes(tmp_path, caplog):
    random = np.random.default_rng(3)
    community = random.permutation(3000) % 3
    edges = random.integers(0, 3000, (2, 60_000))
    edges = edges[:, (community[edges[0]] == community[edges[1]]) | (np.arange(60_000) < 100)]
    mask = random.random(3000) < 0.3

    def main(world):
        given = share(edges.T, world.rank).T
        graph = {"node_arrays": {"train_mask": share(mask, world.rank)}, "method": "mincut"}
        rondo.partition_into(world, tmp_path / "p", given, imbalance=0.2, **graph)
        rondo.partition(world, given)
        return rondo.partition(world, given, balance=["nodes", "training"], **graph).nodes()

    for nodes in on_ranks(3, main):
        equal(nodes.arrays["train_mask"], mask[nodes.names])
        assert nodes.arrays["train_mask"].sum() <= 1.03 * mask.sum() / 3
    assert len(set(zip(rondo.load_owners(tmp_path / "p"), community, strict=True))) == 3
    (advice,) = caplog.messages
    assert "mincut" in advice
