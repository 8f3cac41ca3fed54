"""The guard's peak memory under three bounded loads on loopback, and what a namespace costs."""

import base64
import http.client
import json
import resource
import socket
import ssl
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import workloads
from harness import MIB, RUNS, Api, Cluster, Figures, Json, Rootward, free_port, print_columns, say

BUDGET_MIB = 48  # the chart's least limit; with the guard on, it allows 4 more
UPDATES = 800
IDLE_CONNECTIONS = 1024
REVIEWS_MIB = (5.9, 30)  # nearly the largest that the budget admits, and one that it refuses
NAMESPACES = 100
DESCRIPTORS = 1024
NAMESPACES_MIB = 24
PROBE_TIMEOUT = 5  # the chart's


class Guard(Rootward):
    def __init__(self, options: Namespace, cluster: Cluster) -> None:
        self.cluster, self.webhooks = cluster, free_port()
        address = f"127.0.0.1:{self.webhooks}"
        super().__init__(
            [
                options.bin / "rootward",
                "sidecar",
                "-A",
                "--guard",
                "--name=bench",
                f"--webhook-bind-address={address}",
                f"--webhook-url=https://{address}",
                f"--memory-budget={BUDGET_MIB}Mi",
            ],
            cluster.kubeconfig,
        )

    def trust(self) -> ssl.SSLContext:
        with self.cluster.api() as api:
            secret = api.call("GET", "/api/v1/namespaces/default/secrets/bench-webhook")
        return ssl.create_default_context(
            cadata=base64.b64decode(secret["data"]["ca.crt"]).decode()
        )

    def answers(self, path: str) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self.probes, timeout=PROBE_TIMEOUT)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("GET", path)
            return connection.getresponse().status == 200
        return False


def deployment_path(i: int) -> str:
    return f"/apis/apps/v1/namespaces/{workloads.namespace(i)}/deployments/{workloads.app(i)}"


def label(api: Api, i: int) -> None:
    api.call("PATCH", deployment_path(i), {"metadata": {"labels": {"rootward.io/guard": "deny"}}})


def send_updates(guard: Guard) -> None:
    """Through the API server, which opens a connection for each review."""
    together = threading.Barrier(UPDATES, timeout=300)

    def update(i: int) -> None:
        patch = {"spec": {"template": {"metadata": {"annotations": {"burst": "yes"}}}}}
        with guard.cluster.api() as api:
            api.connection.connect()
            together.wait()
            api.call("PATCH", deployment_path(i) + "?dryRun=All", patch)

    with ThreadPoolExecutor(UPDATES) as pool:
        list(pool.map(update, range(UPDATES)))


def hold_connections(guard: Guard) -> None:
    trust = guard.trust()
    with ExitStack() as held:
        for _ in range(IDLE_CONNECTIONS):
            plain = socket.create_connection(("127.0.0.1", guard.webhooks), 60)
            held.enter_context(trust.wrap_socket(plain, server_hostname="127.0.0.1"))
        time.sleep(2)


