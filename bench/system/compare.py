"""The sidecar beside kube-state-metrics, on one real control plane that grows through the sizes."""

import time
from contextlib import ExitStack

import workloads
from harness import MIB, RUNS, Cluster, Monitor, Rootward, free_port, print_table, say, spread

STEADY_SECONDS = 240  # Go returns memory slowly, and reading it sooner would flatter us
CHURNED_WORKLOADS = 500
SCRAPES = 10

# Only what rollout monitoring needs.
RESOURCES = ["deployments", "replicasets", "pods", "statefulsets", "daemonsets"]
ALLOWED = [
    "deployment_(metadata_generation|spec_paused|spec_replicas|status_condition|status_observed_generation"
    "|status_replicas|status_replicas_(available|ready|unavailable|updated))",
    "replicaset_(owner|spec_replicas|status_ready_replicas)",
    "pod_(owner|status_ready|container_status_restarts_total|container_status_waiting_reason)",
    "statefulset_(metadata_generation|replicas|status_observed_generation|status_replicas_(ready|updated)"
    "|status_(current|update)_revision)",
    "daemonset_(metadata_generation|status_(observed_generation|desired_number_scheduled"
    "|updated_number_scheduled|number_available))",
]


class Peer(Monitor):
    def __init__(self, program, kubeconfig):
        self.port = free_port()
        super().__init__([program, "--kubeconfig", kubeconfig, "-v=2", "--enable-gzip-encoding",
                          "--host=127.0.0.1", f"--port={self.port}",
                          "--telemetry-host=127.0.0.1", f"--telemetry-port={free_port()}",
                          "--resources=" + ",".join(RESOURCES),
                          "--metric-allowlist=" + ",".join(f"^kube_{names}$" for names in ALLOWED)])

    def synced(self):
        return self.log().count("Caches populated") >= len(RESOURCES)

    def complete(self):
        return self.total("kube_deployment_status_replicas_available{") / workloads.REPLICAS


def cpu_of(monitors, work):
    """What `work` returns, and the CPU time that each monitor spent on it."""
    before = {monitor: monitor.cpu() for monitor in monitors}
    result = work()
    return result, {monitor: monitor.settle() - before[monitor] for monitor in monitors}


def measure_idling(figures):
    before = {monitor: monitor.cpu() for monitor in figures}
    time.sleep(STEADY_SECONDS)
    for monitor, row in figures.items():
        row["CPU while idle, ms a minute"] = (monitor.cpu() - before[monitor]) * 1e3 * 60 / STEADY_SECONDS
        row["Steady RSS, MiB"] = monitor.rss() / MIB


def measure_scrapes(monitor, row):
    series = sum(not line.startswith(b"#") for line in monitor.scrape().splitlines())
    row["Series"] = series
    for name, encoding in (("plain", "identity"), ("gzip", "gzip")):
        _, cpu = cpu_of([monitor], lambda how=encoding: [len(monitor.scrape(how)) for _ in range(SCRAPES)])
        row[f"CPU per series in a {name} scrape, ns"] = cpu[monitor] * 1e9 / SCRAPES / series


def relist(cluster, monitors, listed_bytes):
    before = {monitor: monitor.bytes_read() for monitor in monitors}
    cluster.expire_watches()
    for monitor in monitors:
        monitor.wait_until(lambda m=monitor: m.bytes_read() - before[m] > 0.9 * listed_bytes[m], "its relist")
        monitor.settle()


def measure(cluster, size, starters):
    """For each starter, its runs. They overlap, so that they wait together and see the same events."""
    with ExitStack() as stack:
        figures, listed_bytes = {}, {}
        for start in starters * RUNS:
            monitor = stack.enter_context(start())
            figures[monitor] = {"CPU to sync, ms": monitor.sync() * 1e3}
            listed_bytes[monitor] = monitor.bytes_read()
        say(f"synced; idling for {STEADY_SECONDS} s")
        measure_idling(figures)

        say("changing statuses, scraping, and relisting")
        events, cpu = cpu_of(figures, lambda: workloads.churn(cluster, range(min(size, CHURNED_WORKLOADS))))
        for monitor, row in figures.items():
            row["CPU per watch event, µs"] = cpu[monitor] * 1e6 / events
            measure_scrapes(monitor, row)
        relist(cluster, figures, listed_bytes)
        for monitor, row in figures.items():
            monitor.wait_until(lambda m=monitor: m.complete() == size, f"{size} complete Deployments", pause=1)
            monitor.scrape("gzip")
            row["Peak RSS, with a relist and scrapes, MiB"] = monitor.peak_rss() / MIB
        rows = list(figures.values())
        return [rows[first::len(starters)] for first in range(len(starters))]


def report(size, ours, theirs=None):
    rows = []
    for name in ours[0]:
        row = [name, spread([run[name] for run in ours])]
        if theirs:
            comparable = name != "Series" and all(run[name] for run in ours)
            row += [spread([run[name] for run in theirs]),
                    spread([their[name] / our[name] for our, their in zip(ours, theirs)]) if comparable else ""]
        rows.append(row)
    print_table([f"{size:,} Deployments", "rootward", *(["kube-state-metrics", "Times better"] if theirs else [])],
                rows)


def run(options):
    with Cluster(options.bin) as cluster:
        starters = [lambda: Rootward([options.bin / "rootward", "sidecar", "-A"], cluster.kubeconfig)]
        if options.peer:
            starters.append(lambda: Peer(options.peer, cluster.kubeconfig))
        filled = 0
        for size in options.sizes or [2000, 5000]:
            say(f"filling the cluster to {size:,} Deployments")
            workloads.fill(cluster, range(filled, size))
            filled = size
            report(size, *measure(cluster, size, starters))
