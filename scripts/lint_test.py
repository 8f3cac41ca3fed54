"""Tests of layers.py and tidy.py. .ci/run runs them, so that scripts/test needs no linters."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import layers


class Layers(unittest.TestCase):
    def test_allows(self):
        for path, header in [
            ("kube/src/a.cpp", "rootward/http/client.hpp"),
            ("kube/src/a.cpp", "openssl/ssl.h"),
            ("http/include/rootward/http/a.hpp", "rootward/http/url.hpp"),
            ("cli/src/a.cpp", "rootward/rootward.hpp"),
            ("cli/src/a.cpp", "rootward/base/strings.hpp"),
            ("tests/kube/a.cpp", "kube/src/watch_plan.hpp"),
        ]:
            self.assertIsNone(layers.objection(Path(path), header), (path, header))

    def test_refuses(self):
        for path, header in [
            ("kube/src/a.cpp", "rootward/metrics/service.hpp"),
            ("kube/src/a.cpp", "rootward/rootward.hpp"),
            ("kube/src/a.cpp", "../../http/src/socket.hpp"),
            ("kube/src/a.cpp", "http/src/socket.hpp"),
            ("sdk/src/a.cpp", "rootward/testing/cluster.hpp"),
            ("kube/include/rootward/kube/a.hpp", "boost/asio.hpp"),
            ("kube/include/rootward/kube/a.hpp", "rootward/http/url.hpp"),
            ("cli/src/a.cpp", "rootward/kube/detail/listing.hpp"),
            ("samples/a.cpp", "rootward/base/strings.hpp"),
            ("base/src/a.cpp", "rootward/http/url.hpp"),
            ("elsewhere/a.cpp", "string"),
        ]:
            self.assertIsNotNone(layers.objection(Path(path), header), (path, header))


class Tidy(unittest.TestCase):
    def test_checks_again_only_what_changed(self):
        with tempfile.TemporaryDirectory() as folder:
            first, second = Path(folder, "first"), Path(folder, "second clone")

            def tidy(root):
                entry = {"file": f"{root}/a.cpp", "command": f'c++ "-I{root}" -c a.cpp'}
                (root / "compile_commands.json").write_text(json.dumps([entry]))
                script = Path(__file__).resolve().with_name("tidy.py")
                result = subprocess.run([sys.executable, script, ".", "../cache", "a.cpp"],
                                        cwd=root, capture_output=True, text=True)
                return result.returncode, "1 to check" in result.stdout

            def enable(check):
                (second / ".clang-tidy").write_text(
                    f"{{Checks: '-*,{check}', WarningsAsErrors: '*', HeaderFilterRegex: '.*'}}")

            second.mkdir()
            enable("modernize-use-nullptr")
            (second / "a.cpp").write_text("#include <a.hpp>\n")
            (second / "a.hpp").write_text("int* pointer = nullptr;\n")
            shutil.copytree(second, first)
            self.assertEqual(tidy(first), (0, True))
            self.assertEqual(tidy(second), (0, False))
            enable("misc-definitions-in-headers")
            self.assertEqual(tidy(second), (1, True))
            (first / "a.hpp").write_text("int* pointer = 0;\n")
            self.assertEqual(tidy(first), (1, True))
            self.assertEqual(tidy(first), (1, True))

    def test_finds_faults_in_each_source_of_a_unit(self):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            (root / "Unity").mkdir()
            unit = root / "Unity/unity.cxx"
            unit.write_text(f'#include "{root}/a.cpp"\n#include "{root}/b.cpp"\n')
            entry = {"file": str(unit), "command": f"c++ -c {unit}"}
            (root / "compile_commands.json").write_text(json.dumps([entry]))
            (root / ".clang-tidy").write_text(
                "{Checks: '-*,modernize-use-nullptr,clang-analyzer-core.*',"
                " WarningsAsErrors: '*', HeaderFilterRegex: '.*'}")
            (root / "a.cpp").write_text("int* pointer = 0;\n")
            (root / "b.cpp").write_text("int read() { int* none = nullptr; return *none; }\n")
            script = Path(__file__).resolve().with_name("tidy.py")
            result = subprocess.run([sys.executable, script, ".", "cache", "a.cpp", "b.cpp"],
                                    cwd=root, capture_output=True, text=True)
            self.assertEqual(result.returncode, 1)
            self.assertIn("1 to check", result.stdout)
            self.assertRegex(result.stdout, r"a\.cpp.*modernize-use-nullptr")
            self.assertRegex(result.stdout, r"b\.cpp.*core\.NullDereference")

    def test_sees_into_precompiled_headers(self):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            sources = {
                "a.cpp": "#include <string>\nauto size(std::string s) { return s.size(); }\n",
                "b.cpp": "#include <memory>\nint read(std::unique_ptr<int> p) {\n"
                         "auto q = std::move(p); return *p; }\n",
                "c.cpp": "#include <map>\n#include <map>\n",
            }
            for name, text in sources.items():
                (root / name).write_text(text)
            command = "c++ -std=c++20 -include build/cmake_pch.hxx -Xclang -include -Xclang absent"
            entries = [{"file": f"{root}/{name}", "command": command} for name in sources]
            (root / "compile_commands.json").write_text(json.dumps(entries))
            script = Path(__file__).resolve().with_name("tidy.py")
            shutil.copy(script.parents[1] / ".clang-tidy", root)
            result = subprocess.run([sys.executable, script, ".", "cache", *sources],
                                    cwd=root, capture_output=True, text=True)
            self.assertEqual((result.returncode, result.stderr), (1, ""))
            self.assertRegex(result.stdout, r"a\.cpp.*unnecessary-value-param")
            self.assertRegex(result.stdout, r"b\.cpp.*bugprone-use-after-move")
            self.assertRegex(result.stdout, r"b\.cpp.*cplusplus\.Move")
            self.assertRegex(result.stdout, r"c\.cpp.*duplicate-include")


if __name__ == "__main__":
    unittest.main()
