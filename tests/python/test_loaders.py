"""The neighbour loaders. They give PyTorch Geometric's classes where it is installed, and CI runs
this file both with it and without."""

import gc
import time
import weakref
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from jobs import PATIENCE, ROOT, on_ranks, rondo_run, shared, torchrun

import rondo
from rondo.torch import LinkNeighborLoader, NeighborLoader

equal = np.testing.assert_array_equal
needs_pyg = pytest.mark.skipif(not find_spec("torch_geometric"), reason="needs PyTorch Geometric")
NODES = 90
IDS = np.arange(NODES)
RANDOM = np.random.default_rng(0)
EDGES = RANDOM.integers(0, NODES, (2, 400))
PLAIN = {
    "edges": EDGES,
    "edge_features": np.arange(400.0) % 2,
    "edge_ids": np.arange(400),
    "node_features": torch.tensor(IDS[:, None]).bfloat16(),
    "node_labels": IDS % 5,
    "node_arrays": {"train_mask": IDS % 3 == 0, "name": IDS},
}
BUYS, SOLD, KNOWS = (
    ("user", "buys", "item"),
    ("item", "rev_buys", "user"),
    ("user", "knows", "user"),
)
PURCHASES = RANDOM.integers(0, [[NODES], [30]], (2, 200))
GOOD, BAD = RANDOM.integers(0, [[NODES], [30]], (2, 2, 40))
TYPED = {
    "edges": {BUYS: PURCHASES, KNOWS: EDGES},
    "positive_edges": {BUYS: GOOD},
    "negative_edges": {BUYS: BAD},
    "node_features": {"user": IDS, "item": -np.arange(30)},
    "undirected": True,
}


def cut(world, graph=PLAIN, **options):
    """Rank 0 has all the input."""
    given = graph if world.rank == 0 else {"undirected": "undirected" in graph}
    return rondo.partition(world, **given, **{"by": "dst", "csr": True} | options)


def pairs(sources, destinations):
    return Counter(zip(sources.tolist(), destinations.tolist(), strict=True))


def test_the_contract_passes_unchanged():
    assert rondo_run(3, shared("contract/python/sampling.py"))[0] == "finished\n" * 3


def test_a_batch_has_each_array_of_its_nodes_and_edges_from_a_store_of_many_parts(tmp_path):
    def main(world):
        given = PLAIN if world.rank == 0 else {}
        options = {"parts": 5, "method": "mincut", "by": "dst", "csr": True}
        rondo.partition_into(world, tmp_path / "p", **given, **options)
        loader = NeighborLoader(world, tmp_path / "p", [-1, 2], "train_mask", batch_size=4)
        return [part.index for part in loader.parts], len(loader), list(loader)

    seeds = []
    for rank, (parts, count, batches) in enumerate(on_ranks(2, main)):
        assert (parts, count) == ([[0, 1, 2], [3, 4]][rank], len(batches))
        for batch in batches:
            assert type(batch).__module__.startswith("torch_geometric") == bool(
                find_spec("torch_geometric")
            )
            name, first_hop = batch.name.numpy(), batch.num_sampled_edges[0]
            assert batch.x.dtype == torch.bfloat16 and batch.to("cpu").num_nodes == len(name)
            equal(batch.x[:, 0].long(), name)
            equal(batch.y, name % 5)
            equal(batch["train_mask"], name % 3 == 0)
            equal(name[batch.edge_index], EDGES[:, batch.edge_ids])
            equal(batch.edge_attr, batch.edge_ids % 2)
            equal(batch.input_id, batch.n_id[: batch.batch_size])
            wanted = np.isin(EDGES[1], name[: batch.batch_size])
            assert sorted(batch.edge_ids[:first_hop].tolist()) == np.flatnonzero(wanted).tolist()
            stored = [rondo.load_part(tmp_path / "p", k).edges().ids for k in range(5)]
            equal(np.concatenate(stored)[batch.e_id], batch.edge_ids)
            seeds += name[: batch.batch_size].tolist()
    assert sorted(seeds) == list(range(0, NODES, 3))


