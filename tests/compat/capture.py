"""Runs the current sample, and writes its release's folder, all but chart/.

Usage: capture.py BUILD_FOLDER VERSION
"""

import json
import re
import shutil
import sys
from pathlib import Path

from installation import NAME, NAMESPACE, installed, wait_for
from surface import all_names

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parents[1] / "samples/operator"
# An example that uses our own tests' headers is no promise to users.
FOR_CONTRIBUTORS = re.compile(r'(?s)#include "tests/.*?#pragma GCC diagnostic pop\n')
# The upgrade drops the labels and the timeout, which only their field manager can remove.
FLAGS = ("--service-label=captured=true", "--service-monitor-label=captured=true", "--leader-elect",
         "--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s",
         "--leader-elect-retry-period=500ms")
APP = {"metadata": {"name": "store"},
       "spec": {"guard": True, "rolloutTimeout": "1h", "processes": [
           {"name": "web", "image": "rootward.test/healthy", "port": 8080},
           {"name": "worker", "image": "rootward.test/healthy", "type": "StatefulSet"},
           {"name": "broken", "image": "rootward.test/Invalid"}]}}


def make_certificates(site):
    """After one rotation, so that the Secret holds a previous CA too."""
    site.start(site.build / "bin/lasting-certificates")
    secret = f"{NAME}-webhook"
    wait_for("a CA", lambda: site.get("Secret", secret)["data"]["ca.crt"])
    site.patch("Secret", secret, {"metadata": {"annotations": {"rootward.io/rotate": "once"}}})
    wait_for("a second CA", lambda: site.get("Secret", secret)["data"]["previous-ca.crt"])


def settled(site):
    objects = site.objects()
    reasons = [each["reason"] for each in objects.values() if each["kind"] == "Event"]
    phases = [each["phase"] for each in objects["App", "store"]["status"]["processes"]]
    done = (reasons.count("RolloutComplete") == 2 and "RolloutFailed" in reasons
            and phases == ["complete", "complete", "failed"]
            and ("ServiceMonitor", f"{NAME}-metrics") in objects)
    return objects if done else None


def main(build, version):
    folder = HERE / version
    if (folder / "cluster").exists():
        sys.exit(f"{folder}/cluster exists. Set a new version, or delete it if it is not released")
    with installed(build, SAMPLE) as site:
        make_certificates(site)
        site.start(build / "bin/sample-operator", *FLAGS)
        wait_for("the Lease", lambda: site.get("Lease", NAME))
        # The replica before it had no mutator, and kept this empty for as long as it ran.
        wait_for("the mutator", lambda: site.get("MutatingWebhookConfiguration",
                                                 f"{NAME}-webhook.{NAMESPACE}")["webhooks"])
        wait_for("the App to be admitted", lambda: site.create("App", APP))
        objects = wait_for("the rollouts to end", lambda: settled(site))
        operator = site.get("Deployment", NAME)["metadata"]["uid"]
        names = {name for name in all_names(site) if not name.startswith("metric sample_")}

    for part in ("src", "deploy"):
        shutil.copytree(SAMPLE / part, folder / "sample" / part, dirs_exist_ok=True)
    (folder / "manual").mkdir(exist_ok=True)
    (folder / "manual/examples.cpp").write_text(
        FOR_CONTRIBUTORS.sub("", (build / "tests/manual/snippets.cpp").read_text()))
    (folder / "names").write_text("".join(f"{name}\n" for name in sorted(names)))
    (folder / "cluster").mkdir()
    (folder / "cluster/operator-uid").write_text(f"{operator}\n")
    for kind in {kind for kind, _ in objects}:
        lines = [json.dumps(each) + "\n" for each in objects.values() if each["kind"] == kind]
        (folder / f"cluster/{kind}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
