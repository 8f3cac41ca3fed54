"""What it costs `rootward status --watch -f` to follow many objects of 20 kinds to their end."""

import json
import os
import re
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness import MIB, Api, Cluster, Figures, Json, Program, print_columns, say

IDLE = 10  # seconds
FINISHING = 45  # seconds, at every size, since a watch also pays for the time that it lasts

CUSTOM = [f"Widget{letter}" for letter in "ABCDEFGHIJ"]
SELECTOR = {"matchLabels": {"app": "a"}}
POD = {"containers": [{"name": "main", "image": "registry.example.com/a:1"}]}
WORKLOAD = {"selector": SELECTOR, "template": {"metadata": {"labels": {"app": "a"}}, "spec": POD}}
COUNTS = ("observedGeneration", "replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
ROLLED_OUT = dict.fromkeys(COUNTS, 1)
ADDRESS = {"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}
THEN = "2020-01-01T00:00:00Z"


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    spec: Json = field(default_factory=dict)
    # The status that finishes it. A kind without one is absent at first.
    finished: Json = field(default_factory=dict)

    def collection(self, ns: str) -> str:
        prefix = "/api" if self.api_version == "v1" else "/apis"
        plural = self.name.lower() + ("es" if self.name.endswith("s") else "s")
        return f"{prefix}/{self.api_version}/namespaces/{ns}/{plural}"

    def manifest(self, number: int) -> Json:
        head = {"apiVersion": self.api_version, "kind": self.name}
        spec = {"spec": self.spec} if self.spec else {}
        return {**head, "metadata": {"name": f"object-{number}"}, **spec}


def true(*conditions: str) -> Json:
    return {"conditions": [{"type": name, "status": "True"} for name in conditions]}


REPLICA_SET = Kind("apps/v1", "ReplicaSet")
KINDS = [
    Kind("apps/v1", "Deployment", WORKLOAD, ROLLED_OUT),
    Kind(
        "apps/v1",
        "StatefulSet",
        WORKLOAD,
        {**ROLLED_OUT, "currentReplicas": 1, "currentRevision": "a", "updateRevision": "a"},
    ),
    Kind(
        "batch/v1",
        "Job",
        {"template": {"spec": {**POD, "restartPolicy": "Never"}}},
        {**true("SuccessCriteriaMet", "Complete"), "startTime": THEN, "completionTime": THEN},
    ),
    Kind(
        "v1",
        "PersistentVolumeClaim",
        {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        {"phase": "Bound"},
    ),
    Kind(
        "v1",
        "Service",
        {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False, "ports": [{"port": 80}]},
        ADDRESS,
    ),
    Kind(
        "networking.k8s.io/v1",
        "Ingress",
        {"defaultBackend": {"service": {"name": "a", "port": {"number": 80}}}},
        ADDRESS,
    ),
    Kind(
        "policy/v1",
        "PodDisruptionBudget",
        {"selector": SELECTOR, "minAvailable": 1},
        dict.fromkeys(("observedGeneration", "expectedPods", "currentHealthy"), 1),
    ),
    *(Kind("v1", name) for name in ("ConfigMap", "Secret", "ServiceAccount")),
    *(Kind("bench.example.com/v1", name, {"size": 1}, true("Ready")) for name in CUSTOM),
]


def replica_set_of(deployment: Json) -> Json:
    name, uid = deployment["metadata"]["name"], deployment["metadata"]["uid"]
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": uid}
    metadata = {"name": name, "ownerReferences": [{**owner, "controller": True}]}
    return {"metadata": metadata, "spec": WORKLOAD}


def definition(name: str) -> Json:
    plural = name.lower() + "s"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [{"name": "Ready", "type": "string", "jsonPath": ".status.x"}],
        "schema": {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        },
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.bench.example.com"},
        "spec": {
            "group": "bench.example.com",
            "names": {"kind": name, "plural": plural},
            "scope": "Namespaced",
            "versions": [version],
        },
    }


def watches_so_far(cluster: Cluster) -> int:
    """Those that are open and those that have ended. The server's own are not in a namespace."""
    with cluster.api() as api:
        text = api.raw("GET", "/metrics", accept="text/plain").decode()
    series = r'apiserver_(?:longrunning_requests|request_total)\{.*scope="namespace".*verb="WATCH"'
    return sum(int(count) for count in re.findall(rf"(?m)^{series}.* (\d+)$", text))


def peak_until_exit(program: Program) -> int:
    """Leaves it unreaped, so that its CPU time can still be read."""
    peak, deadline = 0, time.monotonic() + 120
    while not os.waitid(os.P_PID, program.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if time.monotonic() > deadline:
            raise RuntimeError(f"the watch did not end:\n{program.log()[-2000:]}")
        with suppress(IndexError):  # it has just ended
            peak = program.peak_rss()
        time.sleep(0.002)
    return peak


def one_run(cluster: Cluster, programs: Path, size: int) -> Figures:
    ns = f"objects-{size}"
    kinds = [KINDS[number % len(KINDS)] for number in range(size)]
    release = Path(cluster.folder.name, f"{ns}.json")
    release.write_text("\n".join(json.dumps(kind.manifest(i)) for i, kind in enumerate(kinds)))

    def create(api: Api, i: int) -> None:
        made = api.call("POST", kinds[i].collection(ns), kinds[i].manifest(i))
        if kinds[i].name == "Deployment":
            api.call("POST", REPLICA_SET.collection(ns), replica_set_of(made))

    def finish(api: Api, i: int) -> None:
        time.sleep(max(0, began + FINISHING * i / size - time.monotonic()))
        if status := kinds[i].finished:
            api.call("PATCH", f"{kinds[i].collection(ns)}/object-{i}/status", {"status": status})
        else:
            create(api, i)

    say(f"creating a release of {size} objects")
    cluster.create_namespace(ns)
    cluster.in_parallel([i for i in range(size) if kinds[i].finished], create)
    before = watches_so_far(cluster)
    command = [str(programs / "rootward"), "status", "--watch", "-n", ns, "-f", str(release)]
    with Program(command, {"KUBECONFIG": cluster.kubeconfig}) as watch:
        watch.wait_until(watch.log, "its first line")
        time.sleep(IDLE / 2)
        at_rest = watch.cpu()
        time.sleep(IDLE)
        idle, began = watch.cpu() - at_rest, time.monotonic()
        cluster.in_parallel(range(size), finish)
        seconds = time.monotonic() - began
        peak, cpu = peak_until_exit(watch), watch.cpu()
        if watch.process.wait() != 0 or f"{size} objects: {size} complete" not in watch.log():
            raise RuntimeError(f"the release did not pass:\n{watch.log()[-2000:]}")
    return {
        "Watches opened": watches_so_far(cluster) - before,
        "Peak RSS, MiB": peak / MIB,
        "CPU in all, ms": cpu * 1e3,
        "CPU while nothing changes, ms a second": idle / IDLE * 1e3,
        "Time over which they finished, s": seconds,
    }


def run(options: Namespace) -> None:
    with Cluster(options.bin) as cluster:
        definitions = Path(cluster.folder.name, "definitions.json")
        definitions.write_text("\n".join(json.dumps(definition(name)) for name in CUSTOM))
        cluster.define(definitions)
        sizes = options.sizes or [500, 5000]
        columns = {f"{size:,}": [one_run(cluster, options.bin, size)] for size in sizes}
    print_columns("Objects", columns)
