#!/usr/bin/env python3
"""Generates C++ types for rootward from Kubernetes schemas.

It takes names and types, and no descriptions. Names are untrusted: each reaches the output only as
an identifier that is made here, or as an escaped string literal.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

# Each header's API path and kinds. A header uses only those above it.
GROUPS = {
    "meta": ("", ""),
    "core": ("api/v1", "ConfigMap PersistentVolumeClaim Pod Secret Service ServiceAccount"),
    "apps": ("apis/apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet"),
    "batch": ("apis/batch/v1", "CronJob Job"),
    "networking": ("apis/networking.k8s.io/v1", "Ingress"),
    "policy": ("apis/policy/v1", "PodDisruptionBudget"),
    "rbac": ("apis/rbac.authorization.k8s.io/v1",
             "ClusterRole ClusterRoleBinding Role RoleBinding"),
}
FIRST = ["metadata", "name", "namespace"]
SCALARS = {"boolean": "Bool", "integer": "Int", "number": "Number", "string": "String"}
# Keywords, macros in lower case, and what each struct declares itself.
RESERVED = set("""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue contract_assert decltype default delete do double dynamic_cast else enum
    explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct
    switch template this thread_local throw true try typedef typeid typename typeof union unsigned
    using virtual void volatile wchar_t while xor xor_eq
    errno i386 linux math_errhandling sched_priority stderr stdin stdout unix
    extra rootward_presence rootward_shape""".split())
MACRO_PREFIX = re.compile(r"(d|h|ifa|ifc|ifr|msg|s6|sa|si|sigev|st)_")


class Problem(Exception):
    pass


@dataclass
class Member:
    key: str
    name: str
    type: str


@dataclass
class Struct:
    name: str
    header: str
    kind: tuple[str, str] | None  # the apiVersion and kind of a whole object
    members: list[Member] = field(default_factory=list)


def literal(text: str) -> str:
    if "\0" in text:
        raise Problem(f"the name {text!a} contains a NUL: remove it from the schema")
    return '"' + "".join(chr(byte) if re.fullmatch(rb"[\w./-]", bytes([byte])) else f"\\{byte:03o}"
                         for byte in text.encode()) + '"'


def claim(name: str, taken: set[str]) -> str:
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name[:-1]}{number}_" if name.endswith("_") else f"{name}{number}"
    taken.add(unique)
    return unique


def member_name(key: str, whole_object: bool) -> str:
    name = "_".join(re.findall(r"[A-Za-z0-9]+", key)) or "field"
    if name[0].isdigit():
        name = "field_" + name
    # A capital could be a macro or the name of a type, and no type ends in an underscore.
    risky = name in RESERVED or name[0].isupper() or MACRO_PREFIX.match(name)
    return name + "_" if risky or (whole_object and name in ("from", "type")) else name


def type_name(text: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", text))
    if not name[:1].isalpha():
        name = "Type" + name
    return name.capitalize() if re.fullmatch(r"[A-Z0-9]+|(PRI|SCN).*", name) else name


class Types:
    """Collects structs, each after those that it contains."""

    def __init__(self, prefix: str, schemas: dict[str, Schema]) -> None:
        self.prefix = prefix  # how to name what rootward::k8s has
        self.schemas = schemas
        self.kinds: dict[str, tuple[str, str]] = {}
        self.structs: list[Struct] = []
        self.taken: set[str] = set()
        self.referenced: dict[str, str] = {}

    def reference(self, target: str) -> str:
        *_, group, _, name = target.split(".")
        if name in ("Quantity", "IntOrString"):
            return name
        if target not in self.referenced:
            self.referenced[target] = self.type_of(self.schemas[target], name, group,
                                                   self.kinds.get(target))
        return self.referenced[target]

    def type_of(self, schema: Schema, name: str, header: str,
                kind: tuple[str, str] | None = None) -> str:
        if self.schemas and (target := schema.get("allOf", [schema])[0].get("$ref")):
            return self.reference(target.split("/")[-1])
        if schema.get("x-kubernetes-int-or-string"):
            # A CRD marks a quantity only by its pattern.
            quantity = "[KMGTPE]i" in schema.get("pattern", "")
            return self.prefix + ("Quantity" if quantity else "IntOrString")
        if schema.get("type") in SCALARS:
            return self.prefix + SCALARS[schema["type"]]
        if schema.get("type") == "array":
            return f"{self.prefix}List<{self.type_of(schema.get('items', {}), name, header)}>"
        if schema.get("properties"):
            return self.struct(schema, claim(type_name(name), self.taken), header, kind)
        if isinstance(values := schema.get("additionalProperties"), dict):
            return f"{self.prefix}Map<{self.type_of(values, name, header)}>"
        return self.prefix + "Any"

    def struct(self, schema: Schema, name: str, header: str, kind: tuple[str, str] | None) -> str:
        properties = dict(schema.get("properties", {}))
        embedded = schema.get("x-kubernetes-embedded-resource")
        if kind:
            properties.pop("apiVersion", None)
            properties.pop("kind", None)
        elif embedded:
            properties |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}}
        common_metadata = (kind or embedded) and not self.schemas
        if common_metadata:
            properties["metadata"] = {}
        # Keys that need no change choose first, so that they keep their names.
        taken = set(RESERVED)
        wanted = {key: member_name(key, bool(kind)) for key in properties}
        names = {key: claim(wanted[key], taken)
                 for key in sorted(properties, key=lambda key: (wanted[key] != key, key))}
        struct = Struct(name, header, kind)
        for key in sorted(properties, key=lambda key: (
                (FIRST + [key]).index(key), names[key].lower().rstrip("_"), key)):
            of = (self.prefix + "ObjectMeta" if common_metadata and key == "metadata"
                  else self.type_of(properties[key], f"{name} {key}", header))
            struct.members.append(Member(key, names[key], of))
        self.structs.append(struct)
        return name


def declaration(struct: Struct, k8s: str, rw: str) -> str:
    lines = [f"struct {struct.name} {{", f"  {k8s}detail::Presence rootward_presence{{}};"]
    for each in struct.members:
        # Braces would give a list one item.
        pattern = " = {}" if each.type.startswith(k8s + "List<") else "{{{}}}"
        lines.append(f"  {each.type} {each.name}{pattern.format(k8s + 'detail::absent')};")
    lines += [f"  {k8s}Any extra{{{k8s}detail::absent}};", ""]
    if struct.kind:
        lines += [f"  static const {rw}Kind& type();",
                  f"  static {struct.name} from(const {rw}Json& object);",
                  f"  operator {rw}Json() const;"]
    return "\n".join([*lines, f"  static const {k8s}detail::Shape rootward_shape;", "};\n"])


def definition(struct: Struct, k8s: str, rw: str, inline: str) -> str:
    name, detail = struct.name, f"{k8s}detail::"
    rows = [(literal(each.key), each.name, each.type) for each in struct.members]
    lines = [f"{inline}constexpr {detail}Member {name}_members[] = {{"]
    lines += [f"  {{{key}, offsetof({name}, {member}), &{of}::rootward_shape}},"
              for key, member, of in [*rows, ("nullptr", "extra", k8s + "Any")]]
    lines += ["};", f"{inline}constinit const {detail}Shape {name}::rootward_shape{{",
              f"  {detail}Form::Struct, sizeof({name}), nullptr, {name}_members}};"]
    if struct.kind:
        lines += [f"{inline}const {rw}Kind& {name}::type() {{",
                  f"  static const {rw}Kind kind({', '.join(map(literal, struct.kind))});",
                  "  return kind;", "}",
                  f"{inline}{name} {name}::from(const {rw}Json& object) {{",
                  f"  {name} value;",
                  f"  {detail}read_object(&value, rootward_shape, type(), object);",
                  "  return value;", "}",
                  f"{inline}{name}::operator {rw}Json() const {{",
                  f"  return {detail}write_object(this, rootward_shape, type());", "}"]
    return "\n".join(lines) + "\n"


def source(origin: str, includes: list[str], namespace: str, parts: list[str],
           header: bool = True) -> str:
    return "\n".join([
        f"// Generated by rootward-generate-types from {origin}. Do not edit.",
        "// clang-format off", *(["#pragma once"] if header else []), "",
        *(f'#include "rootward/k8s/{name}.hpp"' for name in includes), "",
        f"namespace {namespace} {{", "", *parts, f"}}  // namespace {namespace}", ""])


def kubectl(program: str, *arguments: str, text: str = "") -> str:
    try:
        done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True)
    except OSError as error:
        raise Problem(f"cannot run {program}: {error.strerror}. Name it with --kubectl") from None
    if done.returncode != 0:
        raise Problem(f"kubectl failed: {done.stderr.strip()}")
    return done.stdout


def built_in(program: str, kubeconfig: str, folder: Path) -> None:
    def get(path: str) -> Any:
        return json.loads(kubectl(program, f"--kubeconfig={kubeconfig}", "get", "--raw", path))

    version = re.match(r"v(\d+\.\d+)", get("/version")["gitVersion"])
    origin = f"the OpenAPI of Kubernetes {version[1] if version else 'of an unknown version'}"
    types = Types("", {})
    for group, (path, kinds) in GROUPS.items():
        if path:
            types.schemas |= get(f"/openapi/v3/{path}")["components"]["schemas"]
        for kind in kinds.split():
            types.kinds[f"io.k8s.api.{group}.v1.{kind}"] = (path.split("/", 1)[1], kind)
    for target in types.kinds:
        types.reference(target)
    if unknown := {struct.header for struct in types.structs} - GROUPS.keys():
        raise Problem(f"the kinds now use the groups {sorted(unknown)}: add them to GROUPS")

    headers = folder / "include/rootward/k8s"
    headers.mkdir(parents=True, exist_ok=True)
    home = {struct.name: struct.header for struct in types.structs}
    for group in GROUPS:
        structs = [struct for struct in types.structs if struct.header == group]
        used = {home[word] for struct in structs for member in struct.members
                for word in re.findall(r"\w+", member.type) if word in home} - {group}
        (headers / f"{group}.hpp").write_text(source(
            origin, sorted(used | {"collections"}), "rootward::k8s",
            [declaration(struct, "", "") for struct in structs]))
    (folder / "tables.cpp").write_text(source(
        origin, sorted(GROUPS), "rootward::k8s",
        [definition(struct, "", "", "") for struct in types.structs], header=False))


def documents(program: str, path: Path) -> list[Schema]:
    text = path.read_text(encoding="utf-8-sig").strip()
    if not text.startswith("{"):
        # With --local, an empty patch only converts YAML, and needs no cluster.
        text = kubectl(program, "patch", "--local", "--type=merge", "--patch={}", "--output=json",
                       "--filename=-", text=text).strip()
    found = []
    while text:
        document, end = json.JSONDecoder().raw_decode(text)
        found += document.get("items", [document])
        text = text[end:].lstrip()
    return found


def custom(program: str, path: Path, namespace: str, wanted: str | None) -> str:
    for word in namespace.split("::"):
        if not re.fullmatch(r"[A-Za-z]\w*", word, re.ASCII) or word in RESERVED:
            raise Problem(f"{namespace!a} is not a C++ namespace: use one such as acme::v1")
    k8s, rw = "::rootward::k8s::", "::rootward::"
    types = Types(k8s, {})
    specs = [each["spec"] for each in documents(program, path)
             if (each.get("apiVersion"), each.get("kind"))
             == ("apiextensions.k8s.io/v1", "CustomResourceDefinition")]
    if not specs:
        raise Problem(f"{path} has no CustomResourceDefinition of apiextensions.k8s.io/v1")
    # Kinds choose their names before any nested struct does.
    names = [claim(type_name(spec["names"]["kind"]), types.taken) for spec in specs]
    for spec, name in zip(specs, names):
        versions = spec["versions"]
        chosen = [each for each in versions
                  if (each["name"] == wanted if wanted else each.get("storage"))]
        if not chosen:
            raise Problem(f"{name} has no version {wanted or 'for storage'}: give --api-version "
                          f"one of {[each['name'] for each in versions]!a}")
        types.struct(chosen[0]["schema"]["openAPIV3Schema"], name, "",
                     (f"{spec['group']}/{chosen[0]['name']}", spec["names"]["kind"]))
    return source("a CustomResourceDefinition", ["meta"], namespace,
                  [declaration(struct, k8s, rw) for struct in types.structs]
                  + [definition(struct, k8s, rw, "inline ") for struct in types.structs])


def main() -> int:
    parser = argparse.ArgumentParser(description="Generates C++ types from Kubernetes schemas.")
    commands = parser.add_subparsers(dest="command", required=True)
    crd = commands.add_parser("crd", help="print a header for the CRDs in a YAML or JSON file")
    crd.add_argument("file", type=Path)
    crd.add_argument("--namespace", required=True, help="the C++ namespace of the types")
    crd.add_argument("--api-version", help="such as v1; by default the storage version")
    kinds = commands.add_parser("built-in", help="write rootward's own k8s/generated folder")
    kinds.add_argument("folder", type=Path)
    kinds.add_argument("--kubeconfig", required=True, help="of the API server to read")
    for command in (crd, kinds):
        command.add_argument("--kubectl", default=os.environ.get("KUBECTL", "kubectl"),
                             help="the program; by default $KUBECTL, or kubectl")
    given = parser.parse_args()
    try:
        if given.command == "crd":
            sys.stdout.write(custom(given.kubectl, given.file, given.namespace, given.api_version))
        else:
            built_in(given.kubectl, given.kubeconfig, given.folder)
    except (Problem, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        print(f"{parser.prog}: the schema is malformed ({type(error).__name__}: {error}). "
              "Check that an API server accepts it", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
