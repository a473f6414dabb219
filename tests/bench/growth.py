#!/usr/bin/env python3
"""Shows how time and memory grow with ten times the source.

Maps generated trees of awkward shapes at two sizes, and any given directory once and ten times over. Prints a Markdown
table of the larger tree's figures, each with its multiple of the smaller one's. Each is the least of its runs.
Needs GNU time.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from shapes import SHAPES, Files, script, spread
from timing import build_forge, measure

# What is asked once a tree is mapped. Everything in a generated tree depends on its `target`.
ANSWERS = [
    ["forge-query", "impact", "{file}"],
    ["forge-pack", "the target fails"],
    ["forge-select-checks", "--tests", "--changed", "../changed"],
]
# Searching each changed file for the name of each other one would cost the square of the tree.
ALL_CHANGED = ["forge-select-checks", "--tests", "--changed", "../everything", "--root", "."]


def data_files(count: int) -> Files:
    return script(spread(count, "data/d@.json", "{}") | {"src/a.test.ts": "test('one', () => {})"})


def pairs(scratch: Path, directories: list[Path], only: str) -> Iterator[tuple[str, list[Path]]]:
    """Writes each tree at its two sizes."""
    trees = [scratch / "small", scratch / "large"]
    for name, (shape, size) in (SHAPES | {"20,000 data files": (data_files, 20_000)}).items():
        if only in name:
            for tree, count in zip(trees, (size // 10, size), strict=True):
                for path, text in shape(count).items():
                    (tree / path).parent.mkdir(parents=True, exist_ok=True)
                    (tree / path).write_text(text)
            yield name, trees
    for directory in directories:
        for tree, count in zip(trees, (1, 10), strict=True):
            for copy in range(count):
                shutil.copytree(directory, tree / str(copy), symlinks=True, ignore=shutil.ignore_patterns(".git"))
        yield f"ten copies of {directory.resolve().name}", trees


def figures(tree: Path, environment: dict[str, str]) -> tuple[float, float, float, float]:
    shutil.rmtree(environment["FORGE_CACHE_DIR"], ignore_errors=True)
    # A child's peak starts at its parent's size, and this program is larger than forge on a small tree.
    cold = measure([["time", "--format=%M", "forge-query", "--root", ".", "overview"]], tree, environment)
    megabytes = int(cold.output.split()[-1]) * 1024 / 1e6
    sources = sorted(path for path in tree.rglob("*") if path.suffix in (".go", ".java", ".py", ".ts"))
    file = next((path for path in sources if path.stem.lower() == "target"), sources[len(sources) // 2])
    (tree.parent / "changed").write_text(str(file.relative_to(tree)))
    commands = [[word.format(file=file.relative_to(tree)) for word in answer] + ["--root", "."] for answer in ANSWERS]
    answers = measure(commands, tree, environment)
    (tree.parent / "everything").write_text(".")
    return cold.seconds, megabytes, answers.seconds, measure([ALL_CHANGED], tree, environment).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", type=Path, nargs="*", help="real trees to multiply; they are never changed")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the shapes with this in their name")
    parser.add_argument("--runs", type=int, default=3, help="runs on each tree (default 3)")
    parser.add_argument("--forge", type=Path, metavar="DIR", help="use the forge programs in DIR instead of building")
    args = parser.parse_args()

    forge = (args.forge or build_forge()).resolve()
    print("| Tree | Cold map (s) | Peak memory (MB) | Three answers (s) | All changed (s) |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        environment = {"PATH": f"{forge}:{os.environ['PATH']}", "FORGE_CACHE_DIR": f"{temporary}/cache"}
        for name, trees in pairs(Path(temporary), args.directories, args.only):
            os.sync()
            runs = ([figures(tree, environment) for _ in range(args.runs)] for tree in trees)
            small, large = (map(min, zip(*rows, strict=True)) for rows in runs)
            cells = " | ".join(f"{more:.3g} ({more / less:.1f}×)" for less, more in zip(small, large, strict=True))
            print(f"| {name} | {cells} |", flush=True)
            for tree in trees:
                shutil.rmtree(tree)


if __name__ == "__main__":
    main()
