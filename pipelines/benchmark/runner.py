#!/usr/bin/env python3
"""Performs the run lines on standard input, and prints an observation for each. The source must be a Git repository.

WORKER starts in a new checkout, reads a workerInput, and prints the metrics that it measured as one JSON object.
REVIEWER reads {prompt, diff} and prints accepted, changes-requested or inconclusive.
"""

import argparse
import hashlib
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from subprocess import PIPE
from typing import Any

GIT = ["git", "-c", "user.name=runner", "-c", "user.email=runner@example.org", "-c", "commit.gpgsign=false"]


def output(argv: list[str], cwd: Path, text: str = "") -> bytes:
    return subprocess.run(argv, cwd=cwd, input=text.encode(), stdout=PIPE, check=True).stdout


def check_out(binding: dict[str, str], withheld: list[str], checkout: Path) -> str:
    """Copies and verifies the baseline, and returns its commit."""
    source = Path(binding["root"])
    for name in output([*GIT, "ls-files", "-zco", "--exclude-standard"], source).decode().split("\0"):
        if name not in withheld and (source / name).is_file():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, checkout / name, follow_symlinks=False)
    for step in (["init", "-q"], ["add", "--all", "--force"], ["commit", "-qm", "baseline"]):
        output(GIT + step, checkout)
    if output(["forge-scan", "--input-digest", "."], checkout).decode().strip() != binding["inputDigest"]:
        sys.exit(f"{source} is not the plan's baseline; plan again, or --withhold what the planner left out")
    return output([*GIT, "rev-parse", "HEAD"], checkout).decode().strip()


def perform(run: dict[str, Any], options: argparse.Namespace, checkout: Path) -> dict[str, Any]:
    def keep(name: str, content: bytes) -> str:
        path: Path = options.evidence / f"{worker_id}.{name}"
        path.write_bytes(content)
        return str(path)

    task, worker_id = run["workerInput"], str(uuid.uuid4())
    baseline = check_out(run["binding"], options.withhold, checkout)
    started = time.monotonic()
    worker = subprocess.run(options.worker, cwd=checkout, input=json.dumps(task).encode(), stdout=PIPE, check=False)
    metrics: dict[str, Any] = {"latencyMs": (time.monotonic() - started) * 1000, "provenance": "executor-observed"}
    metrics["evidenceRefs"] = [keep("out", worker.stdout)]
    output([*GIT, "add", "--all"], checkout)
    diff = output([*GIT, "diff", "--cached", "--binary", baseline], checkout)
    artifact = {"artifactDigest": f"sha256:{hashlib.sha256(diff).hexdigest()}"}
    record = {name: run[name] for name in ("planId", "runId", "binding", "taskDigest", "executionDigest")}
    record |= {"model": task["model"], "workerId": worker_id, "artifactEvidenceRef": keep("diff", diff), **artifact}
    if worker.returncode != 0:
        return record | {"status": "failed", "metrics": metrics}

    question = json.dumps({"prompt": task["prompt"], "diff": diff.decode(errors="replace")})
    answer = output(options.reviewer, checkout, question)
    review = {"reviewerId": "reviewer", "evidenceRef": keep("review", answer), "outcome": answer.decode().strip()}
    record |= {"status": "completed", "metrics": json.loads(worker.stdout) | metrics, "review": review | artifact}
    for check in task["checks"] if options.run_checks else []:
        ran = subprocess.run(check["argv"], cwd=checkout / check["cwd"], input=b"", capture_output=True, check=False)
        status, log = "failed" if ran.returncode else "passed", keep(f"{check['id']}.log", ran.stdout + ran.stderr)
        record.setdefault("checks", []).append({"id": check["id"], "status": status, "evidenceRef": log})
    return record


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker", type=shlex.split, required=True, help="may spend money and edit its checkout")
    parser.add_argument("--reviewer", type=shlex.split, required=True)
    parser.add_argument("--evidence", type=Path, required=True, help="an existing directory for diffs and logs")
    parser.add_argument("--run-checks", action="store_true", help="approve the checks that the plan suggests")
    parser.add_argument("--withhold", nargs="*", default=[], help="the files that the planner left out of the baseline")
    arguments = parser.parse_args()
    for line in sys.stdin:
        with tempfile.TemporaryDirectory() as directory:
            print(json.dumps(perform(json.loads(line), arguments, Path(directory))), flush=True)
