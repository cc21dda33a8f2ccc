"""Names the backend "rondo" to PyTorch. Every `import torch` runs this, so rondo itself stays out
until a group is made."""

from typing import Any


def register() -> None:
    import torch.distributed as dist

    if dist.is_available():
        dist.Backend.register_backend("rondo", _create, extended_api=True, devices=["cpu"])


def _create(request: Any, options: object) -> Any:  # noqa: ANN401
    from rondo.torch._backend import create

    return create(request)