def test_seeds_may_be_any_ranks_ids_or_a_mask_of_own_nodes_or_of_all():
    def main(world):
        part = cut(world)

        def seeds(chosen):
            (batch,) = NeighborLoader(world, part, [1], chosen, batch_size=99)
            return batch.n_id[: batch.batch_size].tolist(), batch.input_id.tolist()

        own = [node for node in part.nodes().ids if node % 3 == 0]
        assert seeds(torch.tensor([89, 0, 89])) == ([89, 0, 89], [0, 1, 2])
        assert seeds(part.nodes().arrays["train_mask"]) == seeds(IDS % 3 == 0) == (own, own)
        assert list(NeighborLoader(world, part, [1], [])) == []
        with pytest.raises(ValueError, match="renumbered"):
            NeighborLoader(world, cut(world, method="mincut"), [1], IDS % 3 == 0)

    on_ranks(2, main)


def test_names_lead_back_to_the_input_and_one_rank_refuses_a_mask_in_its_order(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nann,cyrus\nbo,di\n")

    def main(world):
        options = {"parts": 2, "method": "mincut", "by": "dst", "csr": True}
        rondo.partition_into(world, tmp_path / "p", tmp_path / "edges.csv", **options)
        with pytest.raises(ValueError, match="renumbered"):
            NeighborLoader(world, tmp_path / "p", [1], np.arange(4) < 2)
        for part in tmp_path / "p", [rondo.load_part(tmp_path / "p", k) for k in (1, 0)]:
            (batch,) = NeighborLoader(world, part, [1], batch_size=4, names=True)
            edges = batch.n_name[batch.edge_index.numpy()]
            assert pairs(*edges) == {("ann", "cyrus"): 1, ("bo", "di"): 1}

    on_ranks(1, main)


def test_what_one_rank_gets_wrong_is_refused_on_all_and_they_can_go_on(tmp_path):
    def main(world):
        part = cut(world)
        with pytest.raises(ValueError, match=["rank 1's loader", "has 90"][world.rank]):
            NeighborLoader(world, part, [1], [NODES * world.rank], even_batches=True)
        rondo.partition_into(world, tmp_path / "0", EDGES, by="dst", csr=True)
        with pytest.raises(rondo.Error, match=str(tmp_path / "1")):
            NeighborLoader(world, tmp_path / str(world.rank), [1])
        return len(NeighborLoader(world, part, [1], even_batches=True).dataset)

    assert on_ranks(2, main) == [45, 45]


def test_a_seed_fixes_each_epoch_however_many_batches_are_made_ahead():
    def main(world):
        part = cut(world)

        def loader(**options):
            return NeighborLoader(world, part, [2, 2], batch_size=8, shuffle=True, **options)

        def epoch(loader):
            return [batch.e_id.tolist() for batch in loader]

        one, other = loader(seed=np.int64(5)), loader(seed=5, num_workers=4, cache_bytes=4000)
        first, second = epoch(one), epoch(one)
        other.set_epoch(1)
        assert first != second == epoch(other)
        assert epoch(one) == epoch(other)
        assert other.traffic.cached_rows > 0 == one.traffic.cached_rows
        generator = torch.Generator()
        drawn = loader(generator=generator)
        epochs = [generator.manual_seed(seed) and epoch(drawn) for seed in (1, 2, 1)]
        assert epochs[0] == epochs[2] != epochs[1]

    on_ranks(2, main)


def test_even_batches_gives_ranks_equally_many_and_each_seed_once_where_it_can():
    def main(world):
        part, seeds = cut(world), np.arange([41, 13, 3][world.rank])

        def sizes(seeds, **options):
            loader = NeighborLoader(world, part, [], seeds, even_batches=True, **options)
            assert options.get("drop_last") or {n for b in loader for n in b.n_id.tolist()} == {
                *seeds
            }
            return [batch.batch_size for batch in loader]

        with pytest.raises(ValueError, match="rank 1 has no batch"):
            sizes([] if world.rank == 1 else seeds)
        return sizes(seeds, batch_size=10, shuffle=True), sizes(seeds, batch_size=3, drop_last=True)

    assert on_ranks(3, main) == [([10] * 4 + [1], [3]), ([2, 3, 2, 3, 3], [3]), ([1] * 5, [3])]


def test_weights_replacement_subgraph_types_and_transforms():
    def main(world):
        part = cut(world)

        def batch(fanouts, **options):
            return next(iter(NeighborLoader(world, part, fanouts, batch_size=9, **options)))

        assert set(batch([3, 3], weight_attr="edge_attr").edge_attr.tolist()) == {1}
        assert set(batch(torch.tensor([3]), weight_attr="edge_weight").edge_weight.tolist()) == {1}
        assert set(torch.bincount(batch([20], replace=True).edge_index[1]).tolist()) <= {0, 20}
        assert batch([1], transform=lambda data: data.batch_size) == 9
        induced = batch([2], subgraph_type="induced")
        among = np.isin(EDGES, induced.n_id).all(0)
        assert pairs(*induced.n_id[induced.edge_index]) == pairs(*EDGES[:, among])
        drawn, both = batch([2], seed=0), batch([2], seed=0, subgraph_type="bidirectional")
        expected = pairs(*drawn.edge_index) + pairs(*drawn.edge_index.flip(0))
        assert pairs(*both.edge_index) == Counter(set(expected))
        equal(np.sort(both.n_id[both.edge_index], 0), np.sort(EDGES[:, both.edge_ids], 0))

    on_ranks(2, main)


def test_a_heterogeneous_graph_has_a_fan_out_for_each_type():
    def main(world):
        fanouts = {BUYS: [-1, 0], SOLD: [0, 0], KNOWS: [0, 1]}
        (batch,) = NeighborLoader(world, cut(world, TYPED), fanouts, "item", batch_size=99)
        users, items = batch["user"].n_id, batch["item"].n_id
        assert type(batch).__name__ == "HeteroData" and batch["item"].batch_size == 15
        assert sorted(batch.metadata()[1]) == sorted(batch.edge_index_dict) == sorted(fanouts)
        equal(batch.x_dict["user"], users)
        equal(batch["item"].x, -items)
        buyers, bought = batch[BUYS].edge_index
        assert pairs(users[buyers], items[bought]) == pairs(
            *PURCHASES[:, np.isin(PURCHASES[1], items)]
        )
        assert batch[SOLD].edge_index.shape == (2, 0)
        assert batch[KNOWS].num_sampled_edges == [0, batch["user"].num_sampled_nodes[1]]

    on_ranks(2, main)


def test_bidirectional_edges_of_two_types_are_paired_by_name_and_keep_only_their_ends():
    def main(world):
        views, seen = ("user", "views", "item"), ("item", "rev_views", "user")
        part = cut(world, {"edges": {BUYS: PURCHASES, views: GOOD}, "undirected": True})
        fanouts = {"user__buys__item": [-1], "views": [-1], SOLD: [0], seen: [0]}
        options = {"batch_size": 99, "subgraph_type": "bidirectional"}
        (batch,) = NeighborLoader(world, part, fanouts, ["item", None], **options)
        for back, expected in (SOLD, PURCHASES), (seen, GOOD):
            items, users = batch[back].edge_index
            found = pairs(batch["user"].n_id[users], batch["item"].n_id[items])
            assert found == Counter(set(pairs(*expected))) and "e_id" not in batch[back]
        with pytest.warns(match="stays directed"):
            NeighborLoader(world, cut(world, {"edges": {BUYS: GOOD}}), [1], "item", **options)

    on_ranks(1, main)


def test_links_are_the_stored_positive_and_negative_edges_and_then_random_pairs():
    def main(world):
        part, found = cut(world, TYPED), [Counter(), Counter(), Counter()]
        options = {"batch_size": 7, "shuffle": True, "neg_sampling_ratio": 50}
        for batch in LinkNeighborLoader(world, part, [2], BUYS, **options):
            links, count = batch[BUYS], len(batch[BUYS].input_id)
            users, items = (
                batch["user"].n_id[links.edge_label_index[0]],
                batch["item"].n_id[links.edge_label_index[1]],
            )
            assert len(links.edge_label) == 51 * count and not links.edge_label[count:].any()
            kinds = torch.where(torch.arange(51 * count) < count, links.edge_label, 2)
            for kind in range(3):
                found[kind] += pairs(users[kinds == kind], items[kinds == kind])
        return found

    bad, good, drawn = (one + other for one, other in zip(*on_ranks(2, main), strict=True))
    assert (good, bad) == (pairs(*GOOD), pairs(*BAD))
    assert {user for user, _ in drawn} == {*IDS} and {item for _, item in drawn} == {*range(30)}


def test_links_may_be_message_edges_or_given_with_labels_or_triplets():
    def main(world):
        part = cut(world)

        def batch(*given, **options):
            return next(
                iter(LinkNeighborLoader(world, part, [2], *given, batch_size=999, **options))
            )

        plain = batch()
        equal(plain.n_id[plain.edge_label_index], part.edges().index)
        assert "edge_label" not in plain
        equal(batch(None, "edge_attr").edge_label, part.edges().features)
        given = torch.tensor([[1, 80], [70, 2]])
        # One rank's 0 raises the labels of all.
        labelled = batch(given, torch.tensor([world.rank, 2]), neg_sampling=("binary", 1))
        assert labelled.edge_label.tolist() == [world.rank + 1, 3, 0, 0]
        triplets = batch(
            given, neg_sampling={"mode": "triplet", "amount": 3, "dst_weight": IDS == 8}
        )
        equal(triplets.n_id[torch.stack([triplets.src_index, triplets.dst_pos_index])], given)
        assert triplets.n_id[triplets.dst_neg_index].tolist() == [[8] * 3] * 2

    on_ranks(2, main)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda w: NeighborLoader(w, cut(w, by="src"), [1]), rondo.Error, 'by="dst", csr=True'),
        (lambda w: NeighborLoader(w, "/no/such/store", [1]), rondo.Error, "/no/such/store"),
        (lambda w: NeighborLoader(w, cut(w), 5), TypeError, "a count for each hop"),
        (lambda w: NeighborLoader(w, cut(w), [], IDS[1:] > 0), ValueError, "rank's 90 nodes"),
        (lambda w: LinkNeighborLoader(w, cut(w), [], None, EDGES[0]), ValueError, "input's order"),
        (lambda w: NeighborLoader(w, EDGES, [1]), TypeError, "rondo.Part"),
        (lambda w: NeighborLoader(w, cut(w), [1], [NODES]), ValueError, "there are 90 nodes"),
        (lambda w: NeighborLoader(w, cut(w), [1], "test_mask"), KeyError, "train_mask"),
        (lambda w: NeighborLoader(w, cut(w), [1], batch_size=0), ValueError, "batch_size"),
        (lambda w: NeighborLoader(w, cut(w), [1], disjoint=True), ValueError, "support `disjoint`"),
        (lambda w: NeighborLoader(w, cut(w), [1], shufle=True), TypeError, "'shufle'"),
        (lambda w: NeighborLoader(w, cut(w), [1], weight_attr="cost"), rondo.Error, '"cost"'),
        (lambda w: NeighborLoader(w, cut(w, {"node_arrays": {"x": IDS}}), []), ValueError, "'x'"),
        (lambda w: NeighborLoader(w, cut(w, TYPED), [1]), ValueError, "node types"),
        (lambda w: NeighborLoader(w, cut(w, TYPED), {BUYS: [1]}, "user"), rondo.Error, "rev_buys"),
        (lambda w: LinkNeighborLoader(w, cut(w, TYPED), [1]), ValueError, "edge type"),
        (lambda w: LinkNeighborLoader(w, cut(w), [1], [[0], [-1]]), ValueError, "has -1"),
        (lambda w: LinkNeighborLoader(w, cut(w), [1], EDGES, [1]), ValueError, "1 labels"),
        (
            lambda w: LinkNeighborLoader(w, cut(w, TYPED), [1], BUYS, neg_sampling="triplet"),
            ValueError,
            "stored negative",
        ),
    ],
)
def test_a_wrong_loader_is_refused(make, error, words):
    with pytest.raises(error, match=words):
        on_ranks(1, make)


