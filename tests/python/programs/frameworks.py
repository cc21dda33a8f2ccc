"""frameworks.py NAME: trains a line through a framework, and prints the backend and the weights."""

import json
import os
import sys

import torch
import torch.distributed as dist
from torch import nn

STEPS, RATE = 3, 0.1


def points():
    values = torch.randn(8, 3, generator=torch.Generator().manual_seed(0))
    return [{"x": row[:2], "labels": row[2:]} for row in values]


class Line(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2, 1))

    def forward(self, x, labels):
        return {"loss": nn.functional.mse_loss(x @ self.weight, labels)}


def trainer(model):
    from transformers import Trainer, TrainingArguments

    dist.init_process_group("rondo")
    settings = TrainingArguments(
        use_cpu=True,
        per_device_train_batch_size=4,
        max_steps=STEPS,
        learning_rate=RATE,
        optim="sgd",
        lr_scheduler_type="constant",
        max_grad_norm=0,
        disable_tqdm=True,
    )
    Trainer(model, settings, train_dataset=points()).train()


def accelerate(model):
    from accelerate import Accelerator

    dist.init_process_group("rondo")
    accelerator = Accelerator(cpu=True)
    loader = torch.utils.data.DataLoader(points(), 4)
    model, optimizer, loader = accelerator.prepare(
        model, torch.optim.SGD(model.parameters(), RATE), loader
    )
    for _ in range(STEPS):
        for batch in loader:
            optimizer.zero_grad()
            accelerator.backward(model(**batch)["loss"])
            optimizer.step()


def lightning(model):
    from lightning import LightningModule, Trainer
    from lightning.pytorch.strategies import DDPStrategy

    class Module(LightningModule):
        def training_step(self, batch):
            return self.model(**batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), RATE)

    module = Module()
    module.model = model
    strategy = DDPStrategy(process_group_backend="rondo")
    fitter = Trainer(
        accelerator="cpu", devices=2, strategy=strategy, max_steps=STEPS, barebones=True
    )
    fitter.fit(module, torch.utils.data.DataLoader(points(), 4))


if __name__ == "__main__":
    line = Line()
    globals()[sys.argv[1]](line)
    os.write(1, f"\n{json.dumps([dist.get_backend(), line.weight.flatten().tolist()])}\n".encode())
