"""Copies each runbook of docs/alerts.md into its alert, and the alerts into the PrometheusRule.

Usage: python3 scripts/runbooks.py [--check]

With --check it changes nothing, and fails if it would have.
"""

import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RULES = ROOT / "deploy/chart/files/alerts.yaml"
RESOURCE = ROOT / "deploy/prometheus-rule.yaml"
HEAD = """\
# The groups of alerts.yaml, for prometheus-operator. Add the label that your ruleSelector asks for.
# scripts/runbooks.py writes this file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rootward
  labels:
    app.kubernetes.io/name: rootward
spec:
"""
INDENT = " " * 10
LINK = re.compile(
    rf"(?m)^(?:{INDENT}runbook: \|-\n(?:{INDENT} .*\n)*)?({INDENT}runbook_url: .*=(\w+)\"\n)")


def plain_text(markdown: str) -> str:
    """A table's rows become a list, and a link its words."""
    text = re.sub(r"(?m)^\|.*\n\|[-|]+\n|^```.*\n", "", markdown)
    text = re.sub(r"(?m)^\| (.*?) \| (.*) \|$", r"- \1: \2", text)
    return re.sub(r"\n+", "\n", re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", text)).strip() + "\n"


def with_runbooks(rules: str, page: str) -> str:
    runbooks = dict(re.findall(r"(?ms)^### (\w+)\n(.*?)(?=^##|\Z)", page))

    def fill(link: re.Match[str]) -> str:
        if link[2] not in runbooks:
            sys.exit(f"docs/alerts.md lacks the section '### {link[2]}'")
        steps = textwrap.indent(plain_text(runbooks[link[2]]), INDENT + "  ")
        return f"{INDENT}runbook: |-\n{steps}{link[1]}"

    return LINK.sub(fill, rules)


def main(arguments: list[str]) -> None:
    if arguments not in ([], ["--check"]):
        sys.exit(__doc__)
    rules = with_runbooks(RULES.read_text(), (ROOT / "docs/alerts.md").read_text())
    resource = HEAD + textwrap.indent(rules[rules.index("\ngroups:") + 1:], "  ")
    for path, text in (RULES, rules), (RESOURCE, resource):
        if not arguments:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.relative_to(ROOT)} is out of date: run python3 scripts/runbooks.py")


if __name__ == "__main__":
    main(sys.argv[1:])
