#!/usr/bin/env python3
"""Measures `forge-select-checks --tests` against the tests that really fail, on any Vitest project.

`record` makes one function after another throw, runs the whole suite each time, and prints which test files failed.
It edits the project and puts each file back, so give it an installed copy. `score` compares such a record with what
forge selects, runs no test, and exits 1 if a failing file was left out.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

NOT_PRODUCT = re.compile(r"\.(test|spec|test-d|bench|d)\.|(^|/)(__tests__|__mocks__|tests?|fixtures)/")

# The project's own compiler finds the functions, so that the sample owes nothing to the map under test.
LIST_FUNCTIONS = """
const fs = require("fs"), ts = require("typescript");
for (const file of JSON.parse(fs.readFileSync(0, "utf8"))) {
  const source = ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  const visit = (node) => {
    const name = ts.isFunctionLike(node) && node.body && ts.isBlock(node.body) && ts.getNameOfDeclaration(node);
    if (name) {
      const offset = Buffer.byteLength(source.text.slice(0, node.body.getStart() + 1));
      console.log(JSON.stringify({ file, name: name.getText(), offset }));
    }
    ts.forEachChild(node, visit);
  };
  visit(source);
}
"""


class NoReport(Exception):
    pass


def json_lines(command: list[str], directory: Path, text: str) -> list[Any]:
    output = subprocess.run(command, cwd=directory, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def run_suite(project: Path, arguments: list[str]) -> tuple[set[str], set[tuple[str, str]]]:
    """Every test file, and each failure as its file and case. A file that fails as a whole has the case ''."""
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report.json")
        command = ["npx", "--no", "--", "vitest", "run", "--reporter=json", f"--outputFile={report}", *arguments]
        subprocess.run(command, cwd=project, capture_output=True, check=False)
        if not report.exists():
            raise NoReport(f"Vitest stopped without a report; run it in {project} to see why")
        results = json.loads(report.read_text())["testResults"]
    files: set[str] = set()
    failures: set[tuple[str, str]] = set()
    for result in results:
        file = Path(result["name"]).relative_to(project).as_posix()
        cases = [case["fullName"] for case in result["assertionResults"] if case["status"] == "failed"]
        files.add(file)
        failures.update((file, case) for case in cases or ([""] if result["status"] == "failed" else []))
    return files, failures


def record(project: Path, source: str, count: int, seed: int, arguments: list[str]) -> None:
    paths = (path.relative_to(project).as_posix() for path in (project / source).rglob("*"))
    sources = sorted(path for path in paths if path.endswith((".ts", ".tsx")) and not NOT_PRODUCT.search(path))
    functions = json_lines(["node", "--input-type=commonjs", "--eval", LIST_FUNCTIONS], project, json.dumps(sources))
    files, broken_before = run_suite(project, arguments)
    print(json.dumps({"suite": sorted(files), "failingBefore": len(broken_before)}), flush=True)
    for function in random.Random(seed).sample(functions, count):
        path, offset = project / function["file"], function["offset"]
        original = path.read_bytes()
        try:
            path.write_bytes(original[:offset] + b'throw new Error("broken on purpose");' + original[offset:])
            _, failures = run_suite(project, arguments)
        except NoReport:
            print(f"left out {function['name']} in {function['file']}: Vitest itself crashed", file=sys.stderr)
            continue
        finally:
            path.write_bytes(original)
        print(json.dumps({**function, "failed": sorted({file for file, _ in failures - broken_before})}), flush=True)


def score(project: Path, truth: Path) -> bool:
    header, *breaks = (json.loads(line) for line in truth.read_text().splitlines())
    suite = set(header["suite"])
    # The map covers the whole repository, of which the project may be one package.
    root = next((directory for directory in (project, *project.parents) if (directory / ".git").exists()), project)
    command = ["forge-select-checks", f"--root={root}", "--tests", "--changed", "-"]
    shares, missed = [], 0
    for broken in breaks:
        tests = json_lines(command, root, str(project / broken["file"]))
        paths = {root / test["file"] for test in tests if test["type"] == "test"}
        selected = {file for file in suite if project / file in paths}
        shares.append(len(selected) / len(suite))
        for file in sorted(set(broken["failed"]) - selected):
            print(f"missed {file}, which fails when {broken['name']} in {broken['file']} throws")
            missed += 1
    failed = [len(broken["failed"]) for broken in breaks]
    print(f"{len(breaks)} functions broken, {sum(map(bool, failed))} of them noticed by the {len(suite)} test files")
    print(f"failing files: {sum(failed)}, of which {missed} were not selected")
    print(f"share of the suite that failed: mean {statistics.mean(failed) / len(suite):.0%}")
    print(f"share of the suite selected: mean {statistics.mean(shares):.0%}, median {statistics.median(shares):.0%}")
    return missed == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recording, scoring = commands.add_parser("record"), commands.add_parser("score")
    for command in (recording, scoring):
        command.add_argument("project", type=Path, help="the directory in which Vitest runs")
    recording.add_argument("--source", default="src", help="the directory whose functions are broken")
    recording.add_argument("--count", type=int, default=50)
    recording.add_argument("--seed", type=int, default=1)
    recording.add_argument("--vitest", action="append", default=[], help="an argument, as in --vitest=--pool=threads")
    scoring.add_argument("truth", type=Path, help="what `record` printed")
    args = parser.parse_args()
    if args.command == "score":
        return 0 if score(args.project.resolve(), args.truth) else 1
    record(args.project.resolve(), args.source, args.count, args.seed, args.vitest)
    return 0


if __name__ == "__main__":
    sys.exit(main())
