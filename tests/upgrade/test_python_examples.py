"""The Python examples of release 0.1.0 train as one process does."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from release import example
from torch import nn
from user import OLD, sh


@pytest.fixture(autouse=True)
def examples_here(sources: None, empty_folder: None) -> None:
    Path("examples").symlink_to(OLD / "examples")


@example("python/survive.py")
def test_training_survives_a_killed_rank() -> None:
    out = sh("rondo run -n 3 --keep-going python examples/python/survive.py --kill 0", 128 + 9).out
    assert "going on with ranks [1, 2]" in out and "step 200 on 2 ranks" in out

    torch.manual_seed(0)
    model, losses = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2)), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(200):
        points = torch.randn(240, 2, generator=torch.Generator().manual_seed(step))
        loss = nn.functional.cross_entropy(model(points), (points.prod(1) > 0).long())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    for step, loss in re.findall(r"step (\d+) .* loss (.*)", out):
        assert float(loss) == pytest.approx(losses[int(step) - 1], abs=1e-4)


@example("python/graphsage.py")
def test_graphsage_is_as_accurate_as_in_one_process() -> None:
    # As many nodes and classes as Cora. Each node hears four of its class, whose words hint at it.
    random, nodes = np.random.default_rng(0), np.arange(2708)
    classes = nodes % 7
    heard = 7 * random.integers(len(nodes) // 7, size=(len(nodes), 4)) + classes[:, None]
    words = 1 + random.poisson(1 + np.eye(7)[classes]).astype(np.uint8)
    np.save("edges.npy", [heard.ravel(), nodes.repeat(4)])
    np.save("features.npy", words)
    np.save("classes.npy", classes)
    out = sh("torchrun --nproc-per-node 2 examples/python/graphsage.py .").out

    def beside_mean(rows: torch.Tensor) -> torch.Tensor:
        return torch.cat([rows, rows[torch.tensor(heard)].mean(1)], 1)

    inputs = beside_mean(torch.tensor(words / words.sum(1, keepdims=True)).float())
    labels = torch.tensor(classes)
    torch.manual_seed(0)
    layers = nn.ModuleList([nn.Linear(14, 32), nn.Linear(64, 7)])
    optimizer = torch.optim.Adam(layers.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(101):
        scores = layers[1](beside_mean(layers[0](inputs).relu()))
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores[:140], labels[:140]).backward()
        optimizer.step()
    accuracy = (scores.argmax(1) == labels)[1708:].float().mean().item()
    assert accuracy > 0.5
    assert float(out.split()[-1]) == pytest.approx(accuracy, abs=0.005)
