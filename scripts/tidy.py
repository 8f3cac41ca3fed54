"""Runs clang-tidy in parallel, skipping what it has found clean before.

Usage, from the repository's root: tidy.py BUILD_FOLDER CACHE_FOLDER FILE...

Sources that the build compiles as one unit are checked as one, since most of the time goes to the
standard library's headers, and those are precompiled when several units need them. A result is
kept under a hash of the sources, every header that they include, their flags, the settings and
clang-tidy's version. Neither the checkout's path nor the preset is part of it.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LLVM = 22 if shutil.which("clang-tidy-22") else 19
TIDY = f"clang-tidy-{LLVM}"
HEADER_LISTS = Path(__file__).resolve().parents[1] / "cmake/precompiled"
WORTH_PRECOMPILING = 3  # units
ROOT = Path.cwd()
PRESET_FLAGS = {"-DNDEBUG", "-D_GLIBCXX_ASSERTIONS", "-DROOTWARD_SANITIZED"}
KEEP_SECONDS = 30 * 86400

Database = dict[str, list[str]]  # each source's flags
Prelude = tuple[str, tuple[str, ...]]  # a header's text, and the flags to precompile it with


def relative(path: str) -> str:
    whole = Path(path).resolve()
    return str(whole.relative_to(ROOT) if whole.is_relative_to(ROOT) else whole)


def meaningful_flags(command: str) -> list[str]:
    """Those that change what the code means, rather than how it is compiled."""
    flags, words = [], iter(shlex.split(command))
    for word in words:
        if word == "-Xclang":
            next(words)
        elif word in ("-isystem", "-include"):
            path = relative(next(words))
            if not path.endswith("cmake_pch.hxx"):
                flags += [word, path]
        elif word.startswith("-I"):
            flags.append("-I" + relative(word[2:]))
        elif word.startswith(("-D", "-U", "-std=")) and word not in PRESET_FLAGS:
            flags.append(word)
    return flags


def sources_in(file: str) -> list[str]:
    """Those that a unity build's file includes, else the file itself."""
    if Path(file).parent.name != "Unity":
        return [relative(file)]
    return [relative(name) for name in re.findall(r'#include "(.*)"', Path(file).read_text())]


def as_unit(files: list[str]) -> str:
    return "".join(f'#include "{file}"\n' for file in files)


def flags_of(file: str, database: Database) -> list[str]:
    """A header, or a source that is not built, borrows from the nearest source that is."""
    if file in database:
        return database[file]
    nearest = max(sorted(database), key=lambda other: len(os.path.commonprefix([file, other])))
    folders = sorted(f"-I{folder}" for folder in Path().glob("*/include"))
    return [*database[nearest], *folders, "-xc++-header" if file.endswith(".hpp") else "-xc++"]


def inputs_of(files: list[str], flags: list[str]) -> list[str] | None:
    """The files and all that they include. None if that cannot be told; clang-tidy will say why."""
    listing = subprocess.run([os.environ.get("CXX", "g++"), "-M", *flags, "-xc++", "-"],
                             input=as_unit(files), capture_output=True, text=True)
    if listing.returncode != 0:
        return None
    names = re.findall(r"(?:\\ |\S)+", listing.stdout.replace("\\\n", " "))[1:]
    return [os.path.normpath(name.replace("\\ ", " ")) for name in names]


@functools.cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def precompile(prelude: Prelude, header: Path) -> list[str]:
    """The flags that use it. None if it does not compile, since it only saves time."""
    header.write_text(prelude[0])
    compiler = shutil.which(f"clang++-{LLVM}")
    if compiler and subprocess.run([compiler, *prelude[1], "-fpch-instantiate-templates",
                                    str(header), "-o", f"{header}.pch"]).returncode == 0:
        return ["-include-pch", f"{header}.pch"]
    return []


