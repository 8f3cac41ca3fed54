"""The time to each verdict on a chart that is broken in one place, beside Helm's own wait."""

import json
import subprocess
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Api, Cluster, Json, Program, print_table, say

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "tests/deploy/shop"
HELM_TIMEOUT = "150s"
LONGEST = 240  # seconds; a watch that has not ended by then is shown as such


def find_helm() -> str:
    command = ["bash", "-c", 'source "$0" && find_tool helm', str(ROOT / "scripts/lib.sh")]
    found = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    if not found:
        raise RuntimeError("helm is missing: run scripts/setup deploy")
    return found


def supply_volume(api: Api, name: str) -> None:
    spec = {
        "storageClassName": "standard",
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "disks.example.com", "volumeHandle": name},
    }
    api.call("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})


def play_load_balancer(api: Api, core: str, service: Json) -> None:
    metadata = service["metadata"]
    if metadata["labels"]["pool"] == "public":
        status = {"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}
        api.call("PATCH", f"{core}/services/front/status", {"status": status})
        return
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    subject = {key: metadata[key] for key in ("namespace", "name", "uid")}
    event = {
        "metadata": {"name": "front.1"},
        "involvedObject": {"apiVersion": "v1", "kind": "Service", **subject},
        "type": "Warning",
        "reason": "SyncLoadBalancerFailed",
        "message": "no such address pool",
        "firstTimestamp": now,
        "lastTimestamp": now,
    }
    api.call("POST", f"{core}/events", event)


def play_cache_controller(api: Api, caches: str, cache: Json) -> None:
    conditions = [{"type": "Ready", "status": "True"}]
    if cache["spec"]["engine"] != "memory":
        conditions = [
            {"type": "Ready", "status": "False"},
            {"type": "Stalled", "status": "True", "message": "no such engine"},
        ]
    api.call("PATCH", f"{caches}/sessions/status", {"status": {"conditions": conditions}})


def ending(program: Program, began: float) -> str:
    try:
        code = program.process.wait(LONGEST)
    except subprocess.TimeoutExpired:
        return f"over {LONGEST} s"
    return f"{time.monotonic() - began:.0f} s, exit {code}"


def one_case(cluster: Cluster, programs: Path, helm: str, case: Json) -> list[str]:
    """Both follow the same installation, and are timed from when its last object is there."""
    ns = case["name"]
    core, caches = f"/api/v1/namespaces/{ns}", f"/apis/shop.example.com/v1/namespaces/{ns}/caches"
    env = {"KUBECONFIG": cluster.kubeconfig, "HOME": f"{cluster.folder.name}/{ns}"}
    install = [helm, "install", "shop", str(CHART), "-n", ns, "--skip-crds", "--set", case["set"]]
    install += ["--wait", "--wait-for-jobs", "--timeout", HELM_TIMEOUT]
    cluster.create_namespace(ns)
    with cluster.api() as api, ThreadPoolExecutor(2) as pool, Program(install, env) as theirs:
        supply_volume(api, ns)
        # Helm creates custom resources last.
        theirs.wait_until(lambda: api.call("GET", caches)["items"], "the Cache", pause=0.2)
        began = time.monotonic()
        their_end = pool.submit(ending, theirs, began)
        play_load_balancer(api, core, api.call("GET", f"{core}/services/front"))
        play_cache_controller(api, caches, api.call("GET", f"{caches}/sessions"))
        manifest = Path(cluster.folder.name, f"{ns}.yaml")
        get = [helm, "get", "manifest", "shop", "-n", ns]
        manifest.write_bytes(subprocess.run(get, env=env, capture_output=True, check=True).stdout)
        watch = [programs / "rootward", "status", "--watch", "-n", ns, "-f", manifest]
        with Program([str(word) for word in watch], env) as ours:
            row = [ns.replace("-", " "), ending(ours, began), their_end.result()]
            report = [line for line in ours.log().splitlines() if not line.startswith("[")]
            say("\n".join([ns, *report, theirs.log()]))
    return row


def run(options: Namespace) -> None:
    helm = find_helm()
    version = subprocess.check_output([helm, "version", "--template={{.Version}}"], text=True)
    cases = [{"name": "healthy", "set": "images.web=healthy"}]
    cases += json.loads((CHART / "cases.json").read_text())
    with Cluster(options.bin, runs_pods=True) as cluster, ThreadPoolExecutor(len(cases)) as pool:
        cluster.define(CHART / "crds/cache.yaml")
        runs = []
        for case in cases:
            runs.append(pool.submit(one_case, cluster, options.bin, helm, case))
            time.sleep(2)  # so that one Helm's start does not slow another's
        rows = [one.result() for one in runs]
    print_table(["Case", "rootward", f"Helm {version}, with a timeout of {HELM_TIMEOUT}"], rows)