def large_workloads(size: int) -> Iterator[Json]:
    """Of about `size` bytes each: one long text, a long template, and very many labels."""
    labels = {"rootward.io/guard": "deny"}
    yield {"metadata": {"labels": labels, "annotations": {"note": "x" * size}}}
    env = [{"name": f"V{i:07}", "value": "1"} for i in range(size // 36)]
    template = {"spec": {"containers": [{"name": "main", "env": env}]}}
    yield {"metadata": {"labels": labels}, "spec": {"template": template}}
    yield {"metadata": {"labels": labels | {f"l{i:07}": "" for i in range(size // 16)}}}


def send_large_reviews(guard: Guard) -> None:
    trust = guard.trust()
    for size in REVIEWS_MIB:
        for workload in large_workloads(int(size * MIB / 2)):
            request = {
                "uid": "1",
                "operation": "UPDATE",
                "kind": {"group": "apps", "version": "v1", "kind": "Deployment"},
                "object": workload,
                "oldObject": workload,
            }
            review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
            connection = http.client.HTTPSConnection("127.0.0.1", guard.webhooks, context=trust)
            with closing(connection), suppress(OSError):  # a refusal may come before the end
                connection.request("POST", "/guard", json.dumps({**review, "request": request}))
                connection.getresponse().read()


@contextmanager
def probing(guard: Guard) -> Iterator[list[bool]]:
    results: list[bool] = []
    done = threading.Event()

    def keep_probing() -> None:
        while True:
            results.extend(guard.answers(path) for path in ("/healthz", "/readyz"))
            if done.wait(0.1):
                return

    prober = threading.Thread(target=keep_probing)
    prober.start()
    try:
        yield results
    finally:
        done.set()
        prober.join()


def measure(options: Namespace, cluster: Cluster, load: Callable[[Guard], None]) -> Figures:
    with Guard(options, cluster) as guard:
        guard.sync()
        guard.wait_until(partial(guard.total, "rootward_webhook_reachable"), "its registration")
        before = guard.rss()
        with probing(guard) as probes:
            load(guard)
            time.sleep(5)
        if guard.peak_rss() > BUDGET_MIB * MIB or not all(probes):
            raise RuntimeError(
                f"{guard.peak_rss() / MIB:.1f} MiB at the peak, and "
                f"{probes.count(False)} of {len(probes)} probes went unanswered"
            )
        return {
            "RSS before, MiB": before / MIB,
            "Peak RSS, MiB": guard.peak_rss() / MIB,
            "RSS 5 s later, MiB": guard.rss() / MIB,
            "Reviews answered": guard.total("controller_runtime_webhook_requests_total{"),
            "Reviews and connections shed": guard.total("rootward_webhook_shed_total{"),
            "Probes, all answered": len(probes),
        }


def first_workloads(namespaces: int) -> range:
    """One in each namespace."""
    return range(0, namespaces * workloads.PER_NAMESPACE, workloads.PER_NAMESPACE)


def in_namespaces(options: Namespace, cluster: Cluster, count: int) -> Figures:
    numbers = first_workloads(count)
    command: list[str | Path] = ["/usr/bin/prlimit", f"--nofile={DESCRIPTORS}"]
    command += [options.bin / "rootward", "sidecar"]
    command += [f"--namespace={workloads.namespace(i)}" for i in numbers]
    with Rootward(command, cluster.kubeconfig) as sidecar:
        cpu = sidecar.sync()
        workloads.churn(cluster, numbers)
        sidecar.settle()
        sidecar.wait_until(lambda: sidecar.complete() == count, "every verdict", timeout=60)
        if sidecar.peak_rss() > NAMESPACES_MIB * MIB:
            raise RuntimeError(f"{count} namespaces took {sidecar.peak_rss() / MIB:.1f} MiB")
        return {
            "Peak RSS, MiB": sidecar.peak_rss() / MIB,
            "Descriptors": sidecar.total("process_open_fds"),
            "Threads": sidecar.total("process_threads"),
            "CPU to sync, ms": cpu * 1000,
        }


def measure_namespaces(options: Namespace) -> None:
    with Cluster(options.bin) as cluster:
        workloads.fill(cluster, first_workloads(NAMESPACES))
        columns = {
            str(count): [in_namespaces(options, cluster, count) for _ in range(RUNS)]
            for count in (1, 4, NAMESPACES)
        }
        print_columns("Namespaces, with a Deployment in each", columns)


def run(options: Namespace) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    loads = {
        f"{UPDATES} updates at once": send_updates,
        f"{IDLE_CONNECTIONS:,} idle TLS connections": hold_connections,
        "Large reviews": send_large_reviews,
    }
    with Cluster(options.bin) as cluster:
        workloads.fill(cluster, range(UPDATES))
        cluster.in_parallel(range(UPDATES), label)
        columns = {}
        for title, load in loads.items():
            say(title)
            columns[title] = [measure(options, cluster, load) for _ in range(RUNS)]
        print_columns(f"With {UPDATES} Deployments", columns)
    measure_namespaces(options)
