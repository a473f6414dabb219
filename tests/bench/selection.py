#!/usr/bin/env python3
"""Measures `forge select-checks --tests` against recorded coverage, with Vitest, Jest, JUnit 5 or pytest.

`record` puts a probe into a sample of functions, runs the suite once, and prints which test files execute which.
`related` prints what the runner's own mode selects for the same functions. `score` makes each function throw in turn,
asks forge, and exits 1 if an executing test file was left out. `commits` runs the printed commands on past commits.
`review` prints the broken requests that `forge query changes` finds in past commits.
All of them edit the project and put it back, so give them an installed copy with nothing uncommitted.
"""

import argparse
import ast
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

NOT_PRODUCT = re.compile(r"\.(test|spec|test-d|bench|d)\.|(^|/)(__\w+__|tests?|fixtures)/")

# A compiler finds the functions, so that the sample owes nothing to the map under test.
LIST_FUNCTIONS = """
const fs = require("fs"), ts = require(process.argv[1]);
for (const file of fs.readFileSync(0, "utf8").split("\\n")) {
  const source = ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  const visit = (node) => {
    const name = ts.isFunctionLike(node) && node.body && ts.isBlock(node.body) && ts.getNameOfDeclaration(node);
    if (name) console.log([file, name.getText().replace(/\\s/g, ""), node.body.getStart() + 1].join("\\t"));
    ts.forEachChild(node, visit);
  };
  visit(source);
}
"""

SCRIPT_PROBE = """
function __probe(id) {
  const test = globalThis.__vitest_worker__?.filepath ?? globalThis.expect?.getState().testPath;
  const line = `${id}\\t${test}\\n`, seen = (globalThis.__probed ??= new Set());
  if (test && !seen.has(line)) seen.add(line), process.getBuiltinModule("fs").appendFileSync(LOG, line);
}
"""

JAVA_EXTENSION = """package probe;
import java.nio.file.*;
import org.junit.jupiter.api.extension.*;
public class Probe implements AfterAllCallback {
  public void afterAll(ExtensionContext context) throws Exception {
    String test = context.getRequiredTestClass().getName(), lines = "suite\\t" + test + "\\n";
    for (String key : System.getProperties().stringPropertyNames()) {
      if (key.startsWith("probe.") && System.clearProperty(key) != null) lines += key.substring(6) + "\\t" + test + "\\n";
    }
    Files.write(Paths.get(LOG), lines.getBytes("UTF-8"), StandardOpenOption.APPEND);
  }
}
"""

# A plugin of pytest. What runs while a file is collected counts for that file.
PYTHON_PROBE = """
import os
log, seen, test = os.open(LOG, os.O_WRONLY | os.O_APPEND), set(), None
def hit(key):
    if test and (key, test) not in seen:
        seen.add((key, test))
        os.write(log, f"{key}\\t{test}\\n".encode())
def pytest_collectstart(collector):
    global test
    test = collector.path if collector.path.is_file() else None
def pytest_runtest_protocol(item):
    global test
    test = item.path
    hit("suite")
"""

# Prints the test files of each changed file, or of the whole suite for an empty name.
VITEST_RELATED = """
import { createVitest } from "vitest/node";
const vitest = await createVitest("test", { watch: false, run: true, ...JSON.parse(process.argv[1]) });
for (const file of process.argv.slice(2)) {
  vitest.config.related = file ? [file] : undefined;
  const found = vitest.getRelevantTestSpecifications?.() ?? vitest.filterTestsBySource(await vitest.globTestFiles());
  const tests = (await found).filter((test) => test.pool !== "typescript");
  console.log("related " + JSON.stringify(tests.map((test) => test.moduleId)));
}
process.exit(0);
"""