def test_a_part_is_served_until_every_rank_has_dropped_the_loader_and_is_then_let_go():
    def main(world):
        part = cut(world)
        features = weakref.ref(part.nodes().features)
        loader = NeighborLoader(world, part, [3], IDS, batch_size=2)
        next(iter(loader))  # Leaves batches under way.
        if world.rank == 0:
            del part, loader
        world.barrier()
        if world.rank == 1:
            assert [int(batch.x[0]) for batch in loader] == list(range(0, NODES, 2))
            del part, loader
        deadline, waits = time.monotonic() + PATIENCE, np.ones(1)
        while waits[0]:
            assert time.monotonic() < deadline
            gc.collect(0)
            cut(world)
            waits[0] = features() is not None
            world.allreduce(waits)

    on_ranks(2, main)


ENDINGS = """
import os, sys, time, numpy, rondo, rondo.torch
sys.modules["torch_geometric"] = None
world = rondo.init()
part = rondo.partition(world, ([0, 1], [1, 0]), by="dst", csr=True)
batches = iter(rondo.torch.NeighborLoader(world, part, [1], [1] * 20))
next(batches)
world.barrier()
if world.rank == 1:
    {}
else:
    try:
        print(sum(not time.sleep(0.02) for batch in batches))
        {}
    except rondo.Error as error:
        print(error.ranks, flush=True)
"""


