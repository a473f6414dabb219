#!/usr/bin/env python3
"""Times the answer after an edit, for source files drawn at random from a copy of any directory.

Each edit adds a method or function to one file, and is undone before the next. Prints a row of a Markdown table.
"""

import argparse
import os
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from timing import add_function, base_of, build_forge, measure

SUFFIXES = {".go", ".java", ".js", ".jsx", ".py", ".ts", ".tsx", ".vue"}
HEAD = "| Tree | Files | Nothing changed (ms) | After an edit: median | 9 of 10 | Linked whole |\n" + "|---" * 6 + "|"
# A file that is younger than this is read again by every answer.
SETTLING_SECONDS = 0.06


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path, help="the tree to map; it is copied, never changed")
    parser.add_argument("--edits", type=int, default=50, help="how many files to edit (default 50)")
    parser.add_argument("--copies", type=int, default=1, help="map this many copies side by side (default 1)")
    parser.add_argument("--forge", type=Path, metavar="DIR", help="use the forge programs in DIR instead of building")
    args = parser.parse_args()
    forge = (args.forge or build_forge()).resolve() / "forge"

    with tempfile.TemporaryDirectory() as temporary:
        tree, cache = Path(temporary, "tree"), Path(temporary, "cache")
        left_out = shutil.ignore_patterns(".git", "node_modules")
        for copy in range(args.copies):
            shutil.copytree(args.directory, tree / f"copy-{copy}", symlinks=True, ignore=left_out)
        (tree / "asked.ts").write_text("export function askedByBenchmark() {}")
        files = sorted(path for path in tree.rglob("*") if path.is_file() and not path.is_symlink())
        environment = {"PATH": os.environ["PATH"], "FORGE_CACHE_DIR": str(cache)}

        def answer() -> float:
            command = [str(forge), "query", "--root", ".", "symbol", "askedByBenchmark"]
            return 1000 * measure([command], tree, environment).seconds

        unchanged, edited, whole = [], [], 0
        sources = [path for path in files if path.suffix in SUFFIXES]
        for path in random.Random(0).sample(sources, min(args.edits, len(sources))):
            time.sleep(SETTLING_SECONDS)
            answer()
            unchanged.append(answer())
            text, base = path.read_bytes(), base_of(cache)
            add_function(path, "added")
            edited.append(answer())
            whole += base_of(cache) != base
            path.write_bytes(text)

    times = [statistics.median(unchanged), statistics.median(edited), statistics.quantiles(edited, n=10)[-1]]
    cells = [args.directory.resolve().name, f"{len(files) - 1:,}", *(f"{value:.0f}" for value in times)]
    print(HEAD, f"| {' | '.join(cells)} | {whole} of {len(edited)} |", sep="\n")


if __name__ == "__main__":
    main()
