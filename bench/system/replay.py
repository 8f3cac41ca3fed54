"""A loopback TLS server that stands in for an API server too large to run.

It serves copies of one workload as the real server encoded it, each with its own name and uids.
"""

import json
import socket
import ssl
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import workloads
from harness import Api

Write = Callable[[bytes], object]

PROTOBUF = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"
GROUPS = {"deployments": "/apis/apps/v1", "replicasets": "/apis/apps/v1", "pods": "/api/v1"}


def field(number: int, content: bytes) -> bytes:
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes(head) + bytes([size]) + content


def fields(message: bytes, number: int) -> list[bytes]:
    """The contents of a field, in a message whose fields are all length-delimited."""
    found, at = [], 0
    while at < len(message):
        key, size, shift = message[at], 0, 0
        while True:
            at += 1
            size |= (message[at] & 127) << shift
            shift += 7
            if message[at] < 128:
                break
        if key >> 3 == number:
            found.append(message[at + 1:at + 1 + size])
        at += 1 + size
    return found


class Recording:
    """Workload 0 of a real cluster, ready and unready."""

    def __init__(self, api: Api) -> None:
        def items(resource: str, accept: str = "application/json") -> bytes:
            return api.raw(
                "GET",
                f"{GROUPS[resource]}/namespaces/{workloads.namespace(0)}/{resource}",
                accept=accept,
            )

        self.discovery = {path: api.raw("GET", path) for path in set(GROUPS.values())}
        self.uids = [
            item["metadata"]["uid"].encode()
            for name in GROUPS
            for item in json.loads(items(name))["items"]
        ]
        self.objects = {}
        for ready in (False, True):
            workloads.set_ready(api, 0, ready)
            for name in GROUPS:
                self.objects[name, ready] = fields(
                    fields(items(name, accept=PROTOBUF)[len(MAGIC):], 2)[0], 2
                )

    def copy(self, resource: str, i: int, ready: bool = True) -> Iterator[bytes]:
        # Each replacement is as long as what it replaces, so the encoding stays valid.
        swaps = [
            (name(0).encode(), name(i).encode()) for name in (workloads.app, workloads.namespace)
        ]
        swaps += [(uid, b"%08x" % (i * 2654435761 % 2**32) + uid[8:]) for uid in self.uids]
        for item in self.objects.get((resource, ready), []):
            for old, new in swaps:
                item = item.replace(old, new)
            yield item


class Handler(BaseHTTPRequestHandler):
    server: "Replay"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object, **__: object) -> None:
        pass

    def answer(self, content_type: str, body: bytes | None = None) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        if body is None:
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body or b"")

    def do_GET(self) -> None:
        url, server = urlsplit(self.path), self.server
        query, resource = dict(parse_qsl(url.query)), url.path.rsplit("/", 1)[1]
        if url.path in server.recording.discovery:
            self.answer("application/json", server.recording.discovery[url.path])
        elif "watch" in query:
            self.answer(PROTOBUF + ";stream=watch")
            server.watches[resource] = self.wfile.write
            server.stopping.wait()
            self.close_connection = True
        elif resource in GROUPS:
            first = int(query.get("continue", 0))
            last = min(
                server.size,
                first + int(query["limit"]) // len(server.recording.objects[resource, True]),
            )
            metadata = field(2, b"1") + field(3, b"%d" % last if last < server.size else b"")
            items = b"".join(
                field(2, item)
                for i in range(first, last)
                for item in server.recording.copy(resource, i)
            )
            self.answer(
                PROTOBUF, MAGIC + field(1, field(2, b"List")) + field(2, field(1, metadata) + items)
            )
        else:
            self.answer("application/json", b'{"metadata": {"resourceVersion": "1"}, "items": []}')


class Replay(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def __init__(self, recording: Recording, size: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.recording, self.size, self.stopping = recording, size, threading.Event()
        self.watches: dict[str, Write] = {}
        self.folder = tempfile.TemporaryDirectory(prefix="rootward-bench-")
        certificate, key, self.kubeconfig = (
            Path(self.folder.name, name) for name in ("crt", "key", "kubeconfig")
        )
        subprocess.run(
            [
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-nodes",
                "-subj",
                "/CN=replay",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                "-out",
                certificate,
                "-keyout",
                key,
            ],
            check=True,
            capture_output=True,
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.kubeconfig.write_text(
            json.dumps(
                {
                    "clusters": [
                        {
                            "name": "replay",
                            "cluster": {
                                "server": f"https://127.0.0.1:{self.server_port}",
                                "certificate-authority": str(certificate),
                            },
                        }
                    ],
                    "users": [{"name": "replay", "user": {"token": "none"}}],
                    "contexts": [
                        {"name": "replay", "context": {"cluster": "replay", "user": "replay"}}
                    ],
                    "current-context": "replay",
                }
            )
        )
        threading.Thread(target=self.serve_forever).start()

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self.shutdown()
        self.server_close()
        self.folder.cleanup()

    def events(self, i: int, ready: bool) -> Iterator[tuple[Write, bytes]]:
        """What workloads.set_ready causes, each as a watch and the bytes to write to it."""
        for resource in ("pods", "deployments"):
            for item in self.recording.copy(resource, i, ready):
                event = field(1, b"MODIFIED") + field(2, field(1, MAGIC + field(2, item)))
                yield (
                    self.watches[resource],
                    b"%x\r\n%s%s\r\n" % (len(event) + 4, len(event).to_bytes(4, "big"), event),
                )
