"""Builds forge, edits code and times commands, for the benchmarks beside this file."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str


def measure(commands: list[list[str]], directory: Path, environment: dict[str, str]) -> Cost:
    """The time of the commands in turn, the largest peak of memory, and the last output. Each must succeed."""
    cost = Cost(0, 0, "")
    for argv in commands:
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            child = subprocess.Popen(
                argv, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(child.pid, 0)
            cost.seconds += time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            cost.output = output.read(1 << 20)
        if child.returncode:
            sys.exit(f"{' '.join(argv)} failed:\n{cost.output[-2000:]}")
        cost.megabytes = max(cost.megabytes, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
    return cost


def build_forge() -> Path:
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.PIPE, text=True).stdout
    programs = [json.loads(line).get("executable") for line in messages.splitlines()]
    return Path(next(program for program in programs if program)).parent


def base_of(cache: Path) -> int:
    """When the one root of a cache was last linked whole."""
    (base,) = cache.glob("roots/*/map")
    return base.stat().st_mtime_ns


def add_function(path: Path, name: str) -> None:
    """In Java it is a method of the last class."""
    text, word = path.read_bytes(), name.encode()
    if path.suffix == ".java":
        before, brace, after = text.rpartition(b"}")
        text = before + b"void %s() {} " % word + brace + after if brace else text + b"\n"
    elif path.suffix == ".py":
        text += b"\ndef %s(): ...\n" % word
    elif path.suffix == ".go":
        text += b"\nfunc %s() {}\n" % word
    elif path.suffix == ".vue":
        text = text.replace(b"</script>", b"\nfunction %s() {}\n</script>" % word, 1) + b"\n"
    else:
        text += b"\nfunction %s() {}\n" % word
    path.write_bytes(text)
