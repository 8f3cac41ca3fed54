"""The sidecar beside kube-state-metrics, on one real control plane that grows through the sizes."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import workloads
from harness import (
    MIB,
    RUNS,
    Cluster,
    Figures,
    Monitor,
    Rootward,
    free_port,
    print_table,
    say,
    spread,
)

STEADY_SECONDS = 480  # Go returns memory slowly, and reading it sooner would flatter us
CHURNED_WORKLOADS = 500
SCRAPES = 10

# Only what rollout monitoring needs.
RESOURCES = ["deployments", "replicasets", "pods", "statefulsets", "daemonsets"]
ALLOWED = [
    "deployment_(metadata_generation|spec_paused|spec_replicas|status_condition"
    "|status_observed_generation|status_replicas"
    "|status_replicas_(available|ready|unavailable|updated))",
    "replicaset_(owner|spec_replicas|status_ready_replicas)",
    "pod_(owner|status_ready|container_status_restarts_total|container_status_waiting_reason)",
    "statefulset_(metadata_generation|replicas|status_observed_generation"
    "|status_replicas_(ready|updated)|status_(current|update)_revision)",
    "daemonset_(metadata_generation|status_(observed_generation|desired_number_scheduled"
    "|updated_number_scheduled|number_available))",
]


class Peer(Monitor):
    def __init__(self, program: Path, kubeconfig: str) -> None:
        self.port = free_port()
        super().__init__(
            [
                program,
                "--kubeconfig",
                kubeconfig,
                "-v=2",
                "--enable-gzip-encoding",
                "--host=127.0.0.1",
                f"--port={self.port}",
                "--telemetry-host=127.0.0.1",
                f"--telemetry-port={free_port()}",
                "--resources=" + ",".join(RESOURCES),
                "--metric-allowlist=" + ",".join(f"^kube_{names}$" for names in ALLOWED),
            ]
        )

    def synced(self) -> bool:
        return self.log().count("Caches populated") >= len(RESOURCES)

    def complete(self) -> float:
        return self.total("kube_deployment_status_replicas_available{") / workloads.REPLICAS


def measure_events(cluster: Cluster, size: int, figures: dict[Monitor, Figures]) -> None:
    before = {monitor: monitor.cpu() for monitor in figures}
    began = time.monotonic()
    events = workloads.churn(cluster, range(min(size, CHURNED_WORKLOADS)))
    say(f"{events:,} events came at {events / (time.monotonic() - began):.0f} a second")
    for monitor, row in figures.items():
        row["CPU per watch event, µs"] = (monitor.settle() - before[monitor]) * 1e6 / events


def measure_idling(figures: dict[Monitor, Figures]) -> None:
    before = {monitor: monitor.cpu() for monitor in figures}
    time.sleep(STEADY_SECONDS)
    for monitor, row in figures.items():
        row["CPU while idle, ms a minute"] = (
            (monitor.cpu() - before[monitor]) * 1e3 * 60 / STEADY_SECONDS
        )
        row["Steady RSS, MiB"] = monitor.rss() / MIB


def measure_scrapes(monitor: Monitor, row: Figures) -> None:
    series = sum(not line.startswith(b"#") for line in monitor.scrape().splitlines())
    row["Series"] = series
    for name, encoding in (("plain", "identity"), ("gzip", "gzip")):
        before = monitor.cpu()
        for _ in range(SCRAPES):
            monitor.scrape(encoding)
        cpu = monitor.settle() - before
        row[f"CPU per series in a {name} scrape, ns"] = cpu * 1e9 / SCRAPES / series


def relist(cluster: Cluster, listed_bytes: dict[Monitor, int]) -> None:
    before = {monitor: monitor.bytes_read() for monitor in listed_bytes}
    cluster.expire_watches()
    for monitor, size in listed_bytes.items():
        monitor.wait_until(
            lambda: monitor.bytes_read() - before[monitor] > 0.9 * size, "its relist"
        )
        monitor.settle()


def measure(
    cluster: Cluster, size: int, starters: list[Callable[[], Monitor]]
) -> list[list[Figures]]:
    """Each starter's runs. They overlap, so that they wait together and see the same events."""
    with ExitStack() as stack:
        figures, listed_bytes = {}, {}
        for start in starters * RUNS:
            monitor = stack.enter_context(start())
            figures[monitor] = {"CPU to sync, ms": monitor.sync() * 1e3}
            listed_bytes[monitor] = monitor.bytes_read()
        say(f"synced; idling for {STEADY_SECONDS} s")
        measure_idling(figures)

        say("changing statuses, scraping, and relisting")
        measure_events(cluster, size, figures)
        for monitor, row in figures.items():
            measure_scrapes(monitor, row)
        relist(cluster, listed_bytes)
        for monitor, row in figures.items():
            monitor.wait_until(
                lambda: monitor.complete() == size, f"{size} complete Deployments", pause=1
            )
            monitor.scrape("gzip")
            row["Peak RSS, with a relist and scrapes, MiB"] = monitor.peak_rss() / MIB
    rows = list(figures.values())
    return [rows[first::len(starters)] for first in range(len(starters))]


def report(size: int, ours: list[Figures], theirs: list[Figures] | None = None) -> None:
    rows = []
    for name in ours[0]:
        row = [name, spread([run[name] for run in ours])]
        if theirs:
            comparable = name != "Series" and all(run[name] for run in ours)
            row += [
                spread([run[name] for run in theirs]),
                spread([their[name] / our[name] for our, their in zip(ours, theirs)])
                if comparable
                else "",
            ]
        rows.append(row)
    print_table(
        [
            f"{size:,} Deployments",
            "rootward",
            *(["kube-state-metrics", "Times better"] if theirs else []),
        ],
        rows,
    )


def run(options: Namespace) -> None:
    with Cluster(options.bin) as cluster:
        starters: list[Callable[[], Monitor]] = [
            lambda: Rootward([options.bin / "rootward", "sidecar", "-A"], cluster.kubeconfig)
        ]
        if options.peer:
            starters.append(lambda: Peer(options.peer, cluster.kubeconfig))
        filled = 0
        for size in options.sizes or [2000, 5000]:
            say(f"filling the cluster to {size:,} Deployments")
            workloads.fill(cluster, range(filled, size))
            filled = size
            report(size, *measure(cluster, size, starters))
