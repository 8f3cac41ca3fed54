"""Healthy workloads for a control plane that runs no controllers, and changes to their status.

Workload i is a Deployment with a current and an old ReplicaSet, and three Pods of about 6.6 KB.
"""

import hashlib
import ipaddress
import time
from collections.abc import Sequence

from harness import Api, Cluster, Json

PER_NAMESPACE = 100
REPLICAS = 3
CREATED = "2025-01-01T00:00:00Z"
REVISION = "deployment.kubernetes.io/revision"
CONTROLLER = "kube-controller-manager"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def suffix(length: int, *parts: object) -> str:
    alphabet = "bcdfghjklmnpqrstvwxz2456789"
    return "".join(alphabet[b % len(alphabet)] for b in bytes.fromhex(digest(*parts))[:length])


def namespace(i: int) -> str:
    return f"team-{i // PER_NAMESPACE:03d}"


def app(i: int) -> str:
    return f"service-{i:05d}"


def template_hash(i: int, revision: int) -> str:
    return suffix(10, "template", i, revision)


def pod_name(i: int, k: int) -> str:
    return f"{app(i)}-{template_hash(i, 2)}-{k:05d}"


def image(i: int, revision: int) -> str:
    return f"registry.example/{namespace(i)}/{app(i)}:1.{revision}.0"


def template(i: int, revision: int, extra_labels: dict[str, str] | None = None) -> Json:
    return {
        "metadata": {
            "labels": {
                "app.kubernetes.io/name": app(i),
                "app.kubernetes.io/version": f"1.{revision}.0",
                **(extra_labels or {}),
            },
            "annotations": {"checksum/config": digest("config", i, revision)},
        },
        "spec": {
            "containers": [
                {
                    "name": "app",
                    "image": image(i, revision),
                    "ports": [{"name": "http", "containerPort": 8080}],
                    "env": [
                        {"name": "LOG_LEVEL", "value": "info"},
                        {
                            "name": "DATABASE_URL",
                            "value": f"postgres://db.{namespace(i)}.svc:5432/{app(i)}",
                        },
                        {
                            "name": "POD_NAME",
                            "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}},
                        },
                    ],
                    "resources": {
                        "requests": {"cpu": "100m", "memory": "128Mi"},
                        "limits": {"memory": "256Mi"},
                    },
                    "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}},
                    "livenessProbe": {"httpGet": {"path": "/healthz", "port": "http"}},
                    "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": True}],
                }
            ],
            "volumes": [{"name": "config", "configMap": {"name": app(i) + "-config"}}],
        },
    }


def owned_by(owner: Json) -> list[Json]:
    return [
        {
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": owner["metadata"]["name"],
            "uid": owner["metadata"]["uid"],
            "controller": True,
            "blockOwnerDeletion": True,
        }
    ]


def pod_conditions(ready: bool, when: str) -> list[Json]:
    fixed = [
        {"type": t, "status": "True", "lastTransitionTime": CREATED}
        for t in ("PodReadyToStartContainers", "Initialized", "PodScheduled")
    ]
    return fixed + [
        {"type": t, "status": str(ready), "lastTransitionTime": when}
        for t in ("Ready", "ContainersReady")
    ]


def container_statuses(i: int, k: int, ready: bool) -> list[Json]:
    return [
        {
            "name": "app",
            "ready": ready,
            "started": True,
            "restartCount": 0,
            "image": image(i, 2),
            "imageID": f"{image(i, 2).split(':')[0]}@sha256:{digest('image', i)}",
            "containerID": "containerd://" + digest("container", i, k),
            "state": {"running": {"startedAt": CREATED}},
        }
    ]


def deployment_status(i: int, ready: int, when: str, replicas: int = REPLICAS) -> Json:
    def condition(kind: str, reason: str, message: str) -> Json:
        return {
            "type": kind,
            "status": "True",
            "reason": reason,
            "message": message,
            "lastUpdateTime": when,
            "lastTransitionTime": CREATED,
        }

    return {
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": ready,
        "availableReplicas": ready,
        "unavailableReplicas": replicas - ready,
        "conditions": [
            condition(
                "Available", "MinimumReplicasAvailable", "Deployment has minimum availability."
            ),
            condition(
                "Progressing",
                "NewReplicaSetAvailable",
                f'ReplicaSet "{app(i)}-{template_hash(i, 2)}" has successfully progressed.',
            ),
        ],
    }


