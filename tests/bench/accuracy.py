#!/usr/bin/env python3
"""Shows how right the map of a directory is: its calls against the compilers, and the share of its requests that link.

Precision is the share of forge's call edges, at the sites that the compiler judged, that reach the compiler's
declaration. Recall is the share of the compiler's distinct pairs of calling file and target that forge has.

Java needs a JDK that is as new as the source, TypeScript needs `npm ci --prefix tests/outside`, Python needs
pyright on the PATH, and Go needs Go 1.24. The directory is never changed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from timing import PROJECT, build_forge

Record = dict[str, Any]

# A call in a test is an edge of one of the last two kinds.
CALL_KINDS = ("calls", "test-exercises", "test-references")


class Graph:
    def __init__(self, stream: list[Record]) -> None:
        self.nodes = {record["id"]: record for record in stream if record["type"] == "node"}
        self.edges = [record for record in stream if record["type"] == "edge"]
        self.unresolved = [record for record in stream if record["type"] == "unresolved"]
        self.files = {node["file"] for node in self.nodes.values() if "file" in node}
        # By the file that makes them, without those that stand for a way through a test's helpers.
        self.calls: dict[str, list[Record]] = defaultdict(list)
        # The places at which a use is no call, as when it stubs a mock.
        self.references: set[tuple[str, int, int]] = set()
        for edge in self.edges:
            if edge["kind"] == "references" and (at := edge.get("location")):
                self.references.add((self.nodes[edge["from"]].get("file", ""), at["line"], at["column"]))
            if edge["kind"] in CALL_KINDS and "via" not in edge.get("metadata", {}) and self.place(edge["to"]):
                self.calls[self.nodes[edge["from"]].get("file", "")].append(edge)

    def place(self, node_id: str) -> str | None:
        node = self.nodes[node_id]
        if node["kind"] == "file" or "location" not in node:
            return None
        return f"{node['file']}:{node['location']['line']}"


@dataclass
class Verdict:
    right_edges: int = 0
    found_pairs: int = 0
    wrong: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def output_of(command: list[str], stdin: bytes = b"") -> bytes:
    try:
        run = subprocess.run(command, input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not installed")
    if run.returncode:
        sys.exit(f"{' '.join(command[:3])} failed:\n{run.stderr.decode(errors='replace')[-2000:]}")
    return run.stdout


def records(stream: bytes) -> list[Record]:
    return [json.loads(line) for line in stream.splitlines()]


def map_of(directory: Path, forge: Path) -> Graph:
    stream = output_of([f"{forge}/forge-scan", str(directory)])
    for step in ("forge-parse", "forge-link"):
        stream = output_of([f"{forge}/{step}"], stream)
    return Graph(records(stream))


def jars_in(class_paths: list[Path]) -> list[str]:
    """The directories that a class path names hold what was compiled from the tree, which is read as source."""
    entries = [entry for path in class_paths for entry in path.read_text().strip().split(os.pathsep)]
    return [entry for entry in dict.fromkeys(entries) if entry.endswith(".jar")]


def judge(graph: Graph, sites: list[Record]) -> Verdict:
    """Each site is a call with the places that the compiler says it refers to. A library's method has none."""
    by_file: dict[str, dict[tuple[int, int], Record]] = defaultdict(dict)
    for site in sites:
        by_file[site["file"]][site["line"], site["column"]] = site
    verdict = Verdict()
    for file, judged in by_file.items():
        reached = set()
        for edge in graph.calls[file]:
            target, at = graph.place(edge["to"]), edge.get("location", {})
            reached.add(target)
            site = judged.get((at.get("line"), at.get("column")), {})
            if site and target in site["to"]:
                verdict.right_edges += 1
            elif site:
                expected = site["to"][0] if site["to"] else "a library"
                verdict.wrong.append(f"{file}:{site['line']} {site['name']} -> {edge['to']}, not {expected}")
        pairs = {tuple(site["to"]): site for site in judged.values() if site["to"]}
        for places, site in pairs.items():
            if reached.intersection(places):
                verdict.found_pairs += 1
            else:
                note = " (mapped as a reference)" if (file, site["line"], site["column"]) in graph.references else ""
                verdict.missing.append(f"{file}:{site['line']} {site['name']} -> {places[0]}{note}")
    return verdict


def share(part: int, rest: int) -> str:
    return f"{part / (part + rest):.3f}" if part + rest else "not judged"


def print_calls(verdicts: dict[str, Verdict], shown: int) -> None:
    print("| Calls | Pairs | Missing | Recall | Edges | Wrong | Precision |\n|---|---|---|---|---|---|---|")
    for language, verdict in verdicts.items():
        found, missing = verdict.found_pairs, len(verdict.missing)
        right, wrong = verdict.right_edges, len(verdict.wrong)
        recall = f"{found + missing:,} | {missing:,} | {share(found, missing)}"
        print(f"| {language} | {recall} | {right + wrong:,} | {wrong:,} | {share(right, wrong)} |")
    print()
    for verdict in verdicts.values():
        for label, lines in (("wrong", verdict.wrong), ("missing", verdict.missing)):
            for line in lines[:shown]:
                print(f"- {label}: {line}")


def print_requests(graph: Graph) -> None:
    outcomes = {entry["from"]: f"`{entry['reason']}`" for entry in graph.unresolved}
    outcomes |= {edge["from"]: "linked" for edge in graph.edges if edge["kind"] == "requests"}
    counts = Counter(outcomes[node["id"]] for node in graph.nodes.values() if node["kind"] == "http-call")
    print("\n| Requests | Count | Share |\n|---|---|---|")
    for outcome, count in [("linked", counts["linked"])] + [it for it in counts.most_common() if it[0] != "linked"]:
        print(f"| {outcome} | {count:,} | {share(count, counts.total() - count)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "--class-path",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="files that list Java's libraries, as Maven's dependency:build-classpath writes; Lombok runs if listed",
    )
    parser.add_argument("--show", type=int, default=10, help="wrong and missing calls to list of each (default 10)")
    parser.add_argument("--forge", type=Path, metavar="DIR", help="use the forge programs in DIR instead of building")
    args = parser.parse_args()
    if not args.directory.is_dir():
        parser.error(f"{args.directory} is not a directory")
    for path in args.class_path:
        if not path.is_file():
            parser.error(f"{path} is not a file")

    directory = args.directory.resolve()
    graph = map_of(directory, (args.forge or build_forge()).resolve())
    java = ["java", f"{PROJECT}/tests/bench/JavaCalls.java", str(directory), *jars_in(args.class_path)]
    typescript = ["node", f"{PROJECT}/tests/outside/calls.js", str(directory)]
    python = [sys.executable, f"{PROJECT}/tests/bench/python_calls.py", str(directory)]
    judges = [("Java", (".java",), java), ("TypeScript", (".ts", ".tsx"), typescript), ("Python", (".py",), python)]
    judges.append(("Go", (".go",), ["go", "run", f"{PROJECT}/tests/bench/go_calls.go", str(directory)]))
    verdicts = {}
    for language, suffixes, command in judges:
        if not any(file.endswith(suffixes) for file in graph.files):
            continue
        # Projects of any language have a few scripts in Python.
        if language == "Python" and not shutil.which("pyright-langserver"):
            print("Python is not judged, since pyright is not on the PATH", file=sys.stderr)
        else:
            # What the map leaves out, such as a build's output, is not held against it.
            sites = [site for site in records(output_of(command)) if site["file"] in graph.files]
            verdicts[language] = judge(graph, sites)
    print_calls(verdicts, args.show)
    print_requests(graph)


if __name__ == "__main__":
    main()
