"""The steps of CHANGELOG.md that the examples and the manual of release 0.1.0 need."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    entry: tuple[str, ...]  # Words that one entry of the changelog has.
    files: tuple[str, ...]  # Examples, or pages of the manual.
    pattern: str
    replacement: str


STEPS = [
    Step(("libssl-dev", "libsodium"), ("installing.md",), "libsodium-dev", "libssl-dev"),
    Step(
        ("g++ 12", "Input::add", "rondo::moved"),
        ("examples/halo_features.cpp", "examples/pagerank/pagerank.cpp"),
        r"(input\.add\w*)\((graph::.*)\);",
        r"{ auto named = \2; \1(rondo::moved(named)); }",
    ),
    Step(
        ("fetch_rows", "torch.from_numpy"),
        ("examples/python/graphsage.py",),
        r"torch\.from_numpy\((rondo\.fetch_rows\(.*?\))\)",
        r"\1",
    ),
    Step(
        ("--transport fabric", "--nodes"),
        ("fabric.md",),
        "-n 4 --transport fabric",
        "-n 4 --transport fabric --nodes 0,0,1,1",
    ),
    Step(("--overhead off",), ("python.md",), 'memory="8MiB"', r"\g<0>, overhead=False"),
    Step(
        ("has_default",),
        ("splitting.md",),
        r'for item in part\["inputs"\]',
        r'\g<0> if item["name"] in values or not item["has_default"]',
    ),
]


def upgraded(file: str, text: str) -> str:
    for step in STEPS:
        if file in step.files:
            text = re.sub(step.pattern, step.replacement, text)
    return text
