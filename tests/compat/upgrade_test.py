"""Restores what a release left in a cluster, and starts its sample on it, built with today's code.

Usage: upgrade_test.py BUILD_FOLDER VERSION
"""

import json
import re
import sys
import unittest
from pathlib import Path

from installation import (CONFIGURATIONS, KEPT_KINDS, NAME, NAMESPACE, Refused, installed,
                          wait_for)
from surface import ROOT, all_names, is_served, webhook_paths

BUILD, VERSION = Path(sys.argv[1]).resolve(), sys.argv[2]
RELEASE = Path(__file__).resolve().parent / VERSION
SCRAPE = BUILD / f"tests/compat/scrape-{VERSION}.txt"  # for tests/manual, to spare it a cluster
CLAIM = {"metadata": {"name": "data"},
         "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "",
                  "resources": {"requests": {"storage": "1024Mi"}}}}
EVERY_FIELD = {"guard": False, "healthCheckTimeout": "90s", "rolloutTimeout": "0", "processes": [
    {"name": "web", "image": "rootward.test/healthy", "port": 80, "replicas": 0, "args": []},
    {"name": "db", "image": "rootward.test/healthy", "type": "StatefulSet", "port": 5432,
     "command": ["db"], "args": ["-v", ""], "volumeClaimTemplates": [CLAIM],
     "env": [{"name": "A", "value": "1"}, {"name": "B", "value": ""}, {"name": "C"}],
     "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]}


def event_mark(uid):
    """What stands for a workload's uid in its Events' names: the low half of its FNV-1a."""
    value = 0xcbf29ce484222325
    for byte in uid.encode():
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return f".{value % 2**32:08x}."


def appliers(stored):
    return {(entry["manager"], entry.get("subresource"))
            for entry in stored["metadata"]["managedFields"] if entry["operation"] == "Apply"}


def owners(stored):
    """Without blockOwnerDeletion, which an upgrade may add."""
    return [{field: value for field, value in owner.items() if field != "blockOwnerDeletion"}
            for owner in stored["metadata"].get("ownerReferences", [])]


def own_labels(stored):
    """Without the stamp, whose value changes when blockOwnerDeletion is added."""
    return {name: value for name, value in stored["metadata"].get("labels", {}).items()
            if not name.startswith("rootward.io/applied-")}


def is_event(stored, reason, workload):
    return (stored["kind"] == "Event" and stored["reason"] == reason
            and stored["metadata"]["annotations"]["rootward.io/workload"] == workload)


class Upgrade(unittest.TestCase):
    maxDiff = None

    def restore(self):
        """Leaves out one Event that is due, to show that the new build would write them."""
        site = self.site
        uids = {(RELEASE / "cluster/operator-uid").read_text().strip():
                site.get("Deployment", NAME)["metadata"]["uid"]}
        for kind in KEPT_KINDS:
            for line in (RELEASE / f"cluster/{kind}.jsonl").read_text().splitlines():
                marks = {event_mark(old): event_mark(new) for old, new in uids.items()}
                if kind == "Event":
                    name = json.loads(line)["metadata"]["name"]
                    self.assertTrue(any(mark in name for mark in marks), name)
                for old, new in {**uids, **marks}.items():
                    line = line.replace(old, new)
                saved = json.loads(line)
                if is_event(saved, "RolloutComplete", "StatefulSet/store-worker"):
                    self.withheld = saved
                else:
                    uid = saved["metadata"]["uid"]
                    uids[uid] = self.put_back(saved)

    def put_back(self, saved):
        kind, metadata = saved["kind"], saved["metadata"]
        del metadata["uid"], metadata["resourceVersion"]
        # Two clusters on one machine cannot both listen on the captured address.
        if kind == "Service" and saved["spec"]["clusterIP"] != "None":
            del saved["spec"]["clusterIP"], saved["spec"]["clusterIPs"]
        self.site.create(kind, saved)
        if kind == "App":
            self.site.patch(kind, f"{metadata['name']}/status", {"status": saved["status"]})
        # Creating an object makes its creator the manager of every field.
        stored = self.site.patch(kind, metadata["name"],
                                 {"metadata": {"managedFields": metadata["managedFields"]}})
        self.assertEqual(appliers(stored), appliers(saved))
        return stored["metadata"]["uid"]

    def expect_lease_taken(self):
        def taken():
            spec = self.site.get("Lease", NAME)["spec"]
            return spec if spec["holderIdentity"].startswith(self.site.pod) else None
        self.assertEqual(wait_for("the Lease", taken)["leaseTransitions"],
                         self.before["Lease", NAME]["spec"]["leaseTransitions"] + 1)

    def expect_old_labels_removed(self):
        for kind in ("Service", "ServiceMonitor"):
            self.assertIn("captured", self.before[kind, f"{NAME}-metrics"]["metadata"]["labels"])
            wait_for(f"the {kind} to lose a label", lambda: "captured" not in
                     self.site.get(kind, f"{NAME}-metrics")["metadata"]["labels"])

    def expect_events_once(self):
        name = self.withheld["metadata"]["name"]
        written = wait_for(f"the Event {name}", lambda: self.site.get("Event", name))
        for field in ("reason", "type", "involvedObject"):
            self.assertEqual(written[field], self.withheld[field])
        self.assertLessEqual(self.withheld["metadata"]["annotations"].items(),
                             written["metadata"]["annotations"].items())

    def expect_same_objects(self):
        after = self.site.objects()
        del after["Event", self.withheld["metadata"]["name"]]
        # The Pods are new, and so are their Events.
        added = [key for key in after.keys() - self.before.keys()
                 if after[key].get("reason") != "RolloutPodEvent"]
        self.assertEqual(added, [])
        for key, old in self.before.items():
            new = after[key]
            self.assertEqual(appliers(new), appliers(old), key)
            self.assertEqual(new["metadata"]["uid"], old["metadata"]["uid"], key)
            self.assertEqual(owners(new), owners(old), key)
            for field in ("labels", "annotations"):
                self.assertLessEqual(old["metadata"].get(field, {}).keys() - {"captured"},
                                     new["metadata"].get(field, {}).keys(), key)
            if key[0] == "Service":
                for field in ("clusterIP", "selector", "ports"):
                    self.assertEqual(new["spec"].get(field), old["spec"].get(field), key)
            elif key[0] in ("Deployment", "StatefulSet", "Secret", "Event"):
                for field in ("spec", "data", "count"):
                    self.assertEqual(new.get(field), old.get(field), key)

    def app_pods(self):
        return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in self.site.list("Pod")
                if pod["metadata"]["name"].startswith("store-")
                and "deletionTimestamp" not in pod["metadata"]}

    def expect_webhooks_served(self):
        authority = self.before["Secret", f"{NAME}-webhook"]["data"]["ca.crt"]
        for kind in CONFIGURATIONS:
            for path in webhook_paths(self.before[kind, f"{NAME}-webhook.{NAMESPACE}"]):
                self.assertTrue(is_served(self.site, path, authority), path)
        self.assertFalse(is_served(self.site, "/no-such-webhook", authority))

        def denied():
            processes = [{"name": "a-headless", "image": "any"}]
            try:
                self.site.patch("App", "store?dryRun=All", {"spec": {"processes": processes}})
            except Refused as refusal:
                return "needs another name" in str(refusal)
        wait_for("the API server to reach the validator", denied)

    def expect_configurations_kept(self):
        """The rotation that all_names() began must reach them."""
        for kind in CONFIGURATIONS:
            name = f"{NAME}-webhook.{NAMESPACE}"
            old = self.before[kind, name]["webhooks"][0]["clientConfig"]["caBundle"]
            wait_for(f"a new CA in the {kind}", lambda: old !=
                     self.site.get(kind, name)["webhooks"][0]["clientConfig"]["caBundle"])
            new = self.site.get(kind, name)
            self.assertEqual(new["metadata"]["uid"], self.before[kind, name]["metadata"]["uid"])
            self.assertEqual(appliers(new), appliers(self.before[kind, name]))

    def expect_todays_sample_to_change_nothing(self):
        """Under its own CRD and roles."""
        site = self.site
        wait_for("an App with every field", lambda: site.create(
            "App", {"metadata": {"name": "full"}, "spec": EVERY_FIELD}))
        wait_for("it to be Ready", lambda:
                 site.get("App", "full")["status"]["conditions"][0]["status"] == "True")

        def state():
            found = {("Pod", pod["metadata"]["name"]): pod["metadata"]["uid"]
                     for pod in site.list("Pod") if not pod["metadata"]["name"].startswith(NAME)}
            for key, each in site.objects().items():
                if key[0] != "Event" and key[1].startswith(("store", "full")):
                    applied = [entry["fieldsV1"] for entry in each["metadata"]["managedFields"]
                               if entry["manager"] == NAME]
                    found[key] = (each["metadata"]["uid"], each["metadata"].get("generation"),
                                  own_labels(each), each["spec"], applied)
            return found, site.get("App", "full")["status"]["processes"]

        before, status = state(), site.get("App", "store")["status"]
        for file in ("crd.yaml", "rbac.yaml", "webhook-rbac.yaml"):
            text = (ROOT / "samples/operator/deploy" / file).read_text()
            site.kubectl("apply", "--filename=-", text=text.replace("NAMESPACE", NAMESPACE))
        self.assertEqual(site.get("App", "store")["status"].keys(), status.keys())
        site.start(BUILD / "bin/sample-operator", "--leader-elect")
        wait_for("both Apps to be reconciled", lambda: re.search(
            r'reconcile_total\{.*result="success".*\} ([2-9]|\d\d)', site.scrape()) and re.search(
            r"(?m)^controller_runtime_active_workers\{.*\} 0$", site.scrape()))
        self.assertEqual(state(), before)

    def expect_owned_objects_edited_and_pruned(self):
        site, timeout = self.site, "rootward.io/rollout-timeout"
        self.assertIn(timeout, site.get("Deployment", "store-web")["metadata"]["annotations"])
        web = self.before["App", "store"]["spec"]["processes"][0]
        edit = {"spec": {"rolloutTimeout": None, "processes": [web]}}
        wait_for("the edit to be admitted", lambda: site.patch("App", "store", edit))
        wait_for("an annotation to go", lambda: timeout not in
                 site.get("Deployment", "store-web")["metadata"]["annotations"])
        wait_for("the rest to be pruned", lambda: {
            key for key in site.objects() if key[0] != "Event" and key[1].startswith("store-")
        } == {("Deployment", "store-web"), ("Service", "store-web")})

    def test_the_current_build_takes_everything_over_and_keeps_every_name(self):
        SCRAPE.unlink(missing_ok=True)
        with installed(BUILD, RELEASE / "sample") as self.site:
            self.restore()
            for kind, name in (("Deployment", "store-web"), ("StatefulSet", "store-worker")):
                wait_for(name, lambda: self.site.get(kind, name)["status"]["availableReplicas"])
            wait_for("the App's three Pods", lambda: len(self.app_pods()) == 3)
            self.before, pods = self.site.objects(), self.app_pods()
            self.site.start(BUILD / f"tests/bin/sample-operator-{VERSION}", "--leader-elect")

            self.expect_lease_taken()
            self.expect_old_labels_removed()
            self.expect_events_once()
            self.expect_webhooks_served()
            wait_for("a reconcile", lambda: re.search(
                r'reconcile_total\{.*result="success".*\} [1-9]', self.site.scrape()))
            self.expect_same_objects()

            names = all_names(self.site)
            SCRAPE.write_text(self.site.scrape())
            self.assertEqual(set((RELEASE / "names").read_text().splitlines()) - names, set())
            self.expect_configurations_kept()
            self.assertEqual(self.app_pods(), pods)
            self.expect_todays_sample_to_change_nothing()
            self.expect_owned_objects_edited_and_pruned()


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
