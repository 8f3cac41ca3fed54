"""Measures release builds on a real control plane on loopback, and prints Markdown tables.

suites:
  compare   the sidecar's memory and CPU, beside --peer if that is given (about 25 minutes)
  scale     up to 150,000 replayed Pods, and one Deployment of 5,000 real ones
  status    status --watch beside kubectl rollout status
  release   the time to each verdict on a broken chart, beside helm --wait (about 4 minutes)
  files     status -f on 200 MiB of JSON and YAML, or on --sizes MiB (about 7 minutes)
  objects   status --watch on a release of 500 and of 5,000 objects (about 3 minutes)
  apps      the sample operator with 1,000 and 10,000 Apps, beside --peer if that is given
  bursts    the guard's peak memory under three loads, and what each namespace costs
"""

import argparse
import os
import signal
import sys
from pathlib import Path

import apps
import bursts
import compare
import files
import objects
import release
import scale
import status

SUITES = {
    "compare": compare.run,
    "scale": scale.run,
    "status": status.run,
    "release": release.run,
    "objects": objects.run,
    "files": files.run,
    "apps": apps.run,
    "bursts": bursts.run,
}
MOST_WORKLOADS = 100_000  # their names have five digits


def sizes(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if not 0 < numbers[0] <= numbers[-1] <= MOST_WORKLOADS:
        raise argparse.ArgumentTypeError(f"each size must be from 1 to {MOST_WORKLOADS}")
    return numbers


def program(text: str) -> Path:
    if not (os.path.isfile(text) and os.access(text, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a program")
    return Path(text).resolve()


def folder(text: str) -> Path:
    program(os.path.join(text, "rootward-cluster"))
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description=__doc__,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", nargs="?", choices=SUITES, default="compare")
    parser.add_argument(
        "--peer",
        type=program,
        metavar="FILE",
        help="a kube-state-metrics binary; for apps, an operator as docs/performance.md describes",
    )
    parser.add_argument(
        "--sizes", type=sizes, metavar="N,N", help="how many Deployments, Apps or objects"
    )
    parser.add_argument(
        "--bin", type=folder, metavar="FOLDER", help="use these programs, and build nothing"
    )
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer and options.suite not in ("compare", "apps"):
        parser.error("only the suites compare and apps take --peer")
    if options.check:
        print("no" if options.bin else "yes")
        return
    options.bin = options.bin or Path(__file__).resolve().parents[2] / "build/release/bin"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(
            number, lambda received, _: sys.exit(128 + received)
        )  # so that children are ended
    try:
        SUITES[options.suite](options)
    except RuntimeError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
