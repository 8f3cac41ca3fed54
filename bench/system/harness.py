"""A throwaway control plane, the programs that are measured against it, and tables of figures."""

import base64
import http.client
import json
import os
import re
import signal
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

Arguments = Sequence[str | Path]
Figures = dict[str, float]  # of one run, by the name of their row
Json = dict[str, Any]
SomeProgram = TypeVar("SomeProgram", bound="Program")

RUNS = 3
WORKERS = 4
MIB = 1 << 20


def say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


def wait_until(
    condition: Callable[[], object], what: str, timeout: float = 900, pause: float = 0.05
) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"waited {timeout} s in vain for {what}")
        time.sleep(pause)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def http_get(port: int, path: str, headers: dict[str, str] | None = None) -> bytes | None:
    """The body of a 200 answer from loopback, else None."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        try:
            connection.request("GET", path, headers=headers or {})
        except ConnectionRefusedError:
            return None
        response = connection.getresponse()
        body = response.read()
        return body if response.status == 200 else None


class Program:
    """A child process, and what the kernel has counted of it."""

    def __init__(self, argv: Arguments, env: Mapping[str, str] | None = None) -> None:
        self.name = Path(argv[0]).name
        self.output = tempfile.NamedTemporaryFile(prefix="rootward-bench-")
        self.process = subprocess.Popen(
            [str(word) for word in argv],
            env=env or {},
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=subprocess.STDOUT,
        )

    def __enter__(self: SomeProgram) -> SomeProgram:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        self.output.close()

    def log(self) -> str:
        return Path(self.output.name).read_text(errors="replace")

    def wait_until(self, condition: Callable[[], object], what: str, **options: float) -> None:
        def alive_and_true() -> object:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.name} ended before {what}:\n{self.log()[-2000:]}")
            return condition()

        wait_until(alive_and_true, what, **options)

    def cpu(self) -> float:
        """Seconds, user and system, of all threads. The number is clock_getcpuclockid's."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def _count(self, file: str, field: str) -> int:
        text = Path(f"/proc/{self.process.pid}/{file}").read_text()
        return int(re.findall(rf"^{field}:\s*(\d+)", text, re.M)[0])

    def rss(self) -> int:
        return self._count("status", "VmRSS") * 1024

    def peak_rss(self) -> int:
        return self._count("status", "VmHWM") * 1024

    def bytes_read(self) -> int:
        return self._count("io", "rchar")

    def settle(self, seconds: float = 0.5, share: float = 0.002) -> float:
        """Waits until it takes under that share of a core for so long. Returns its CPU time."""

        def quiet() -> bool:
            before = self.cpu()
            time.sleep(seconds)
            return self.cpu() - before < seconds * share

        self.wait_until(quiet, "a quiet moment", pause=0)
        return self.cpu()


class Monitor(Program):
    """A program that serves /metrics."""

    port: int

    def synced(self) -> bool:
        raise NotImplementedError

    def complete(self) -> float:
        """How many Deployments it shows as complete."""
        raise NotImplementedError

    def sync(self) -> float:
        self.wait_until(self.synced, "its first lists", pause=0.25)
        return self.settle()

    def scrape(self, encoding: str = "identity") -> bytes:
        body = http_get(self.port, "/metrics", {"Accept-Encoding": encoding})
        if body is None or body.startswith(b"\x1f\x8b") != (encoding == "gzip"):
            raise RuntimeError(f"{self.name} did not answer a scrape in {encoding}")
        return body

    def total(self, prefix: str | tuple[str, ...], label: str = "") -> float:
        """The sum of the samples that start with `prefix` and hold `label`."""
        return sum(
            float(line.rsplit(" ", 1)[1])
            for line in self.scrape().decode().splitlines()
            if line.startswith(prefix) and label in line
        )


class Rootward(Monitor):
    """The sidecar or an operator, with its defaults."""

    def __init__(self, argv: Arguments, kubeconfig: str | Path) -> None:
        self.port, self.probes = free_port(), free_port()
        super().__init__(
            [
                *argv,
                "--kubeconfig",
                kubeconfig,
                f"--metrics-bind-address=127.0.0.1:{self.port}",
                f"--health-probe-bind-address=127.0.0.1:{self.probes}",
            ]
        )

    def synced(self) -> bool:
        return http_get(self.probes, "/readyz") is not None

    def complete(self) -> float:
        return self.total("rootward_rollout_workloads{", 'phase="complete"')