class Job:
    def __init__(self, files: list[str], database: Database, version: str) -> None:
        self.files = files
        self.flags = flags_of(files[0], database)
        self.inputs = inputs_of(files, self.flags)
        settings = [str(folder / ".clang-tidy") for folder in Path(files[0]).parents]
        read = [*(self.inputs or []), *filter(os.path.exists, settings)]
        # The build folder appears in a few definitions and include paths.
        flags = [re.sub(r"build/[^/\"]+", "build", flag.replace(str(ROOT), ""))
                 for flag in self.flags]
        facts = [version, digest(__file__), files, flags, [digest(path) for path in read]]
        self.key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def prelude(self) -> Prelude:
        is_test = any(name.endswith("/gtest/gtest.h") for name in self.inputs or [])
        lists = ["standard.txt", "tests.txt"] if is_test else ["standard.txt"]
        headers = [name for each in lists for name in (HEADER_LISTS / each).read_text().split()]
        flags = {flag for flag in self.flags if flag.startswith(("-std=", "-DFMT_", "-DGTEST_"))}
        return "".join(f"#include {name}\n" for name in headers), tuple(sorted(flags))

    def arguments(self, scratch: Path) -> list[str]:
        if len(self.files) == 1:
            return [*self.files, "--"]
        unit = scratch / "UnifiedSource.cpp"  # the analyzer reads what a file so named includes
        unit.write_text(as_unit(self.files))
        settings = subprocess.check_output([TIDY, "--dump-config", self.files[0], "--"], text=True)
        return [f"--config={settings}", str(unit), "--", "-iquote", str(ROOT)]

    def run(self, cache: Path, precompiled: dict[Prelude, list[str]]) -> bool:
        flags = [*self.flags, *precompiled.get(self.prelude(), [])]
        with tempfile.TemporaryDirectory() as scratch:
            result = subprocess.run([TIDY, "--quiet", *self.arguments(Path(scratch)), *flags],
                                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                    text=True, errors="replace")
        if result.returncode != 0:
            findings = re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout)
            print(findings or f"{self.files[0]}: {TIDY} ended with {result.returncode}", flush=True)
        elif self.inputs is not None:
            (cache / self.key).touch()
        return result.returncode == 0


def main(build: Path, cache: Path, files: list[str]) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    database, unit_of = {}, {}
    for entry in entries:
        for source in sources_in(entry["file"]):
            database[source], unit_of[source] = meaningful_flags(entry["command"]), entry["file"]
    units: dict[str, list[str]] = {}
    for name in sorted(name for name in files if name.endswith(".cpp")):
        units.setdefault(unit_of.get(name, name), []).append(name)
    # The rest of its answer names the machine's processor.
    about = subprocess.check_output([TIDY, "--version"], text=True)
    version = re.findall(r".*version.*", about)[0]
    cache.mkdir(parents=True, exist_ok=True)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        def plan(groups: list[list[str]]) -> list[Job]:
            return list(pool.map(lambda names: Job(names, database, version), groups))

        jobs = plan(list(units.values()))
        included = {name for job in jobs for name in job.inputs or []}
        jobs += plan([[name] for name in files if name.endswith(".hpp") and name not in included])

        due = []
        for job in jobs:
            if (cache / job.key).exists():
                (cache / job.key).touch()
            else:
                due.append(job)
        print(f"clang-tidy: {len(due)} to check, {len(jobs) - len(due)} unchanged", flush=True)
        due.sort(key=lambda job: -len(job.inputs or []))  # the slowest first
        uses = Counter(job.prelude() for job in due)
        common = [prelude for prelude in uses if uses[prelude] >= WORTH_PRECOMPILING]
        with tempfile.TemporaryDirectory() as scratch:
            headers = [Path(scratch, f"{number}.hpp") for number in range(len(common))]
            precompiled = dict(zip(common, pool.map(precompile, common, headers)))
            results = list(pool.map(Job.run, due, [cache] * len(due), [precompiled] * len(due)))

    for entry in cache.iterdir():
        if entry.stat().st_mtime < time.time() - KEEP_SECONDS:
            entry.unlink(missing_ok=True)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
