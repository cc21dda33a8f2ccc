"""The examples and the manual of release 0.1.0, from git, and which of them have a check."""

import io
import re
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from steps import upgraded

ROOT = Path(__file__).parents[2]
COMMIT = Path(__file__).with_name("commit").read_text().strip()


def _files() -> dict[str, bytes]:
    archive = subprocess.check_output(["git", f"--git-dir={ROOT}/.git", "archive", COMMIT])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}


FILES = _files()
EXAMPLES = {name: data.decode() for name, data in FILES.items() if name.startswith("examples/")}
PAGES = {
    Path(name).name: data.decode()
    for name, data in FILES.items()
    if re.fullmatch(r"README\.md|docs/.*\.md", name)
}


@dataclass(frozen=True)
class Excerpt:
    """One shell command of a page, with any output that is shown, or one other block of code."""

    page: str
    language: str
    text: str
    output: str = ""


def _excerpts(page: str) -> Iterator[Excerpt]:
    for language, block in re.findall(r"(?ms)^ *```(\S*)\n(.*?)^ *```", PAGES[page]):
        if language == "sh":
            for command in re.findall(r"(?:.*\\\n)*.+", block):
                yield Excerpt(page, language, command)
        elif language:
            yield Excerpt(page, language, block)
        else:
            for command, output in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
                yield Excerpt(page, "sh", command, output)


EXCERPTS = [excerpt for page in PAGES for excerpt in _excerpts(page)]

# The examples and excerpts for which a test has been declared.
checked: set[str | Excerpt] = set()


def example(name: str) -> Callable[[Any], Any]:
    """Declares a test to be the check of that file under examples/."""
    assert f"examples/{name}" in EXAMPLES
    checked.add(f"examples/{name}")
    return lambda test: test


def manual(page: str, **marks: str) -> Callable[[Any], Any]:
    """Gives a test, for each keyword, the excerpt of the page that has those words, upgraded."""
    given = []
    for mark in marks.values():
        [found] = [each for each in EXCERPTS if each.page == page and mark in each.text]
        checked.add(found)
        given.append(Excerpt(page, found.language, upgraded(page, found.text), found.output))
    return pytest.mark.parametrize(list(marks), [given], ids=[page])