def output_of(command: list[str], directory: Path, text: str = "") -> str:
    return subprocess.run(command, cwd=directory, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def top_of(project: Path) -> Path:
    return Path(output_of(["git", "rev-parse", "--show-toplevel"], project).strip())


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def inserted(content: bytes, insertions: list[tuple[int, str]]) -> bytes:
    """The compilers count UTF-16 units."""
    units = content.decode().encode("utf-16-le")
    for offset, text in sorted(insertions, reverse=True):
        units = units[: 2 * offset] + text.encode("utf-16-le") + units[2 * offset :]
    return units.decode("utf-16-le").encode()


@contextmanager
def written(contents: dict[Path, bytes]) -> Iterator[None]:
    originals = {path: path.read_bytes() if path.exists() else None for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        yield
    finally:
        for path, original in originals.items():
            if original is None:
                path.unlink()
            else:
                path.write_bytes(original)


def python_functions(top: Path, source: str) -> Iterator[dict[str, Any]]:
    """The offset is that of the first statement after the docstring, and `indent` what stands before it on its line."""
    lines = (top / source).read_bytes().splitlines(keepends=True)
    for node in ast.walk(ast.parse(b"".join(lines))):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for first in node.body[ast.get_docstring(node) is not None :][:1]:
                indent = lines[first.lineno - 1][: first.col_offset]
                if indent.isspace() and not getattr(first, "decorator_list", None):
                    before = b"".join([*lines[: first.lineno - 1], indent]).decode().encode("utf-16-le")
                    yield {"file": source, "name": node.name, "offset": len(before) // 2, "indent": indent.decode()}


def functions_in(top: Path, sources: list[str]) -> list[dict[str, Any]]:
    if sources[0].endswith(".py"):
        return [function for source in sources for function in python_functions(top, source)]
    if sources[0].endswith(".java"):
        command = ["java", str(Path(__file__).with_name("JavaMethods.java"))]
    else:
        compiler = Path(__file__).resolve().parents[1] / "outside/node_modules/typescript5"
        command = ["node", "--input-type=commonjs", "--eval", LIST_FUNCTIONS, str(compiler)]
    rows = (line.split("\t") for line in output_of(command, top, "\n".join(sources)).splitlines())
    return [{"file": file, "name": name, "offset": int(offset)} for file, name, offset in rows]


def probes(top: Path, functions: list[dict[str, Any]], java_tests: list[str], log: str) -> dict[Path, bytes]:
    insertions = defaultdict(list)
    for index, function in enumerate(functions):
        java = f'System.getProperties().putIfAbsent("probe.{index}", "");'
        insertions[top / function["file"]].append((function["offset"], java if java_tests else f"__probe({index});"))
    ending = b"" if java_tests else SCRIPT_PROBE.replace("LOG", json.dumps(log)).encode()
    contents = {path: inserted(path.read_bytes(), places) + ending for path, places in insertions.items()}
    for tests in {top / test.partition("src/test/")[0] / "src/test" for test in java_tests}:
        contents[tests / "java/probe/Probe.java"] = JAVA_EXTENSION.replace("LOG", json.dumps(log)).encode()
        contents[tests / "resources/META-INF/services/org.junit.jupiter.api.extension.Extension"] = b"probe.Probe\n"
    return contents


def python_probes(top: Path, functions: list[dict[str, Any]], log: str) -> dict[Path, bytes]:
    insertions = defaultdict(list)
    for index, function in enumerate(functions):
        probe = f'__import__("forge_probe").hit({index})\n{function["indent"]}'
        insertions[top / function["file"]].append((function["offset"], probe))
    contents = {path: inserted(path.read_bytes(), places) for path, places in insertions.items()}
    return contents | {top / "forge_probe.py": PYTHON_PROBE.replace("LOG", json.dumps(log)).encode()}


def record(project: Path, args: argparse.Namespace) -> None:
    top = top_of(project)
    tracked = output_of(["git", "ls-files", "--full-name", *args.source], project).splitlines()
    sources = [path for path in tracked if path.endswith((".ts", ".tsx", ".js", ".java", ".py"))]
    functions = functions_in(top, [path for path in sources if not NOT_PRODUCT.search(path)])
    # Some functions are executed by no test, and say nothing of what is missed.
    functions = random.Random(args.seed).sample(functions, min(len(functions), 3 * args.count))
    is_java = functions[0]["file"].endswith(".java")
    java_tests = output_of(["git", "ls-files", "*src/test/java/*.java"], top).splitlines() if is_java else []
    classes = {path.partition("src/test/java/")[2][:-5].replace("/", "."): path for path in java_tests}
    executing = defaultdict(set)
    with tempfile.NamedTemporaryFile("r") as log:
        if functions[0]["file"].endswith(".py"):
            contents = python_probes(top, functions, log.name)
            options = {"PYTEST_PLUGINS": "forge_probe", "PYTHONPATH": str(top)}
        else:
            contents = probes(top, functions, java_tests, log.name)
            options = {"JAVA_TOOL_OPTIONS": "-Djunit.jupiter.extensions.autodetection.enabled=true"}
        with written(contents):
            subprocess.run(args.suite, cwd=project, env=os.environ | options, stdout=sys.stderr, check=False)
        for line in log:
            key, test = line.rstrip("\n").split("\t")
            path = classes.get(test.partition("$")[0]) if is_java else os.path.relpath(test, top)
            if path:
                executing[key].add(path)
    print(json.dumps({"suite": sorted(executing["suite"])}))
    executed = [(function, executing[str(index)]) for index, function in enumerate(functions) if executing[str(index)]]
    for function, tests in executed[: args.count]:
        print(json.dumps({**function, "executing": sorted(tests)}))


def related(project: Path, args: argparse.Namespace) -> None:
    top = top_of(project)

    def ask(files: list[str]) -> list[list[str]]:
        paths = [file and str(top / file) for file in files]
        if args.jest is None:
            node = ["node", "--input-type=module", "--eval", VITEST_RELATED, "--"]
            options = {"project": args.projects} | ({"config": args.config} if args.config else {})
            output = output_of([*node, json.dumps(options), *paths], project)
            answers = [json.loads(line[8:]) for line in output.splitlines() if line.startswith("related ")]
        else:
            jest = ["node_modules/.bin/jest", *args.jest, "--listTests", "--json"]
            commands = [[*jest, "--findRelatedTests", path] if path else jest for path in paths]
            answers = [json.loads(output_of(command, project)) for command in commands]
        return [sorted({os.path.relpath(test, top) for test in tests}) for tests in answers]

    files = sorted({function["file"] for function in read_lines(args.truth)[1:]})
    suite, *answers = ask(["", *files])
    seconds = []
    for file in files[:3]:
        start = time.perf_counter()
        ask([file])
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"suite": suite, "seconds": min(seconds), "related": dict(zip(files, answers, strict=True))}))


