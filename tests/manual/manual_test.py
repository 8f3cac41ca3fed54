"""Holds the manual against the binaries, both ways.

Usage: manual_test.py BUILD_FOLDER [CLASS...]
"""

import os
import re
import sys
import unittest
from pathlib import Path

ROOT, BUILD = Path(__file__).resolve().parents[2], Path(sys.argv[1]).resolve()
sys.path.append(str(ROOT / "tests/compat"))
from surface import families, flags_by_command, flags_of  # noqa: E402

FENCE = re.compile(r"(?ms)^ *```([^\n]*)\n(.*?)^ *```$")
FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z0-9-]*|-[a-zA-Z](?![\w-]))")
FLAGS_PAGE = "docs/reference/flags.md"
# The sections of that page that list a command's flags, besides the one named after the command.
SHARED_SECTIONS = {"rootward status": ("Verdict flags", "Connection flags"),
                   "rootward sidecar": ("Verdict flags", "Connection flags"),
                   "rootward owners": ("Connection flags",),
                   "rootward migrate": ("Connection flags",),
                   "rootward uninstall": ("Connection flags",)}
OTHER_PROGRAM = re.compile(r"(?<![\w-])(kubectl|KUBECTL|helm|kustomize|cmake|ctest|cpack|docker"
                           r"|apt|tar|git|get-token|scripts/[\w.-]+"
                           r"|rootward-generate-types)[\",]? ")
# Other programs' flags that a page names with no command before them.
OTHER_FLAGS = {"docs/operators/built-in-types.md": {"--api-version"},
               "docs/reference/other-tools.md": {"--revision", "--global-timeout", "--namespaces"},
               "docs/on-call/install.md": {"--component", "-D"}, "docs/alerts.md": {"--web"},
               "docs/reference/other-kinds.md": {"--disagreements"}}


def files():
    for folder, children, names in os.walk(ROOT):
        children[:] = [name for name in children if not name.startswith(".") and name != "build"
                       and not Path(folder, name, "CMakeCache.txt").exists()]
        yield from (Path(folder, name).relative_to(ROOT) for name in names)


PAGES = {str(path): (ROOT / path).read_text() for path in files() if path.suffix == ".md"}
MANIFESTS = {str(path): (ROOT / path).read_text() for path in files()
             if (path.parts[0] != "tests" and "deploy" in path.parts and path.suffix != ".md")}


def anchors(text):
    """As GitHub makes them."""
    found = set()
    for title in re.findall(r"(?m)^#+ +(.*)", FENCE.sub("", text)):
        stem = re.sub(r"[^\w -]", "", re.sub(r"\]\([^)]*\)", "", title.lower())).replace(" ", "-")
        anchor, repeat = stem, 0
        while anchor in found:
            repeat += 1
            anchor = f"{stem}-{repeat}"
        found.add(anchor)
    return found


def commands_in(name, text):
    """Each line of code, and each quotation of code, cut at the shell's operators."""
    if name.endswith(".md"):
        code = [block for _, block in FENCE.findall(text)]
        code += [span.replace("\n", " ") for span in re.findall("`([^`]+)`", FENCE.sub("", text))]
        text = "\n".join(code)
    return re.split(r"\n|&&| \| |; |`", text.replace("\\\n", " "))


class Pages(unittest.TestCase):
    def test_every_relative_link_resolves(self):
        links = [(name, link) for name, text in PAGES.items()
                 for link in re.findall(r"(?m)(?:\]\(|^\[[^]]+\]: )([^)\s]+)", FENCE.sub("", text))
                 if not re.match(r"\w+:", link)]
        self.assertTrue(links)
        for name, link in links:
            with self.subTest(page=name, link=link):
                path, _, anchor = link.partition("#")
                target = (ROOT / name).parent / path if path else ROOT / name
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target.read_text()))

    def test_the_index_links_to_every_page(self):
        linked = {f"docs/{link}" for link in re.findall(r"\]\(([^)#]+)", PAGES["docs/README.md"])}
        pages = {name for name in PAGES if name.startswith("docs/")}
        self.assertEqual(pages - linked, {"docs/README.md"})

    def test_every_cpp_example_is_compiled(self):
        def body(code):
            return re.sub(r"#(include|pragma once).*\n", "", code)

        compiled = body((BUILD / "tests/manual/snippets.cpp").read_text())
        blocks = [(name, block) for name, text in PAGES.items()
                  for language, block in FENCE.findall(text)
                  if language.strip().lower() in ("cpp", "c++", "cxx", "cc")]
        self.assertTrue(blocks)
        self.assertEqual([name for name, block in blocks if body(block) not in compiled], [],
                         "start it with ```cpp, on a page that tests/manual/CMakeLists.txt finds")


