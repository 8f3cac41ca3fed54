"""Gathers the tests of several builds in one folder, so that one ctest schedules them all.

Usage: test_pool.py POOL_FOLDER BUILD_FOLDER[:LABEL]...

A label takes only the tests that have it. Each test is named after its build, as in asan/http_test.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def literal(value: Any) -> str:
    """As CMake reads it, with nothing expanded."""
    text = ";".join(value) if isinstance(value, list) else str(value)
    return f"[==[{text}]==]"


def declarations(build: Path, label: str) -> list[str]:
    """What a CTestTestfile.cmake would say of the build's tests."""
    listing = subprocess.check_output(["ctest", "--test-dir", str(build), "--show-only=json-v1",
                                       *(["-L", f"^{label}$"] if label else [])], text=True)
    tests = json.loads(listing)["tests"]
    if not tests:
        sys.exit(f"{build} has no tests" + (f" labelled {label}" if label else ""))
    lines = []
    for test in tests:
        if "command" not in test:
            sys.exit(f"{build} lacks the program of {test['name']}; build it first")
        name = literal(f"{build.name}/{test['name']}")
        lines.append(f"add_test({name} {' '.join(map(literal, test['command']))})")
        lines += [f"set_tests_properties({name} PROPERTIES {each['name']} {literal(each['value'])})"
                  for each in test["properties"]]
    return lines


def main(pool: Path, choices: list[str]) -> None:
    lines = []
    for choice in choices:
        folder, _, label = Path(choice).name.partition(":")
        lines += declarations(Path(choice).with_name(folder), label)
    pool.mkdir(parents=True, exist_ok=True)
    (pool / "CTestTestfile.cmake").write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
