#!/usr/bin/env python3
"""Compares `rootward status` with the health that others gave the same objects.

Each line of CASES.jsonl has `case` (a name), `custom` (whether it is a custom resource), `label`
(Healthy, Progressing, Degraded or Suspended) and `object`.
"""

import argparse
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

LABEL_OF_PHASE = {
    "complete": "Healthy",
    "progressing": "Progressing",
    "terminating": "Progressing",
    "failed": "Degraded",
    "timed_out": "Degraded",
    "paused": "Suspended",
    "manual": "Suspended",
}
TIME = re.compile(r'"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d)"')


@dataclass(frozen=True)
class Outcome:
    case: str
    custom: bool
    label: str
    phase: str
    message: str

    @property
    def agrees(self) -> bool:
        return LABEL_OF_PHASE.get(self.phase) == self.label


def time_to_judge(subject: dict[str, Any]) -> str:
    """The newest time in the status, or else the present."""
    times = [
        datetime.fromisoformat(time + zone.replace("Z", "+00:00"))
        for time, zone in TIME.findall(json.dumps(subject.get("status")))
        if time > "1971"  # Go's zero time stands for none
    ]
    newest = max(times, default=datetime.now(timezone.utc))
    return newest.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def judge(program: str, case: dict[str, Any]) -> Outcome:
    subject = case["object"]
    command = [program, "status", "-f", "-", "-o", "json", "--now", time_to_judge(subject)]
    run = subprocess.run(
        command, input=json.dumps(subject), capture_output=True, text=True, check=False, timeout=60
    )
    try:
        item = json.loads(run.stdout)["items"][0]
        phase, message = item["phase"], item["message"]
    except (ValueError, LookupError):
        phase, message = "error", run.stderr.strip()
    return Outcome(case["case"], case["custom"], case["label"], phase, message)


def figures(outcomes: list[Outcome]) -> str:
    wrong = [one.phase for one in outcomes if not one.agrees]
    counts = {
        "agree": len(outcomes) - len(wrong),
        "wrongly complete": wrong.count("complete"),
        "wrongly failed": wrong.count("failed") + wrong.count("timed_out"),
        "unknown": wrong.count("unknown"),
        "not judged": wrong.count("error"),
    }
    return ", ".join(f"{n} {name} ({n / len(outcomes):.1%})" for name, n in counts.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, metavar="CASES.jsonl")
    parser.add_argument("--bin", type=Path, metavar="DIR", help="where rootward is; default: PATH")
    parser.add_argument("--disagreements", action="store_true", help="list each of them too")
    options = parser.parse_args()
    program = str(options.bin.resolve() / "rootward") if options.bin else "rootward"
    try:
        lines = options.cases.read_text(encoding="utf-8").splitlines()
        outcomes = [judge(program, json.loads(line)) for line in lines if line.strip()]
    except (OSError, ValueError, KeyError, subprocess.TimeoutExpired) as error:
        sys.exit(f"peer_cases.py: {error}")
    for one in outcomes:
        if options.disagreements and not one.agrees:
            print(f"{one.case}: {one.label}, but {one.phase}: {one.message!r}")
    for title, custom in (("custom resources", True), ("of built-in kinds", False)):
        if group := [one for one in outcomes if one.custom == custom]:
            print(f"{len(group)} {title}: {figures(group)}")


if __name__ == "__main__":
    main()
