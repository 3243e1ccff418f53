"""Run the command line from this folder without installing it, as the add-on does.

python -I launch.py [--site DIR]... -- ARGUMENTS
"""

import argparse
import importlib.util
import runpy
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description="Run opentopos from its folder.")
    parser.add_argument("--site", action="append", default=[], metavar="DIR", help="a folder of packages to prefer")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    sites = [str(Path(site).absolute()) for site in options.site]
    sys.path[:0] = sites
    sys.argv[1:] = options.arguments[1:] if options.arguments[:1] == ["--"] else options.arguments

    # The folder may have any name, so the package is loaded from its file.
    spec = importlib.util.spec_from_file_location("opentopos", Path(__file__).resolve().with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["opentopos"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["opentopos"])
    for site in sites:
        importlib.import_module("opentopos.engine.substrate.wheel_libraries").add_stranded_libraries(site)
    runpy.run_module("opentopos", run_name="__main__")


if __name__ == "__main__":
    main()