@pytest.mark.parametrize(
    ("ending", "then", "expected"),
    [
        ("pass", "pass", "19\n"),
        ("world.close()", "pass", "19\n"),
        ("pass", "world.barrier()", "19\n[1]\n"),
        ("world.close()", "world.subgroup([0]).barrier(); world.barrier()", "19\n[1]\n"),
        ("sys.exit(3)", "world.barrier()", "[1]\n"),
        ("os.kill(os.getpid(), 9)", "world.barrier()", "[1]\n"),
    ],
)
def test_a_rank_that_ends_well_serves_on_and_one_that_does_not_is_named(
    tmp_path, ending, then, expected
):
    (program := tmp_path / "program.py").write_text(ENDINGS.format(ending, then))
    out, err = rondo_run(2, program, options=["--keep-going"], code=0 if then == "pass" else None)
    assert out.endswith(expected) and (then != "pass" or err == "")


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_rank_that_only_serves_fails_the_collectives_that_wait_for_it_and_nothing_else(transport):
    def main(world):
        loader = NeighborLoader(world, cut(world), [2], IDS, batch_size=9)
        world.barrier()
        if world.rank == 3:
            return world.close()
        assert len(list(loader)) == 10
        some, value = world.subgroup([0, 1, 2]), np.array([world.rank])
        if world.rank < 2:
            [world.send, world.receive][world.rank](value, 1 - world.rank)
        some.allreduce(value)
        assert value[0] == 2
        with pytest.raises(rondo.Error, match="rank 3 has already finished"):
            world.barrier()
        some.barrier()
        return world.close()

    on_ranks(4, main, transport=transport)