class Api:
    """One connection to the API server."""

    def __init__(self, kubeconfig: str) -> None:
        config = json.loads(Path(kubeconfig).read_text())
        cluster, self.token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        context = ssl.create_default_context(
            cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
        )
        self.connection = http.client.HTTPSConnection(
            "127.0.0.1", int(cluster["server"].rsplit(":", 1)[1]), context=context, timeout=120
        )

    def close(self) -> None:
        self.connection.close()

    def raw(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        manager: str = "bench",
        accept: str = "application/json",
    ) -> bytes:
        self.connection.request(
            method,
            path,
            None if body is None else json.dumps(body).encode(),
            {
                "Authorization": "Bearer " + self.token,
                "Accept": accept,
                "Content-Type": "application/merge-patch+json"
                if method == "PATCH"
                else "application/json",
                "User-Agent": manager,
            },
        )  # it names the entry in managedFields
        response = self.connection.getresponse()
        data = response.read()
        if response.status >= 300 and (method, response.status) != ("POST", 409):
            raise RuntimeError(f"{method} {path}: {response.status} {data[:400]!r}")
        return data

    def call(
        self, method: str, path: str, body: Json | None = None, manager: str = "bench"
    ) -> Json:
        return dict(json.loads(self.raw(method, path, body, manager)))

    def create(
        self, collection: str, manifest: Json, manager: str, status: Json, status_manager: str
    ) -> Json:
        made = self.call("POST", collection, manifest, manager)
        made["status"] = {**made.get("status", {}), **status}
        return self.call(
            "PUT", f"{collection}/{made['metadata']['name']}/status", made, status_manager
        )


class Cluster(Program):
    """etcd and the API server on loopback, with controllers and Nodes only if it runs Pods."""

    def __init__(self, programs: Path, runs_pods: bool = False) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="rootward-bench-")
        self.notice = Path(self.folder.name, "env")
        super().__init__(
            [
                programs / "rootward-cluster",
                "--dir",
                self.folder.name,
                *([] if runs_pods else ["--nodes=0", "--controllers=false"]),
            ],
            os.environ,
        )

    def __enter__(self) -> "Cluster":
        self.wait_until(self.notice.exists, "the control plane")
        variables = dict(re.findall(r"export (\w+)='(.*)'", self.notice.read_text()))
        self.kubeconfig, self.kubectl = variables["KUBECONFIG"], variables["KUBECTL"]
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.folder.cleanup()

    def api(self) -> closing[Api]:
        return closing(Api(self.kubeconfig))

    def define(self, definitions: Path) -> None:
        """Returns once the kinds of these CustomResourceDefinitions are served."""
        env = {"KUBECONFIG": self.kubeconfig, "HOME": self.folder.name}
        for verb in (["create"], ["wait", "--for=condition=Established"]):
            command = [self.kubectl, *verb, "-f", str(definitions)]
            subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)

    def create_namespace(self, name: str) -> None:
        with self.api() as api:
            api.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
            api.call(
                "POST",
                f"/api/v1/namespaces/{name}/serviceaccounts",
                {"metadata": {"name": "default"}},
            )

    def in_parallel(self, numbers: Sequence[int], work: Callable[[Api, int], None]) -> None:
        waiting = deque(numbers)

        def share(_: int) -> None:
            with self.api() as api, suppress(IndexError):
                while True:
                    work(api, waiting.popleft())

        with ThreadPoolExecutor(WORKERS) as pool:
            try:
                list(pool.map(share, range(WORKERS)))
            finally:
                waiting.clear()  # after a failure or Ctrl-C

    def expire_watches(self) -> None:
        self.notice.unlink()
        self.process.send_signal(signal.SIGUSR1)
        self.wait_until(self.notice.exists, "the API server's restart")


def figure(number: float) -> str:
    return (
        f"{number:,.0f}"
        if abs(number) >= 100
        else f"{number:.1f}"
        if abs(number) >= 2
        else f"{number:.2f}"
    )


def spread(numbers: Sequence[float]) -> str:
    if len(numbers) == 1:
        return figure(numbers[0])
    return (
        f"{figure(statistics.median(numbers))} ({figure(min(numbers))} to {figure(max(numbers))})"
    )


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for row in [head, ["---"] * len(head), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def print_columns(title: str, columns: dict[str, list[Figures]]) -> None:
    """`columns` maps each heading to its runs, and a run maps each row's name to a number."""
    names = list(columns.values())[-1][0]
    print_table(
        [title, *columns],
        [
            [
                name,
                *(
                    spread([run[name] for run in runs]) if name in runs[0] else ""
                    for runs in columns.values()
                ),
            ]
            for name in names
        ],
    )
