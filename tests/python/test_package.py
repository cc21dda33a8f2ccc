import ast
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

from jobs import RONDO, ROOT, finish, start

import rondo

PACKAGE = Path(rondo.__file__).parent


def test_the_package_is_typed_and_needs_no_pytorch():
    assert (PACKAGE / "py.typed").exists()
    libraries = subprocess.check_output(["ldd", rondo._core.__file__], text=True)
    names = [line.split()[0] for line in libraries.splitlines()]
    assert not [name for name in names if "torch" in name or "c10" in name]
    finish(start(sys.executable, "-c", "import rondo, sys; assert 'torch' not in sys.modules"))


def test_the_module_the_wheel_and_the_command_have_the_projects_version():
    assert f"project(rondo VERSION {rondo.__version__} " in (ROOT / "CMakeLists.txt").read_text()
    assert rondo.__version__ in finish(start(*RONDO, "--version"))[0]
    metadata = importlib.metadata.metadata("rondo")
    assert metadata["Version"] == rondo.__version__
    assert metadata["License-Expression"] == "Apache-2.0"


def test_the_codes_are_those_of_cpp():
    header = (ROOT / "runtime/error.hpp").read_text()
    listed = re.findall(r"(\w+) = (\d+),", header.partition("enum class Code")[2].partition("}")[0])
    assert listed == [(code.name, str(code.value)) for code in rondo.Code]


def public(nodes):
    kinds = ast.ClassDef | ast.FunctionDef
    return {node.name: node for node in nodes if isinstance(node, kinds) and node.name[0] != "_"}


def test_every_public_name_is_described():
    declared = {}
    for path in sorted(PACKAGE.glob("*.py*"), key=lambda path: path.suffix != ".pyi"):
        declared |= public(ast.parse(path.read_text()).body)
    assert {name for name in vars(rondo) if name[0] != "_"} - {"torch"} == set(rondo.__all__)
    for name in rondo.__all__:
        for node in [declared[name], *public(declared[name].body).values()]:
            assert ast.get_docstring(node), f"{name}: {node.name}"


def test_the_stub_has_the_extensions_methods_and_their_arguments():
    def arguments(function):
        return [[each.arg for each in kind] for kind in (function.args, function.kwonlyargs)]

    stub = public(ast.parse((PACKAGE / "_core.pyi").read_text()).body)
    for name in stub.keys() & set(rondo.__all__) & vars(rondo._core).keys():
        if not isinstance(stub[name], ast.ClassDef):
            continue
        real = {key: value for key, value in vars(getattr(rondo, name)).items() if key[0] != "_"}
        assert real.keys() == public(stub[name].body).keys()
        for key, method in public(stub[name].body).items():
            if not isinstance(real[key], property):
                (compiled,) = ast.parse(f"def {real[key].__doc__}: ...").body
                assert arguments(compiled.args) == arguments(method.args), key