def select(top: Path, *options: str) -> list[Any]:
    output = output_of(["forge", "select-checks", "--tests", *options], top)
    return [json.loads(line) for line in output.splitlines()]


def score(project: Path, args: argparse.Namespace) -> None:
    top = top_of(project)
    header, *functions = read_lines(args.truth)
    rival = read_lines(args.related)[0] if args.related else None
    suite = set((rival or header)["suite"])
    selected, seconds, missed = 0, [], 0
    select(top, "--since=HEAD")
    for function in functions:
        path = top / function["file"]
        fault = f"assert False\n{function['indent']}" if "indent" in function else "if (true) throw new Error();"
        with written({path: inserted(path.read_bytes(), [(function["offset"], fault)])}):
            start = time.perf_counter()
            tests = {test["file"] for test in select(top, "--since=HEAD") if test["type"] == "test"}
            seconds.append(time.perf_counter() - start)
        selected += len(tests & suite)
        for test in sorted(set(function["executing"]) - tests):
            print(f"missed {test}, which executes {function['name']} in {function['file']}")
            missed += 1
    whole = len(suite) * len(functions)
    executing = sum(len(function["executing"]) for function in functions)
    print(f"{len(functions)} functions, {len(suite)} test files; {executing / whole:.1%} execute the function")
    print(f"forge selects {selected / whole:.1%} and misses {missed}, in {statistics.median(seconds):.3f} s")
    if rival:
        answers = [(set(rival["related"][function["file"]]), set(function["executing"])) for function in functions]
        chosen = sum(len(tests) for tests, _ in answers)
        lost = sum(len(wanted - tests) for tests, wanted in answers)
        print(f"the runner selects {chosen / whole:.1%} and misses {lost}, in {rival['seconds']:.3f} s")
        print(f"forge selects {selected / chosen:.2f} of that")
    sys.exit(missed > 0)


