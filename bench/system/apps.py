"""The sample operator's pace and memory. Each App makes one Deployment and one Service."""

import subprocess
import time
from argparse import Namespace
from pathlib import Path

import workloads
from harness import MIB, RUNS, Api, Cluster, Figures, Rootward, print_columns, say

CRD = Path(__file__).parents[2] / "samples/operator/deploy/crd.yaml"
NAMESPACE = "apps"
APPS = f"/apis/samples.rootward.io/v1/namespaces/{NAMESPACE}/apps"


def create_app(api: Api, i: int) -> None:
    api.call(
        "POST",
        APPS,
        {
            "apiVersion": "samples.rootward.io/v1",
            "kind": "App",
            "metadata": {"name": workloads.app(i)},
            "spec": {
                "processes": [
                    {"name": "web", "image": workloads.image(i, 1), "replicas": 2, "port": 8080}
                ]
            },
        },
    )


def one_run(program: Path, cluster: Cluster, size: int) -> Figures:
    """From its start until it has reconciled every App and its queue is empty."""
    began = time.monotonic()
    with Rootward([program, "-n", NAMESPACE], cluster.kubeconfig) as operator:

        def reconciles() -> float:
            return operator.total("controller_runtime_reconcile_total{")

        def done() -> bool:
            time.sleep(size / 10_000)  # a scrape's cost grows with the size, and counts against it
            return (
                reconciles() >= size
                and operator.total(("workqueue_depth{", "controller_runtime_active_workers{")) == 0
            )

        operator.wait_until(operator.synced, "its first lists")
        operator.wait_until(done, "an empty queue", timeout=3600)
        seconds, cpu, count = time.monotonic() - began, operator.cpu(), reconciles()
        return {
            "Reconciles": count,
            "Reconciles a second": count / seconds,
            "CPU per reconcile, µs": cpu * 1e6 / count,
            "RSS, MiB": operator.rss() / MIB,
            "Errors": operator.total("controller_runtime_reconcile_errors_total{"),
        }


def measure(options: Namespace, program: Path, label: str) -> None:
    """On a cluster of its own, since only the first program to run finds the Apps new."""
    with Cluster(options.bin) as cluster:
        for verb in (["apply"], ["wait", "--for=condition=Established"]):
            subprocess.run(
                [
                    cluster.kubectl,
                    "--kubeconfig",
                    cluster.kubeconfig,
                    "--cache-dir",
                    cluster.folder.name,
                    *verb,
                    "-f",
                    CRD,
                ],
                check=True,
                stdout=subprocess.DEVNULL,
            )
        cluster.create_namespace(NAMESPACE)
        filled = 0
        for size in options.sizes or [1000, 10000]:
            say(f"filling the cluster to {size:,} Apps")
            cluster.in_parallel(range(filled, size), create_app)
            print_columns(
                f"{size:,} Apps{label}",
                {
                    f"{size - filled:,} are new (one run)": [one_run(program, cluster, size)],
                    "Restarted": [one_run(program, cluster, size) for _ in range(RUNS)],
                },
            )
            filled = size


def run(options: Namespace) -> None:
    measure(options, options.bin / "sample-operator", "")
    if options.peer:
        measure(options, options.peer, ", the peer")
