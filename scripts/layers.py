"""Refuses an #include that goes against the layers.

Usage, from the repository's root: layers.py FILE...
"""

import re
import sys
from pathlib import Path

# What each folder may use besides itself and base. tests and bench may use anything.
USES: dict[str, set[str]] = {
    "base": set(),
    "http": set(),
    "kube": {"http"},
    "k8s": {"kube"},
    "ownerref": {"kube"},
    "managed": {"kube", "ownerref"},
    "certificates": {"http", "kube", "ownerref", "managed"},
    "rollout": {"kube", "ownerref"},
    "admission": {"http", "kube", "ownerref", "managed", "certificates", "rollout"},
    "metrics": {"http", "kube", "ownerref", "managed", "certificates", "rollout"},
    "sdk": {"http", "kube", "ownerref", "managed", "certificates", "rollout", "admission",
            "metrics", "k8s"},
}
INTERNAL = {"http", "managed", "certificates"}  # their headers are not installed
USES["cli"] = USES["samples"] = USES["sdk"] - INTERNAL | {"sdk"}
FREE = {"tests", "bench"}
PRIVATE = ("boost/", "fmt/", "openssl/", "rapidjson/", "yaml-cpp/", "protozero/", "prometheus/",
           "zlib.h", "nghttp2/", "gtest/", "gmock/")
# The first two are not installed, and certificates/options.hpp is.
EXPOSED = {("bad_input.hpp", "fmt/core.h"), ("wording.hpp", "fmt/core.h"),
           ("server.hpp", "rootward/certificates/options.hpp")}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def layer_of(header: str) -> str | None:
    """The folder that a header belongs to, or None for a neighbour's or a foreign one."""
    parts = header.split("/")
    if parts[0] == "rootward":
        return parts[1] if len(parts) > 2 else "sdk"
    return parts[0] if len(parts) > 1 and parts[0] in USES.keys() | FREE else None


def objection(path: Path, header: str) -> str | None:
    folder, layer = path.parts[0], layer_of(header)
    if "include" in path.parts:
        private = header.startswith(PRIVATE) or (layer in INTERNAL and folder not in INTERNAL)
        if private and (path.name, header) not in EXPOSED:
            return "a public header may not expose a private dependency"
    if folder in FREE:
        return None
    if folder not in USES:
        return f"{folder} is in no layer: add it to scripts/layers.py"
    if ".." in header.split("/"):
        return "name a header by its path under include/, not through .."
    if layer is None or layer == folder or (layer == "testing" and "tests" in path.parts):
        return None
    if layer != "base" and layer not in USES[folder]:
        return f"{folder} may not use {layer}"
    if not header.startswith("rootward/"):
        return f"that header is private to {layer}"
    internal = "/detail/" in header or (layer == "base" and folder == "samples")
    if internal and folder in ("cli", "samples"):
        return f"{folder} may use only what authors may"
    return None


def main(files: list[str]) -> int:
    clean = True
    for path in map(Path, files):
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if (match := INCLUDE.match(line)) and (why := objection(path, match[1])):
                print(f"{path}:{number}: {match[1]}: {why}")
                clean = False
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
