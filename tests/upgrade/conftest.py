"""Each test works in an empty folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from release import EXAMPLES
from steps import upgraded
from user import HOME, OLD, PREFIX, PROGRAMS


@pytest.fixture(autouse=True)
def empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def sources() -> None:
    for name, text in EXAMPLES.items():
        file, wanted = OLD / name, upgraded(name, text)
        if not file.exists() or file.read_text() != wanted:  # So that nothing is built twice.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(wanted)


@pytest.fixture(scope="session")
def programs(sources: None) -> None:
    """There is no precompiled header, as one would hide an include that has gone."""
    settings = {
        "EXAMPLES": OLD / "examples",
        "CMAKE_PREFIX_PATH": PREFIX,
        "CMAKE_RUNTIME_OUTPUT_DIRECTORY": PROGRAMS,
        "CMAKE_CXX_COMPILER_LAUNCHER": shutil.which("ccache") or "",
    }
    project, build = Path(__file__).with_name("project"), HOME / "build"
    options = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", project, "-B", build, "-GNinja", *options], check=True)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2")
    subprocess.run(["cmake", "--build", build, "--parallel", jobs, "--", "-k0"], check=True)
