#!/usr/bin/env python3
"""Times forge beside codegraph on a copy of any directory, in one run.

Builds forge, installs codegraph from npm with its telemetry off, and prints a Markdown table. The two tools take
turns, so that a busy machine slows both. Each figure is the median of its runs.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from timing import Cost, add_function, build_forge, measure

PEER = "@colbymchenry/codegraph@1.6.1"
PEER_SWITCHES = {
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
    "CODEGRAPH_NO_INSTALL_REFRESH": "1",
}
COLD, UNCHANGED, EDITED = "Cold map (s)", "Answer, nothing changed (s)", "Answer after one edit (s)"
MEMORY, DISK = "Peak memory, cold (MB)", "Size on disk (MB)"


@dataclass
class Tool:
    """A mapping tool with its own copy of the tree. `{name}` in a command is the symbol asked for."""

    tree: Path
    store: Path
    environment: dict[str, str]
    cold: list[list[str]]
    answer: list[list[str]]

    def run(self, commands: list[list[str]], name: str) -> Cost:
        named = [[name if word == "{name}" else word for word in command] for command in commands]
        return measure(named, self.tree, self.environment)

    def megabytes_on_disk(self) -> float:
        return sum(path.stat().st_blocks * 512 for path in self.store.rglob("*")) / 1e6


@dataclass
class Subject:
    """A class to ask for, and the file to edit."""

    name: str
    file: str


def install_peer(directory: Path) -> Path:
    subprocess.run(["npm", "install", "--silent", "--prefix", directory, PEER], check=True, stdout=sys.stderr)
    # The launcher in the main package only adds the start of a second Node.js.
    return next(directory.glob("node_modules/@colbymchenry/codegraph-*/bin/codegraph"))


def choose_subject(forge: Path, tree: Path) -> Subject:
    """The class of median length, among those with a name of their own."""
    pipeline = """"$0"/forge-scan . | "$0"/forge-parse | "$0"/forge-link | grep '"symbolKind":"class"'"""
    lines = subprocess.run(["sh", "-c", pipeline, forge], cwd=tree, stdout=subprocess.PIPE, text=True, check=False)
    by_name = defaultdict(list)
    for node in map(json.loads, lines.stdout.splitlines()):
        by_name[node["name"]].append(node)
    classes = [nodes[0] for name, nodes in by_name.items() if len(nodes) == 1 and name.isidentifier()]
    if not classes:
        sys.exit("the directory has no class to ask for and edit")
    classes.sort(key=lambda node: node["location"]["endLine"] - node["location"]["startLine"])
    node = classes[len(classes) // 2]
    return Subject(node["name"], node["file"])


def compete(tools: list[Tool], subject: Subject, runs: int) -> Iterator[tuple[str, int, float]]:
    for _ in range(runs):
        for index, tool in enumerate(tools):
            shutil.rmtree(tool.store, ignore_errors=True)
            cost = tool.run(tool.cold, subject.name)
            yield from ((COLD, index, cost.seconds), (MEMORY, index, cost.megabytes))
            yield DISK, index, tool.megabytes_on_disk()
    for _ in range(3 * runs):
        for index, tool in enumerate(tools):
            yield UNCHANGED, index, tool.run(tool.answer, subject.name).seconds
    for edit in range(2 * runs):
        for index, tool in enumerate(tools):
            function = f"addedByBenchmark{edit}"
            add_function(tool.tree / subject.file, function)
            cost = tool.run(tool.answer, function)
            if subject.file not in cost.output:
                sys.exit(f"{tool.answer[-1][0]} did not find the added function:\n{cost.output[-2000:]}")
            yield EDITED, index, cost.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path, help="the tree to map; it is copied, never changed")
    parser.add_argument("--runs", type=int, default=3, help="cold runs of each tool; answers get more (default 3)")
    parser.add_argument("--forge", type=Path, metavar="DIR", help="use the forge programs in DIR instead of building")
    parser.add_argument("--codegraph", type=Path, metavar="PROGRAM", help="use this program instead of installing")
    args = parser.parse_args()
    if not args.directory.is_dir() or args.runs < 1:
        parser.error("give a directory, and at least one run")

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        forge = (args.forge or build_forge()).resolve()
        peer = str((args.codegraph or install_peer(scratch / "npm")).resolve())
        ours, theirs = (shutil.copytree(args.directory, scratch / name, symlinks=True) for name in ("ours", "theirs"))
        (scratch / "home").mkdir()
        common = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home")}
        query = [[str(forge / "forge-query"), "--root", ".", "symbol", "{name}"]]
        tools = [
            Tool(ours, scratch / "cache", common | {"FORGE_CACHE_DIR": str(scratch / "cache")}, query, query),
            Tool(
                theirs,
                theirs / ".codegraph",
                common | PEER_SWITCHES,
                [[peer, "init", "."]],
                [[peer, "sync"], [peer, "query", "{name}"]],
            ),
        ]
        subject = choose_subject(forge, ours)
        os.sync()
        figures = defaultdict(list)
        for row, index, value in compete(tools, subject, args.runs):
            figures[row, index].append(value)

    print(f"| {args.directory.resolve().name} | forge | codegraph | Ratio |\n|---|---|---|---|")
    for row in (COLD, UNCHANGED, EDITED, MEMORY, DISK):
        mine, other = (statistics.median(figures[row, index]) for index in (0, 1))
        print(f"| {row} | {mine:.3g} | {other:.4g} | {other / mine:.1f}× |")


if __name__ == "__main__":
    main()
