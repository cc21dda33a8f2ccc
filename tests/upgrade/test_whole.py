"""Nothing of release 0.1.0 is without a check, and nothing that its manual names has gone."""

import importlib
import re
from pathlib import Path

import pytest
from release import EXAMPLES, EXCERPTS, FILES, PAGES, ROOT, checked
from steps import STEPS, Step
from user import PREFIX, sh

import rondo

# What cannot run here, by words that it has, and what covers it in today's form.
ELSEWHERE = {
    "examples/cluster/": "needs a cluster",
    "srun -N 2": "./x test launchers",
    "./x ": "is for a checkout, and not for a user's program",
    "micromamba": "./x test installs conda",
    "build/mine": "./x test installs prefix deb",
    "target_link_libraries(app": "./x test installs prefix minimal",
    "sudo apt-get": "./x test python",
    "pip install": "./x test python",
}


def unindented(text: str) -> str:
    return re.sub(r"(?m)^ +", "", text)


def test_every_example_and_every_program_of_the_manual_has_a_check() -> None:
    for module in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(module.stem)
    unchecked = [
        name
        for name, text in EXAMPLES.items()
        if name not in checked
        and not name.endswith(("CMakeLists.txt", ".hpp"))
        and (not name.endswith(".cpp") or "int main(" in text)
    ]
    sources = unindented("".join(EXAMPLES.values()))
    unchecked += [
        excerpt.text
        for excerpt in EXCERPTS
        if excerpt not in checked
        and not (excerpt.language == "cpp" and unindented(excerpt.text) in sources)
    ]
    assert [text for text in unchecked if not any(words in text for words in ELSEWHERE)] == []


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.entry[0])
def test_each_step_is_in_the_changelog_and_changes_something(step: Step) -> None:
    entries = re.split(r"\n(?=[-|#\n])", (ROOT / "CHANGELOG.md").read_text())
    assert any(all(word in " ".join(entry.split()) for word in step.entry) for entry in entries)
    assert all(re.search(step.pattern, (EXAMPLES | PAGES)[file]) for file in step.files)


def named(pattern: str, *pages: str) -> set[str]:
    found = set(re.findall(pattern, "".join(PAGES[page] for page in pages or PAGES)))
    assert found
    return found


@pytest.mark.parametrize(
    ("page", "subcommands"),
    [
        ("running.md", "run topology bench"),
        ("graphs.md", "partition inspect"),
        ("splitting.md", "split"),
    ],
)
def test_the_command_has_every_option(page: str, subcommands: str) -> None:
    helps = sh(f"for each in {subcommands}; do rondo $each --help; done").out
    options = named(r"`(--[a-z][\w-]*)", page)
    assert options - set(re.findall(r"--[\w-]+", helps)) == set()


def test_the_code_has_every_variable_and_cmake_option() -> None:
    rooms = "CMakeLists.txt cmake runtime collectives partition tools python"
    found = sh(f"cd '{ROOT}' && grep -rIohw 'RONDO_[A-Z_]*' {rooms}").lines
    pages = [page for page in PAGES if page != "development.md"]
    assert named(r"(?:\b|-D)(RONDO_[A-Z_]+)", *pages) - set(found) == set()


def test_the_prefix_has_every_header_and_target() -> None:
    headers = named(r"<(rondo/\S+\.hpp)>")
    headers |= {f"rondo/runtime/{name}" for name in named(r"`(\w+\.hpp)`[ ,][|o]", "embedding.md")}
    assert [name for name in headers if not (PREFIX / "include" / name).exists()] == []
    exports = "".join(file.read_text() for file in PREFIX.rglob("*Targets.cmake"))
    targets = set(re.findall(r"add_library\((\S+)", exports))
    assert named(r"rondo::\w+", "installing.md") - targets == set()


def test_the_package_has_every_public_name() -> None:
    listed = re.search(r"__all__ = \[([^]]*)\]", FILES["python/rondo/__init__.py"].decode())[1]
    assert set(re.findall(r"\w+", listed)) - set(rondo.__all__) == set()
