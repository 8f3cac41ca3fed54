"""What `rootward status -f` takes to judge a large dump, in each form that people save."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import uuid
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import workloads
from harness import MIB, RUNS, Cluster, Figures, print_table, say, spread

KINDS = ("deployments", "replicasets", "pods")
UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
DIGEST = re.compile(r"[0-9a-f]{64}")

Samples = dict[str, list[str]]  # by kind, the text of each object


@dataclass(frozen=True)
class Form:
    title: str
    output: str  # kubectl's -o
    item: Callable[[str], str]
    head: str = ""
    between: str = ""
    tail: str = ""
    piped: bool = False


def json_list(title: str, piped: bool) -> Form:
    return Form(
        title,
        "json",
        lambda text: indent(text.rstrip(), " " * 8),
        '{\n    "apiVersion": "v1",\n    "items": [\n',
        ",\n",
        '\n    ],\n    "kind": "List",\n    "metadata": {\n'
        '        "resourceVersion": ""\n    }\n}\n',
        piped,
    )


FORMS = [
    json_list("JSON, one List", False),
    json_list("JSON, one List, through a pipe", True),
    Form("JSON, objects in a row", "json", str),
    Form(
        "JSON, one List on one line",
        "json",
        lambda text: json.dumps(json.loads(text), separators=(",", ":")),
        '{"apiVersion":"v1","items":[',
        ",",
        '],"kind":"List"}\n',
    ),
    Form(
        "YAML, one List",
        "yaml",
        lambda text: "- " + indent(text, "  ")[2:],
        "apiVersion: v1\nitems:\n",
        tail='kind: List\nmetadata:\n  resourceVersion: ""\n',
    ),
    Form("YAML, many documents", "yaml", str, between="---\n"),
]


def samples_of(cluster: Cluster, output: str) -> Samples:
    """The objects of one workload, as kubectl prints them."""

    def get(*words: str) -> str:
        flags = ["--kubeconfig", cluster.kubeconfig, "--cache-dir", cluster.folder.name]
        command = [str(cluster.kubectl), *flags, "-n", workloads.namespace(0), "get", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return {
        kind: [get(name, "-o", output) for name in get(kind, "-o", "name").split()]
        for kind in KINDS
    }


def copy_of(text: str, i: int) -> str:
    """Workload i has names, uids and digests of its own."""
    text = UID.sub(lambda uid: str(uuid.UUID(workloads.digest(uid[0], i)[:32])), text)
    text = DIGEST.sub(lambda digest: workloads.digest(digest[0], i), text)
    for revision in (1, 2):
        old, new = (workloads.template_hash(n, revision) for n in (0, i))
        text = text.replace(old, new)
    return text.replace(workloads.app(0), workloads.app(i)).replace(
        workloads.namespace(0), workloads.namespace(i)
    )


def write_dump(path: Path, form: Form, samples: Samples, size: int) -> int:
    """Of about `size` bytes, with one kind after another. Returns the number of workloads."""
    items = [[form.item(text) for text in samples[kind]] for kind in KINDS]
    count = size // sum(len(text + form.between) for texts in items for text in texts)

    def copies() -> Iterator[str]:
        for texts in items:
            yield from (copy_of(text, i) for i in range(count) for text in texts)

    with path.open("w") as file:
        for number, text in enumerate(copies()):
            file.write((form.between if number else form.head) + text)
        file.write(form.tail)
    return count


def one_run(program: Path, path: Path, piped: bool, count: int) -> Figures:
    # The peak that the kernel gives for a child of ours would start from this process's own.
    timed = ["time", "-f", "%M %e %U %S", str(program), "status", "-f"]
    with subprocess.Popen(["cat", path if piped else os.devnull], stdout=subprocess.PIPE) as cat:
        done = subprocess.run(
            [*timed, "-" if piped else str(path)], stdin=cat.stdout, capture_output=True, text=True
        )
    if done.returncode != 0 or f"{count} workloads: {count} complete" not in done.stdout:
        raise RuntimeError(f"the dump did not pass:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    kib, seconds, user, system = (float(word) for word in done.stderr.split()[-4:])
    return {
        "Peak RSS, MiB": kib * 1024 / MIB,
        "Times the file": kib * 1024 / path.stat().st_size,
        "Time, s": seconds,
        "CPU, s": user + system,
    }


def run(options: Namespace) -> None:
    if not shutil.which("time"):
        raise RuntimeError("this suite needs GNU time, which Debian has in the package time")
    with Cluster(options.bin) as cluster:
        workloads.fill(cluster, range(1))
        samples = {output: samples_of(cluster, output) for output in ("json", "yaml")}
    with tempfile.TemporaryDirectory(prefix="rootward-bench-") as folder:
        path = Path(folder, "dump")
        for size in options.sizes or [200]:
            rows = []
            for form in FORMS:
                say(f"{form.title}, {size} MiB")
                count = write_dump(path, form, samples[form.output], size * MIB)
                runs = [
                    one_run(options.bin / "rootward", path, form.piped, count) for _ in range(RUNS)
                ]
                figures = [spread([one[name] for one in runs]) for name in runs[0]]
                rows.append([form.title, f"{count:,}", *figures])
            print_table([f"{size} MiB", "Deployments", *runs[0]], rows)
