"""Times rondo beside its peers. `./x bench` builds what this runs.

A suite is a file in suites/ with a docstring, `declare(parser)` for its own options, and
`run(options)`, which prints its tables.
"""

import argparse
import importlib
import sys
from pathlib import Path

from contest import BenchError, describe_machine, positive


def main() -> int:
    names = sorted(path.stem for path in Path(__file__).with_name("suites").glob("*.py"))
    chooser = argparse.ArgumentParser(prog="./x bench", add_help=False, allow_abbrev=False)
    chooser.add_argument("--programs", type=Path, required=True)
    chosen, arguments = chooser.parse_known_args()
    name = arguments.pop(0) if arguments and not arguments[0].startswith("-") else "collectives"
    if name not in names:
        chooser.exit(2, f"bench: there is no suite '{name}'; there is: {', '.join(names)}\n")

    suite = importlib.import_module(f"suites.{name}")
    parser = argparse.ArgumentParser(
        prog=f"./x bench {name}", description=suite.__doc__, epilog=f"Suites: {', '.join(names)}"
    )
    parser.add_argument(
        "--rounds", type=positive, default=5, help="runs of each (default %(default)s)"
    )
    suite.declare(parser)
    options = parser.parse_args(arguments, chosen)

    print(describe_machine(), flush=True)
    try:
        suite.run(options)
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
