#!/usr/bin/env python3
"""Measures `forge select-checks --tests` on a Go module, against Go's own coverage.

`record` runs the tests of each file apart, and prints which files execute each of a sample of functions. `score` makes
each function panic in turn, asks forge, and exits 1 if an executing test file was left out. It edits the module and puts
it back, so give it a copy with nothing uncommitted, at the top of its repository.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from selection import output_of, read_lines, select, written

TEST = re.compile(r"^func ((?!TestMain\b)(?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
# gofmt ends the head of a function with its brace, and indents all but the last line of a long one.
FUNCTION = re.compile(rb"^func (?:\([^)]*\) )?(\w+)[^\n]*?(?:(?:\n\t[^\n]*)+?(?:\n\)[^\n]*)?)??\{\n", re.MULTILINE)


def executed_lines(project: Path, module: str, package: str, scratch: Path) -> Iterator[tuple[str, set[str]]]:
    """Each test file of a package, with the `path:line` at which each block that it executes starts."""
    directory, *names = output_of(
        ["go", "list", "-f", '{{.Dir}}\n{{join .TestGoFiles "\\n"}}\n{{join .XTestGoFiles "\\n"}}', package], project
    ).split()
    program, profile = scratch / "test", scratch / "profile"
    if names:
        output_of(["go", "test", "-c", "-vet=off", "-coverpkg=./...", "-o", str(program), package], project)
    for path in (Path(directory, name) for name in names):
        if not (tests := TEST.findall(path.read_text())):
            continue
        profile.unlink(missing_ok=True)
        options = [f"-test.run=^({'|'.join(tests)})$", f"-test.coverprofile={profile}", "-test.timeout=5m"]
        subprocess.run([program, *options], cwd=directory, stdout=sys.stderr, check=False)
        if not profile.exists():
            print(f"{path} ended without a profile, and is left out", file=sys.stderr)
            continue
        blocks = (line for line in profile.read_text().splitlines()[1:] if not line.endswith(" 0"))
        yield str(path.relative_to(project)), {it.removeprefix(f"{module}/").rsplit(".", 2)[0] for it in blocks}


def record(project: Path, args: argparse.Namespace) -> None:
    module = output_of(["go", "list", "-m"], project).strip()
    suite, executing = [], defaultdict(set)
    with tempfile.TemporaryDirectory() as scratch:
        for package in output_of(["go", "list", "./..."], project).split():
            for test, places in executed_lines(project, module, package, Path(scratch)):
                suite.append(test)
                for place in places:
                    executing[place].add(test)
    functions = []
    for file in sorted({place.rpartition(":")[0] for place in executing}):
        content = (project / file).read_bytes()
        for head in FUNCTION.finditer(content):
            # A function's first block starts at its brace, or in some versions of Go on the next line.
            line = content.count(b"\n", 0, head.end())
            if tests := executing[f"{file}:{line}"] or executing[f"{file}:{line + 1}"]:
                function = {"file": file, "name": head[1].decode(), "offset": head.end(), "executing": sorted(tests)}
                functions.append(function)
    print(json.dumps({"suite": suite}))
    for function in random.Random(args.seed).sample(functions, min(len(functions), args.count)):
        print(json.dumps(function))


def score(project: Path, args: argparse.Namespace) -> None:
    header, *functions = read_lines(args.truth)
    suite, selected, missed = set(header["suite"]), 0, 0
    for function in functions:
        path, offset = project / function["file"], function["offset"]
        content = path.read_bytes()
        with written({path: content[:offset] + b'if true { panic("broken") }\n' + content[offset:]}):
            tests = {test["file"] for test in select(project, "--since=HEAD") if test["type"] == "test"}
        selected += len(tests & suite)
        for test in sorted(set(function["executing"]) - tests):
            print(f"missed {test}, which executes {function['name']} in {function['file']}")
            missed += 1
    whole = len(suite) * len(functions)
    executing = sum(len(function["executing"]) for function in functions)
    print(f"{len(functions)} functions, {len(suite)} test files; {executing / whole:.1%} execute the function")
    print(f"forge selects {selected / whole:.1%} and misses {missed}")
    sys.exit(missed > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    actions = {"record": record, "score": score}
    recording, scoring = map(verbs.add_parser, actions)
    for verb in (recording, scoring):
        verb.add_argument("project", type=Path, help="the directory of the module")
    recording.add_argument("--count", type=int, default=100)
    recording.add_argument("--seed", type=int, default=1)
    scoring.add_argument("truth", type=Path, help="what `record` printed")
    args = parser.parse_args()
    actions[args.verb](args.project.resolve(), args)


if __name__ == "__main__":
    main()
