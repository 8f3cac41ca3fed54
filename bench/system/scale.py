"""How the sidecar's cost grows with the number of workloads, and with the size of one."""

import time
from argparse import Namespace
from contextlib import ExitStack

import workloads
from harness import MIB, RUNS, Api, Cluster, Figures, Rootward, print_columns, say
from replay import Recording, Replay

EVENTS = 2000
EVENTS_A_SECOND = 500


def costs(monitor: Rootward, cpu: float, count: int, each: str) -> Figures:
    row = {"RSS, MiB": monitor.rss() / MIB, "CPU to sync, ms": cpu * 1e3}
    if count:
        row |= {
            f"RSS per {each}, KiB": monitor.rss() / 1024 / count,
            f"CPU to sync per {each}, µs": cpu * 1e6 / count,
        }
    return row


def expect_complete(monitor: Rootward, count: int) -> None:
    monitor.wait_until(
        lambda: monitor.complete() == count, f"{count} complete Deployments", timeout=30, pause=1
    )


def replayed_run(options: Namespace, recording: Recording, size: int) -> Figures:
    with (
        Replay(recording, size) as server,
        Rootward([options.bin / "rootward", "sidecar", "-A"], server.kubeconfig) as monitor,
    ):
        cpu = monitor.sync()
        row = costs(monitor, cpu, size, "Deployment")
        if size:
            flaps = EVENTS // 8
            events = [
                event
                for flap in range(flaps)
                for ready in (False, True)
                for event in server.events(flap * size // flaps, ready)
            ]
            for write, chunk in events:
                write(chunk)
                time.sleep(1 / EVENTS_A_SECOND)
            row["CPU per watch event, µs"] = (monitor.settle() - cpu) * 1e6 / len(events)
        expect_complete(monitor, size)
        row["Peak RSS, with a scrape, MiB"] = monitor.peak_rss() / MIB
        return row


def large_deployment(options: Namespace, cluster: Cluster, i: int, pods: int) -> list[Figures]:
    say(f"one Deployment with {pods:,} Pods")
    workloads.fill(cluster, [i], pods)

    def flap(api: Api, number: int) -> None:
        for ready in (False, True):
            workloads.set_pod_ready(api, i, number % pods, ready)

    with ExitStack() as stack:
        argv = [options.bin / "rootward", "sidecar", "-n", workloads.namespace(i)]
        runs = []
        for _ in range(RUNS):
            monitor = stack.enter_context(Rootward(argv, cluster.kubeconfig))
            runs.append((monitor, costs(monitor, monitor.sync(), pods, "Pod")))
        before = [monitor.cpu() for monitor, _ in runs]
        cluster.in_parallel(range(EVENTS // 2), flap)
        for (monitor, row), cpu in zip(runs, before):
            row["CPU per watch event, µs"] = (monitor.settle() - cpu) * 1e6 / EVENTS
            expect_complete(monitor, 1)
    return [row for _, row in runs]


def run(options: Namespace) -> None:
    with Cluster(options.bin) as cluster:
        workloads.fill(cluster, [0])
        with cluster.api() as api:
            recording = Recording(api)
        print_columns(
            "Pods of one Deployment",
            {
                f"{pods:,}": large_deployment(
                    options, cluster, place * workloads.PER_NAMESPACE, pods
                )
                for place, pods in enumerate((500, 5000), 1)
            },
        )
    columns = {}
    for size in [0, *(options.sizes or [2000, 20000, 50000])]:
        say(f"replaying {size:,} Deployments")
        columns[f"{size:,}"] = [replayed_run(options, recording, size) for _ in range(RUNS)]
    print_columns("Deployments of 3 Pods, replayed", columns)
