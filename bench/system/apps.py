"""The sample operator beside a peer. Each App makes one Deployment, one Service and a status."""

import json
import re
import statistics
import time
from argparse import Namespace
from pathlib import Path

import workloads
from harness import MIB, RUNS, Api, Cluster, Figures, Json, Rootward
from harness import http_get, print_table, say, spread, wait_until

CRD = Path(__file__).parents[2] / "samples/operator/deploy/crd.yaml"
RECONCILES = "controller_runtime_reconcile_total{"
EDITS = 5  # each follows a restart of its own


def spec_with(image: str) -> Json:
    return {"processes": [{"name": "web", "image": image, "replicas": 2, "port": 8080}]}


def has_begun(operator: Rootward) -> bool:
    series = http_get(operator.port, "/metrics") or b""
    return re.search(rb"^controller_runtime_reconcile_total\S+ [^0]", series, re.M) is not None


class Trial:
    """One operator, with a namespace and an account of its own."""

    def __init__(self, cluster: Cluster, program: Path, namespace: str, size: int) -> None:
        self.cluster, self.program, self.namespace, self.size = cluster, program, namespace, size
        self.apps = f"/apis/samples.rootward.io/v1/namespaces/{namespace}/apps"
        self.deployments = f"/apis/apps/v1/namespaces/{namespace}/deployments"
        self.services = f"/api/v1/namespaces/{namespace}/services"
        cluster.create_namespace(namespace)
        self.kubeconfig = self.make_account()
        cluster.in_parallel(range(size), self.create_app)

    def make_account(self) -> Path:
        with self.cluster.api() as api:
            account = {"kind": "ServiceAccount", "name": "default", "namespace": self.namespace}
            api.call(
                "POST",
                "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
                {
                    "metadata": {"name": self.namespace},
                    "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
                    "subjects": [account],
                },
            )
            tokens = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/default/token"
            token = api.call("POST", tokens, {"spec": {}})["status"]["token"]
        config = json.loads(Path(self.cluster.kubeconfig).read_text())
        config["users"][0]["user"] = {"token": token}
        path = Path(self.cluster.folder.name, self.namespace + ".kubeconfig")
        path.write_text(json.dumps(config))
        return path

    def create_app(self, api: Api, i: int) -> None:
        api.call(
            "POST",
            self.apps,
            {
                "apiVersion": "samples.rootward.io/v1",
                "kind": "App",
                "metadata": {"name": workloads.app(i)},
                "spec": spec_with(workloads.image(i, 1)),
            },
        )

    def start(self) -> Rootward:
        return Rootward([self.program, "-n", self.namespace], self.kubeconfig)

    def requests(self) -> float:
        """All that the server has taken from service accounts. Only the operator is one."""
        with self.cluster.api() as api:
            text = api.raw("GET", "/metrics", accept="text/plain").decode()
        series = r'^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="service-accounts"'
        return sum(float(count) for count in re.findall(series + r".* (\S+)$", text, re.M))

    def work_through(self, label: str) -> Figures:
        """From its start until it rests. It is scraped only then, since scrapes cost CPU."""
        before = self.requests()
        with self.start() as operator:
            while True:
                cpu, rss = operator.settle(seconds=1, share=0.003), operator.rss()
                waiting = operator.total(("workqueue_depth{", "controller_runtime_active_workers{"))
                if waiting == 0 and operator.total(RECONCILES) >= self.size:
                    break
            if "slowed down" in operator.log():
                raise RuntimeError(f"{operator.name} reported a loop or a fight")
        return {
            f"{label}: RSS, MiB": rss / MIB,
            f"{label}: CPU, ms": cpu * 1000,
            f"{label}: requests": self.requests() - before,
        }

    def check_work(self) -> None:
        with self.cluster.api() as api:
            apps = api.call("GET", self.apps)["items"]
            done = [sum(app.get("status", {}).get("observedGeneration") == 1 for app in apps)]
            for path in (self.deployments, self.services):
                done.append(len(api.call("GET", path)["items"]))
        if done != [self.size] * 3:
            raise RuntimeError(f"{self.program.name} left {done} statuses, Deployments, Services")

    def serve_edit(self, i: int) -> float:
        """Seconds from an edit, sent once it has begun to reconcile, to the Deployment's change."""
        image = workloads.image(i, 2)
        deployment = f"{self.deployments}/{workloads.app(i)}-web"
        with self.start() as operator, self.cluster.api() as api:
            operator.wait_until(lambda: has_begun(operator), "its first reconcile", pause=0.005)
            began = time.monotonic()
            api.call("PATCH", f"{self.apps}/{workloads.app(i)}", {"spec": spec_with(image)})
            wait_until(lambda: image.encode() in api.raw("GET", deployment), "an edit", pause=0.002)
            return time.monotonic() - began

    def measure(self) -> Figures:
        figures = self.work_through("New Apps")
        figures["New Apps: requests for each"] = figures.pop("New Apps: requests") / self.size
        self.check_work()
        figures |= self.work_through("Restart")
        edited = range(self.size - 1, -1, -max(self.size // EDITS, 1))
        waits = [self.serve_edit(i) for i in edited[:EDITS]]
        figures["An edit just after a restart is served in, ms"] = statistics.median(waits) * 1000
        return figures


def report(size: int, ours: list[Figures], peers: list[Figures]) -> None:
    rows = []
    for name in ours[0]:
        rows.append([name, spread([run[name] for run in ours])])
        if peers:
            ratios = [peer[name] / run[name] for run, peer in zip(ours, peers)]
            rows[-1] += [spread([run[name] for run in peers]), spread(ratios)]
    beside = ["The peer", "Times better"] if peers else []
    print_table([f"{size:,} Apps", "rootward", *beside], rows)


def run(options: Namespace) -> None:
    for size in options.sizes or [1000, 10000]:
        ours: list[Figures] = []
        peers: list[Figures] = []
        programs = [(options.bin / "sample-operator", ours)]
        if options.peer:
            programs.append((options.peer, peers))
        for number in range(1, RUNS + 1):
            for program, runs in programs:
                say(f"run {number} of {program.name}, with {size:,} Apps")
                # Only the first program on a cluster would find it empty and its Apps new.
                with Cluster(options.bin) as cluster:
                    cluster.define(CRD)
                    runs.append(Trial(cluster, program, "apps", size).measure())
        report(size, ours, peers)