def run_checks(top: Path, checks: list[Any]) -> tuple[float, float, str]:
    """The seconds on the clock and on the processor, and the outcome."""
    before, outcome = os.times(), "passed"
    for check in checks:
        environment = os.environ | {"CI": "true"}
        if subprocess.call(check["argv"], cwd=top / check["cwd"], env=environment, stdout=sys.stderr) != 0:
            outcome = "failed"
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return after.elapsed - before.elapsed, processor, outcome


def commits(project: Path, args: argparse.Namespace) -> None:
    top = top_of(project)
    head, *_ = history = output_of(["git", "rev-list", "--first-parent", f"-{args.count}", "HEAD"], top).split()
    whole = run_checks(top, [{"argv": args.suite, "cwd": project}])
    print(f"the whole suite: {whole[0]:.1f} s, {whole[1]:.1f} s of processor, {whole[2]}", flush=True)
    runs = []
    try:
        for commit in history:
            output_of(["git", "checkout", "--quiet", commit], top)
            records = select(top, "--commands", f"--since={commit}^")
            checks = [check for check in records if check["type"] == "check" and re.search(args.only, check["id"])]
            runs.append(run := run_checks(top, checks))
            files = [len(check["tests"]) if "tests" in check else "all" for check in checks]
            print(f"{commit[:8]}: {files} files, {run[0]:.1f} s, {run[1]:.1f} s of processor, {run[2]}", flush=True)
    finally:
        output_of(["git", "checkout", "--quiet", head], top)
    wall, processor = statistics.mean(run[0] for run in runs), statistics.mean(run[1] for run in runs)
    print(
        f"a selection took {wall:.1f} s ({wall / whole[0]:.0%}), and {processor / whole[1]:.0%} of the processor time"
    )


def review(project: Path, args: argparse.Namespace) -> None:
    history = output_of(["git", "rev-list", "--first-parent", f"-{args.count}", "HEAD"], project).split()
    records = []
    try:
        for commit in history:
            output_of(["git", "checkout", "--quiet", commit], project)
            output = output_of(["forge", "query", "changes", f"--since={commit}^"], project)
            records += [{"commit": commit[:8], **json.loads(line)} for line in output.splitlines()]
    finally:
        output_of(["git", "checkout", "--quiet", history[0]], project)
    for record in records:
        if record["type"] in ("broken-request", "route"):
            print(record["commit"], record.get("change", "broken"), record["name"], record["file"])
    print(f"{len(history)} commits, {sum(record['type'] == 'broken-request' for record in records)} broken requests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    actions = {"record": record, "related": related, "score": score, "commits": commits, "review": review}
    recording, asking, scoring, replaying, reviewing = map(verbs.add_parser, actions)
    for verb in (recording, asking, scoring, replaying, reviewing):
        verb.add_argument("project", type=Path, help="the directory in which the suite runs")
    for verb, count in ((recording, 100), (replaying, 20)):
        verb.add_argument("--count", type=int, default=count)
        verb.add_argument("--suite", nargs=argparse.REMAINDER, required=True, help="the command of the whole suite")
    for verb in (asking, scoring):
        verb.add_argument("truth", type=Path, help="what `record` printed")
    recording.add_argument("--source", nargs="+", default=["src"], help="the directories whose functions are probed")
    recording.add_argument("--seed", type=int, default=1)
    asking.add_argument("--projects", nargs="+", default=[], help="the projects of a Vitest workspace to ask about")
    asking.add_argument("--config", help="Vitest's settings, if they are not in the usual file")
    asking.add_argument("--jest", nargs=argparse.REMAINDER, help="ask Jest, with these arguments, and not Vitest")
    scoring.add_argument("--related", type=Path, help="what `related` printed")
    replaying.add_argument("--only", default="", help="a pattern for the ids of the checks to run")
    reviewing.add_argument("--count", type=int, default=100)
    args = parser.parse_args()
    actions[args.verb](args.project.resolve(), args)


if __name__ == "__main__":
    main()
