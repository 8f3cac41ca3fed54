"""Mistakes in a typed resource fail the build, and say why.

Usage: compile_errors_test.py COMPILER
"""

import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORRECT = """
struct Spec {
  int replicas = 1;
  std::optional<std::string> image;
  static constexpr void fields(auto field) {
    field("replicas", &Spec::replicas, {.min = 0});
    field("image", &Spec::image);
  }
};
using Site = rootward::Resource<"example.com/v1", "Site", Spec>;
int read(const rootward::Object& object) { return Site(object).spec.replicas; }
"""
# What to replace, with what, and a pattern for the error.
MISTAKES = (
    ('field("image", &Spec::image);', "", "leaves out a member"),
    ("&Spec::image", "&Spec::replicas", "describes a member twice"),
    ('"image"', '"replicas"', "two members the same name"),
    ("spec.replicas", "spec.replica", "no member named .replica."),
    ("spec.replicas", "spec.image", "(cannot convert|no viable conversion).*optional"),
    ("optional<std::string>", "optional<char>", "a field cannot have this type"),
    (".min = 0", '.pattern = "a"', "only for strings"),
    ("static constexpr", "static", "declare it as `static constexpr"),
)


def compile_all(programs: list[str]) -> subprocess.CompletedProcess[str]:
    """One run for them all, since the headers take most of the time."""
    source = "#include <rootward/typed.hpp>\n" + "".join(
        f"namespace case{number} {{{program}}}\n" for number, program in enumerate(programs))
    return subprocess.run(
        [sys.argv[1], "-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-xc++", "-",
         *(f"-I{folder}" for folder in ROOT.glob("*/include"))],
        input=source, capture_output=True, text=True, check=False)


class CompileErrors(unittest.TestCase):
    def test_the_correct_twin_compiles(self) -> None:
        result = compile_all([CORRECT])
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_each_mistake_is_named(self) -> None:
        result = compile_all([CORRECT.replace(old, new) for old, new, _ in MISTAKES])
        self.assertNotEqual(result.returncode, 0)
        for _, _, message in MISTAKES:
            with self.subTest(message):
                self.assertRegex(result.stderr, "error: .*" + message)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