class Flags(unittest.TestCase):
    flags = flags_by_command(BUILD)
    flags["Any operator"] = flags_of(BUILD, "tutorial-operator") - flags["rootward sidecar"]

    def test_the_reference_lists_each_flag_of_a_command_once(self):
        self.assertIn("--watch", self.flags["rootward status"])
        sections = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", PAGES[FLAGS_PAGE]))
        for command, flags in self.flags.items():
            text = "".join(sections.get(title, "")
                           for title in (command, *SHARED_SECTIONS.get(command, ())))
            first_column = " ".join(re.findall(r"(?m)^\|([^|]*)", text))
            with self.subTest(command=command):
                self.assertCountEqual(FLAG.findall(first_column), flags - {"-h", "--help"})

    def test_every_flag_that_is_said_to_be_ours_exists(self):
        ours = set().union(*(flags for command, flags in self.flags.items() if " " in command))
        ours.add("--plan")  # only where an author allows it
        for name, text in {**PAGES, **MANIFESTS}.items():
            for line in commands_in(name, text):
                said = {flag for flag in FLAG.findall(line) if flag not in ("--help", "--version")}
                if command := next((each for each in self.flags if f"{each} " in line), None):
                    said &= set(FLAG.findall(line.partition(command)[2]))
                    known = self.flags[command]
                elif OTHER_PROGRAM.search(line):
                    continue
                else:
                    if not line.startswith("-"):
                        said = {flag for flag in said if flag.startswith("--")}
                    known = ours.union(OTHER_FLAGS.get(name, ()))
                    if name == FLAGS_PAGE:
                        known |= self.flags["rootward-cluster"]
                with self.subTest(file=name, line=line):
                    self.assertEqual(said - known, set())


class Metrics(unittest.TestCase):
    """tests/compat leaves the scrape of an operator that has every feature on."""

    def setUp(self):
        scrapes = "".join(path.read_text() for path in BUILD.glob("tests/compat/scrape-*.txt"))
        self.served = {name: labels for name, (_, labels) in families(scrapes).items()
                       if not name.startswith("sample_")}
        self.assertTrue(self.served, "run the compat_upgrade tests first")

    def test_the_tables_list_what_is_served_with_its_labels(self):
        listed = {}
        for text in PAGES.values():
            for table in re.findall(r"(?m)^\| Name \| Labels \|.*\n.*\n((?:\|.*\n)+)", text):
                for row in table.splitlines():
                    names, labels = row.split("|")[1:3]
                    labels = re.sub(r"\bW\b", "`workload_namespace` `workload_kind` `workload`",
                                    re.sub(r"\(.*?\)", "", labels))
                    for name in re.findall(r"`(\w+)`", names):
                        listed[name] = set(re.findall(r"`(\w+)`", labels))
        for name in listed.keys() | self.served.keys():
            with self.subTest(metric=name):
                self.assertEqual(listed.get(name, "not listed"),
                                 self.served.get(name, "not served"))

    def test_no_other_metric_is_named_in_the_libraries_or_the_manual(self):
        prefixes = "|".join({name.split("_")[0] for name in self.served})
        sources = "".join(path.read_text() for folder in ("src", "include")
                          for path in ROOT.glob(f"*/{folder}/**/*.?pp"))
        named = set(re.findall(rf'"((?:{prefixes})_[a-z_]+)"', sources))
        named |= set(re.findall(r'\.Name\("(\w+)"', sources))
        self.assertEqual(named, self.served.keys())
        for name, text in PAGES.items():
            for metric in re.findall(rf"`((?:{prefixes})_[a-z]+_[a-z_]*[a-z])[`{{]", text):
                if metric.startswith(("rootward_", "controller_runtime_", "workqueue_")):
                    with self.subTest(page=name):
                        self.assertIn(re.sub("_(bucket|sum|count)$", "", metric), self.served)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
