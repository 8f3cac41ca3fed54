"""The names that the current build shows to users and to other releases, one to a line."""

import base64
import http.client
import json
import re
import socket
import ssl
import subprocess
from pathlib import Path

from installation import CONFIGURATIONS, NAME, NAMESPACE, Refused, process, wait_for

ROOT = Path(__file__).resolve().parents[2]
AWKWARD_NAMES = ("op.v1", "1st", "My_Operator", "a" * 55, "a" * 56, "long-" * 14 + "name")


def help_of(build, command):
    program, *words = command.split()
    return subprocess.check_output([build / "bin" / program, *words, "--help"], text=True, env={})


def flags_of(build, command):
    pairs = re.findall(r"(?m)^  (?:(-\w), |    )(--[\w-]+)", help_of(build, command))
    return {flag for pair in pairs for flag in pair if flag}


def flags_by_command(build):
    """Keyed as typed, such as "rootward status"."""
    listed = help_of(build, "rootward").partition("Commands:\n")[2].partition("\n\n")[0]
    commands = ["rootward-cluster", *(f"rootward {row.split()[0]}" for row in listed.splitlines())]
    return {command: flags_of(build, command) for command in commands}


def families(scrape):
    """Each metric family's type and labels."""
    found = {}
    for line in scrape.splitlines():
        if line.startswith("# TYPE "):
            name, kind = line.split()[2:]
            labels = found.setdefault(name, (kind, set()))[1]
        elif not line.startswith("#"):
            labels |= set(re.findall(r'(\w+)="(?:[^"\\]|\\.)*"', line)) - {"le"}
    return found


def key_paths(value, path=""):
    if isinstance(value, dict):
        for key, child in value.items():
            yield f"{path}.{key}"
            yield from key_paths(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from key_paths(child, f"{path}[]")


def command_names(site):
    for command, flags in flags_by_command(site.build).items():
        yield f"command {command}"
        yield from (f"flag {command} {flag}" for flag in flags)
    for command, target in (("status", "app/store"), ("owners", "deployment/store-web")):
        result = site.run(site.build / "bin/rootward", command, target, "-n", NAMESPACE, "-ojson")
        assert result.stdout, result.stderr
        yield f"exit {command} {target} {result.returncode}"
        yield from (f"json {command} {path}" for path in key_paths(json.loads(result.stdout)))


def value_paths(schema, path=""):
    for key, child in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from value_paths(child, f"{path}.{key}")


def setting_names():
    """The chart's schema refuses any value that it does not name."""
    schema = json.loads((ROOT / "deploy/chart/values.schema.json").read_text())
    yield from (f"value {path}" for path in value_paths(schema))
    options = re.findall(r"(?m)^option\((\w+)", (ROOT / "CMakeLists.txt").read_text())
    yield from (f"option {name}" for name in options)


def is_served(site, path, authority):
    """Whether a review gets its answer there, under a certificate that `authority` signed."""
    tls = ssl.create_default_context(cadata=base64.b64decode(authority).decode())
    connection = http.client.HTTPConnection(site.address, 9443)
    connection.sock = tls.wrap_socket(socket.create_connection((site.address, 9443), 60),
                                      server_hostname=f"{NAME}-webhook.{NAMESPACE}.svc")
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
              "request": {"uid": "asked", "operation": "UPDATE", "object": {}, "oldObject": {},
                          "kind": {"group": "apps", "version": "v1", "kind": "Deployment"}}}
    connection.request("POST", path, json.dumps(review), {"Content-Type": "application/json"})
    response = connection.getresponse()
    served = response.status == 200 and json.load(response)["response"]["uid"] == "asked"
    connection.close()
    return served


def webhook_paths(configuration):
    return {hook["clientConfig"]["service"]["path"] for hook in configuration["webhooks"]}


def webhook_names(site):
    authority = site.get("Secret", f"{NAME}-webhook")["data"]["ca.crt"]
    for kind in CONFIGURATIONS:
        for stem in webhook_paths(site.get(kind, f"{NAME}-webhook.{NAMESPACE}")):
            yield from (f"path {path}" for path in (stem, f"{stem}/fail-open")
                        if is_served(site, path, authority))

    def denial():
        try:
            site.patch("Deployment", "store-web/scale?dryRun=All", {"spec": {"replicas": 0}})
        except Refused as refusal:
            return re.search(r"denied the request: [^:]*: ", str(refusal))
    yield f'denial "{wait_for("the guard to deny", denial)[0]}"'

    # Only in the middle of a rotation does the Secret hold every key.
    site.patch("Secret", f"{NAME}-webhook",
               {"metadata": {"annotations": {"rootward.io/rotate": "again"}}})

    def rotating():
        data = site.get("Secret", f"{NAME}-webhook")["data"]
        return data if "next-ca.crt" in data else None
    yield from (f"secret-key {key}" for key in wait_for("a rotation", rotating))


def derived_names(site):
    """Of what a sidecar keeps under a name that is, or is nearly, too long or invalid."""
    site.create("Namespace", {"metadata": {"name": "names"}})
    site.create("ClusterRoleBinding", {
        "metadata": {"name": "names"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole",
                    "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "names"}]})
    for number, name in enumerate(AWKWARD_NAMES):
        container = process(site.build / "bin/rootward", "sidecar", "--guard", f"--name={name}")
        pod = {"metadata": {"name": f"p{number}"}, "spec": {"containers": [container]}}
        wait_for("a Pod to be accepted", lambda: site.create("Pod", pod, "names"))

    def kept():
        lines = [f"name {AWKWARD_NAMES[int(writer[1:])]} {kind} {meta['name']} "
                 f"rootward.io/name={meta['labels']['rootward.io/name']}"
                 for kind in ("Service", "Secret", "ValidatingWebhookConfiguration")
                 for meta in (each["metadata"] for each in site.list(kind, "names"))
                 if (writer := meta["annotations"]["rootward.io/written-by"]).startswith("p")]
        return lines if len(lines) == 4 * len(AWKWARD_NAMES) else None
    return wait_for("the sidecars' objects", kept)


def all_names(site):
    """Needs the captured App, with its failed process. It starts a rotation of the CA."""
    names = {*command_names(site), *webhook_names(site), *derived_names(site), *setting_names()}
    for name, (kind, labels) in families(site.scrape()).items():
        names.add(" ".join(["metric", name, kind, *sorted(labels)]))
    return names