def test_rows_that_are_asked_for_with_tensors_are_tensors():
    def main(world):
        book, own = rondo.RangeBook([3]), torch.tensor([5, 6, 7]).bfloat16()
        assert rondo.fetch_rows(world, book, own, [2, 0]).equal(own[[2, 0]])
        assert rondo.fetch_rows(world, book, np.arange(3), torch.tensor([1])).equal(
            torch.tensor([1])
        )
        assert isinstance(rondo.fetch_rows(world, book, np.arange(3), [1]), np.ndarray)

    on_ranks(1, main)


@needs_pyg
@pytest.mark.parametrize(("data", "least"), [("cora", 0.76), ("large/social-tolokers.npz", 0.75)])
def test_graphsage_across_ranks_is_within_a_point_of_one_process(data, least):
    example = ROOT / "examples/python/graphsage.py", shared(f"graphs/{data}")
    alone, across = (float(rondo_run(ranks, *example)[0].split()[-1]) for ranks in (1, 3))
    assert alone > least and across == pytest.approx(alone, abs=0.01)


@needs_pyg
def test_graphsage_finds_planted_classes_that_a_nodes_own_features_barely_show(tmp_path):
    random = np.random.default_rng(0)
    classes = np.arange(1200) % 3
    sources = random.integers(0, 1200, 12_000)
    features = np.eye(3)[classes] + random.normal(0, 1.5, (1200, 3))
    assert np.mean(features.argmax(1) == classes) < 0.6
    np.savez(
        tmp_path / "planted.npz",
        edges=np.c_[sources, (sources + 3 * random.integers(1, 400, 12_000)) % 1200],
        node_features=features.astype("f4"),
        node_labels=classes,
        train_masks=[np.arange(1200) < 900],
        test_masks=[np.arange(1200) >= 900],
    )
    example = ROOT / "examples/python/graphsage.py", tmp_path / "planted.npz", "--epochs=10"
    assert float(rondo_run(2, *example)[0].split()[-1]) > 0.9


@needs_pyg
def test_the_link_example_does_far_better_than_chance():
    out, _ = torchrun(2, ROOT / "examples/python/link_prediction.py", shared("graphs/cora"))
    assert float(out.split()[-1]) > 0.68