def create_workload(api: Api, i: int, wanted: int = REPLICAS) -> None:
    apps = f"/apis/apps/v1/namespaces/{namespace(i)}"
    selector = {"app.kubernetes.io/name": app(i)}
    deployment = api.create(
        apps + "/deployments",
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {
                "name": app(i),
                "labels": {**selector, "app.kubernetes.io/managed-by": "Helm"},
                "annotations": {
                    REVISION: "2",
                    "meta.helm.sh/release-name": app(i),
                    "meta.helm.sh/release-namespace": namespace(i),
                },
            },
            "spec": {
                "replicas": wanted,
                "selector": {"matchLabels": selector},
                "template": template(i, 2),
            },
        },
        "helm",
        {"observedGeneration": 1, **deployment_status(i, wanted, CREATED, wanted)},
        CONTROLLER,
    )
    for revision, replicas in ((1, 0), (2, wanted)):
        hashed = {"pod-template-hash": template_hash(i, revision)}
        pod = template(i, revision, hashed)
        replica_set = api.create(
            apps + "/replicasets",
            {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "metadata": {
                    "name": f"{app(i)}-{template_hash(i, revision)}",
                    "labels": pod["metadata"]["labels"],
                    "annotations": {
                        REVISION: str(revision),
                        "deployment.kubernetes.io/desired-replicas": str(wanted),
                        "deployment.kubernetes.io/max-replicas": str(wanted + 1),
                    },
                    "ownerReferences": owned_by(deployment),
                },
                "spec": {
                    "replicas": replicas,
                    "selector": {"matchLabels": {**selector, **hashed}},
                    "template": pod,
                },
            },
            CONTROLLER,
            {
                "observedGeneration": 1,
                **dict.fromkeys(
                    ("replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"),
                    replicas,
                ),
            },
            CONTROLLER,
        )
        for k in range(replicas):
            n = i * REPLICAS + k
            node = n % 200
            host_ip, pod_ip = f"10.0.0.{node + 1}", str(ipaddress.ip_address("10.128.0.1") + n)
            api.create(
                f"/api/v1/namespaces/{namespace(i)}/pods",
                {
                    "apiVersion": "v1",
                    "kind": "Pod",
                    "metadata": {
                        **pod["metadata"],
                        "name": pod_name(i, k),
                        "ownerReferences": owned_by(replica_set),
                        "generateName": replica_set["metadata"]["name"] + "-",
                    },
                    "spec": {**pod["spec"], "nodeName": f"node-{node:03d}"},
                },
                CONTROLLER,
                {
                    "phase": "Running",
                    "startTime": CREATED,
                    "hostIP": host_ip,
                    "hostIPs": [{"ip": host_ip}],
                    "podIP": pod_ip,
                    "podIPs": [{"ip": pod_ip}],
                    "conditions": pod_conditions(True, CREATED),
                    "containerStatuses": container_statuses(i, k, True),
                },
                "kubelet",
            )


def fill(cluster: Cluster, numbers: Sequence[int], wanted: int = REPLICAS) -> None:
    for name in sorted({namespace(i) for i in numbers}):
        cluster.create_namespace(name)
    cluster.in_parallel(numbers, lambda api, i: create_workload(api, i, wanted))


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def set_pod_ready(api: Api, i: int, k: int, ready: bool) -> None:
    status = {
        "conditions": pod_conditions(ready, now()),
        "containerStatuses": container_statuses(i, k, ready),
    }
    api.call(
        "PATCH",
        f"/api/v1/namespaces/{namespace(i)}/pods/{pod_name(i, k)}/status",
        {"status": status},
        "kubelet",
    )


def set_ready(api: Api, i: int, ready: bool) -> None:
    """Four watch events: one for each Pod, then the Deployment's."""
    for k in range(REPLICAS):
        set_pod_ready(api, i, k, ready)
    api.call(
        "PATCH",
        f"/apis/apps/v1/namespaces/{namespace(i)}/deployments/{app(i)}/status",
        {"status": deployment_status(i, REPLICAS if ready else 0, now())},
        CONTROLLER,
    )


def churn(cluster: Cluster, numbers: Sequence[int]) -> int:
    """Takes each workload unready and back at full speed. Returns the events made."""

    def flap(api: Api, i: int) -> None:
        set_ready(api, i, False)
        set_ready(api, i, True)

    cluster.in_parallel(numbers, flap)
    return len(numbers) * 2 * (REPLICAS + 1)
