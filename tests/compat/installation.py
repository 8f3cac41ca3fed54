"""A release's sample operator, installed in the namespace "shop" of a local cluster of its own."""

import base64
import contextlib
import json
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

NAMESPACE = "shop"
NAME = "sample-operator"
VERSIONS = {
    "App": "samples.rootward.io/v1",
    "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Deployment": "apps/v1",
    "Lease": "coordination.k8s.io/v1",
    "MutatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "StatefulSet": "apps/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}
CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
CLUSTER_SCOPED = (*CONFIGURATIONS, "ClusterRoleBinding", "CustomResourceDefinition", "Namespace")
# Owners first, and webhooks after all that they would be asked about.
KEPT_KINDS = ("App", "Deployment", "StatefulSet", "Service", "ServiceMonitor", "Lease", "Secret",
              "Event", *CONFIGURATIONS)
MONITOR_DEFINITION = {
    "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
    "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
             "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
             "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                 "openAPIV3Schema": {"type": "object",
                                     "x-kubernetes-preserve-unknown-fields": True}}}]}}


class Refused(Exception):
    """The server's answer to a request that failed."""


def wait_for(what, condition):
    """The first true result. A failed request or a missing field counts as "not yet"."""
    deadline, last = time.monotonic() + 90, None
    while time.monotonic() < deadline:
        try:
            if last := condition():
                return last
        except (Refused, OSError, LookupError) as error:
            last = error
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting for {what}; last saw {last!r}")


def fetch(request, tls=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=tls))
    try:
        with opener.open(request, timeout=60) as response:
            return response.read().decode()
    except urllib.error.HTTPError as error:
        raise Refused(error.read().decode()) from None


def process(*command):
    """A container that the local cluster runs as a process."""
    ports = {"metrics": 8383, "health-probe": 8384, "webhook": 9443}
    binds = [f"--{use}-bind-address=$(ROOTWARD_POD_ADDRESS):{port}" for use, port in ports.items()]
    return {"name": "operator", "image": "rootward.test/process",
            "command": [*map(str, command), *binds]}


class Installation:
    def __init__(self, build, folder, settings):
        self.build = build
        self.kubectl_path = settings["KUBECTL"]
        self.environment = {"KUBECONFIG": settings["KUBECONFIG"], "HOME": folder}
        config = json.loads(self.kubectl("config", "view", "--raw", "--output=json"))
        cluster = config["clusters"][0]["cluster"]
        self.server = cluster["server"]
        self.token = config["users"][0]["user"]["token"]
        self.tls = ssl.create_default_context(
            cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())

    def run(self, *command, text=""):
        return subprocess.run(command, input=text, env=self.environment, text=True,
                              capture_output=True, timeout=120)

    def kubectl(self, *arguments, text=""):
        result = self.run(self.kubectl_path, f"--namespace={NAMESPACE}", *arguments, text=text)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def send(self, method, kind, tail="", body=None, namespace=NAMESPACE):
        version = VERSIONS.get(kind, "v1")
        scope = "" if kind in CLUSTER_SCOPED else f"/namespaces/{namespace}"
        url = f"{self.server}/api{'s' * ('/' in version)}/{version}{scope}/{kind.lower()}s{tail}"
        if method == "POST":
            body = {"apiVersion": version, "kind": kind, **body}
        headers = {"Authorization": f"Bearer {self.token}",
                   "Content-Type": f"application/{'merge-patch+' * (method == 'PATCH')}json"}
        data = None if body is None else json.dumps(body).encode()
        return json.loads(fetch(urllib.request.Request(url, data, headers, method=method),
                                self.tls))

    def get(self, kind, name):
        return self.send("GET", kind, f"/{name}")

    def list(self, kind, namespace=NAMESPACE):
        return [{"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, **item}
                for item in self.send("GET", kind, namespace=namespace)["items"]]

    def create(self, kind, body, namespace=NAMESPACE):
        return self.send("POST", kind, body=body, namespace=namespace)

    def patch(self, kind, name, body):
        return self.send("PATCH", kind, f"/{name}", body)

    def install(self, sample):
        """All of the sample's manifests, with no replica yet."""
        self.create("Namespace", {"metadata": {"name": NAMESPACE}})
        self.create("CustomResourceDefinition", MONITOR_DEFINITION)
        manifests = "\n---\n".join(path.read_text() for path in sorted(sample.glob("deploy/*")))
        manifests = manifests.replace(".NAMESPACE", f".{NAMESPACE}").replace(
            "namespace: NAMESPACE", f"namespace: {NAMESPACE}").replace("replicas: 1", "replicas: 0")
        self.kubectl("create", "--validate=false", "--filename=-", text=manifests)
        for kind in ("App", "ServiceMonitor"):
            wait_for(f"the kind {kind}", lambda: self.send("GET", kind))

    def start(self, program, *flags):
        """Makes `program` the operator's only replica, and waits until it is ready."""
        container = process(program, *flags)
        container["readinessProbe"] = {"httpGet": {"path": "/readyz", "port": 8384}}
        self.kubectl("patch", "deployment", NAME, "--patch", json.dumps(
            {"spec": {"replicas": 1, "template": {"spec": {"containers": [container]}}}}))

        def ready():
            pods = [pod for pod in self.list("Pod") if pod["metadata"]["name"].startswith(NAME)]
            return (len(pods) == 1
                    and pods[0]["spec"]["containers"][0]["command"] == container["command"]
                    and pods[0]["status"]["containerStatuses"][0]["ready"] and pods[0]["metadata"])
        pod = wait_for("the operator to be ready", ready)
        self.pod, self.address = pod["name"], pod["annotations"]["testing.rootward.io/address"]

    def scrape(self):
        return fetch(f"http://{self.address}:8383/metrics")

    def objects(self):
        """The App, and all that the operator has written, by kind and name."""
        found = {(kind, each["metadata"]["name"]): each
                 for kind in KEPT_KINDS for each in self.list(kind)
                 if kind != "Event" or each["involvedObject"]["kind"] == "App"}
        del found["Deployment", NAME]
        return found


@contextlib.contextmanager
def installed(build, sample):
    with tempfile.TemporaryDirectory() as folder:
        cluster = subprocess.Popen([build / "bin/rootward-cluster", "--dir", folder],
                                   stdout=subprocess.DEVNULL)
        try:
            file = Path(folder, "env")
            wait_for("the cluster", lambda: file.exists() or cluster.poll() is not None)
            values = subprocess.check_output(
                ["sh", "-c", '. "$0" && echo "$KUBECTL" && echo "$KUBECONFIG"', file], text=True)
            site = Installation(build, folder,
                                dict(zip(("KUBECTL", "KUBECONFIG"), values.splitlines())))
            try:
                site.install(sample)
                yield site
            except Exception:
                log = site.run(site.kubectl_path, "logs", "-n", NAMESPACE, f"deployment/{NAME}")
                print(log.stdout, log.stderr, file=sys.stderr)
                raise
        finally:
            cluster.terminate()
            cluster.wait()
