#!/usr/bin/env python3
"""Replays the last commits of any Git repository in a clone, and compares each updated map with a cold one.

A map is compared as the bytes of its graph stream, and a packet for the commit's subject stands for the cached
history. Uses the forge tools on the PATH. Exits 1 at the first difference or warning about the cache.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import base_of


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if result.returncode or "cache" in result.stderr:
        sys.exit(f"{' '.join(map(str, command))} exited with {result.returncode}\n{result.stderr}")
    return result.stdout


def answer(clone: Path, cache: Path, task: str) -> tuple[str, str]:
    packet = run("forge-pack", "--root", clone, "--cache-dir", cache, "--", task)
    return run("forge-link", "--current", "--root", clone, "--cache-dir", cache), packet


def size(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def replay(repository: Path, count: int, scratch: Path) -> None:
    clone, updated, cold = scratch / "clone", scratch / "updated", scratch / "cold"
    run("git", "clone", "--quiet", "--shared", "--no-checkout", repository, clone)
    log = run("git", "-C", clone, "log", "--first-parent", "--reverse", f"--max-count={count + 1}", "--format=%H %s")
    commits = log.removesuffix("\n").split("\n")
    maps, bases, growth = set(), set(), 1.0
    for line in commits:
        commit = line.split()[0]
        run("git", "-C", clone, "checkout", "--quiet", "--force", "--detach", commit)
        (updated_map, updated_packet), (cold_map, cold_packet) = (answer(clone, it, line) for it in (updated, cold))
        if updated_map != cold_map:
            sys.exit(f"at {commit}, the updated map differs from a cold one")
        if updated_packet != cold_packet:
            sys.exit(f"at {commit}, the packet differs from one made without a cache")
        maps.add(hash(cold_map))
        bases.add(base_of(updated))
        growth = max(growth, size(updated) / size(cold))
        shutil.rmtree(cold)
    print(f"{len(commits) - 1} updates gave {len(maps) - 1} new maps, and each equals a cold one.")
    print(f"{len(bases) - 1} of them linked the whole repository again.")
    print(f"The cache was at most {growth:.2f} times its fresh size.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=200, help="how many, along first parents (default: 200)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        replay(arguments.repository, arguments.commits, Path(scratch))


if __name__ == "__main__":
    main()
