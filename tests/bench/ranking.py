#!/usr/bin/env python3
"""Fits the network that orders a packet's files (`lib/context/src/rank/network.rs`) on the commits of Git repositories.

`collect` clones a repository, checks out several of its past commits, and saves what the forge-pack on PATH knows of
the tasks that followed each. `fit` reads such files and prints the text of `weights.in`. With `--check` it also reports
on files that it did not fit on, which is the only evidence that a change helps.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Weights = dict[str, Array]

# These four are those of network.rs.
NETWORKS, HIT_UNITS, FILE_UNITS, ALL_WORDS = 3, 16, 32, 4
BASES, LONGEST_SPAN, FEWEST_CASES = 6, 3600, 30
EPOCHS, BATCH, RATE, DECAY, DROPOUT = 8, 32, 0.008, 0.3, 0.1


@dataclass
class Case:
    """The network's inputs for one task, and which of its files the commit changed."""

    words: Array
    files: Array
    hits: Array
    places: Array
    likelihoods: Array
    changed: Array
    # All the changed files, with those that the shortlist lacks.
    answers: Array


def run(*command: str, text: str = "") -> list[str]:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout.split("\n")[:-1]


def cases_at(root: str, mined: list[Any], *options: str) -> Iterator[Case]:
    tasks = json.dumps([{"id": case["id"], "query": case["query"]} for case in mined])
    lines = run("forge-pack", "--root", root, "--tasks", "-", "--signals", *options, text=tasks)
    for case, sample in zip(mined, map(json.loads, lines), strict=True):
        if sample["hits"]:
            yield Case(
                places=np.array(sample["places"], np.int32),
                changed=np.isin(sample["paths"], case["expectedFiles"]),
                answers=np.array(len(case["expectedFiles"])),
                **{name: np.array(sample[name], np.float32) for name in ("words", "files", "hits", "likelihoods")},
            )


def collect(repository: str) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as directory:
        root, cache = f"{directory}/clone", f"--cache-dir={directory}/cache"
        run("git", "clone", "--quiet", "--shared", "--no-checkout", repository, root)
        commits = run("git", "-C", root, "rev-list", "--first-parent", "HEAD")
        span = min(len(commits) * 3 // 4, LONGEST_SPAN)
        bases, seen = {}, set[str]()
        for base in (commits[span * nth // BASES] for nth in range(BASES, 0, -1)):
            # This fails, and prints nothing, when no commit makes a case.
            mining = ["forge-pack", "--root", root, "--mine-cases", base]
            lines = subprocess.run(mining, capture_output=True, check=False).stdout
            bases[base] = [case for case in map(json.loads, lines.splitlines()) if case["id"] not in seen]
            seen.update(case["id"] for case in bases[base])
        for base, mined in bases.items():
            if len(mined) >= FEWEST_CASES:
                run("git", "-C", root, "checkout", "--quiet", "--force", base)
                yield from cases_at(root, mined, cache)
                # The same weights must serve when there is no history, and when no file may be read.
                yield from cases_at(root, mined[:6], cache, "--no-history")
                yield from cases_at(root, mined[6:9], cache, "--no-verify")


def save(path: Path, cases: Sequence[Case]) -> None:
    arrays: Any = {f"{at}.{name}": array for at, case in enumerate(cases) for name, array in vars(case).items()}
    np.savez(path, **arrays)


def load(path: Path) -> list[Case]:
    arrays, names = np.load(path), Case.__dataclass_fields__
    return [Case(**{name: arrays[f"{at}.{name}"] for name in names}) for at in range(len(arrays) // len(names))]


def sums(rows: Array, groups: Array, count: int) -> Array:
    """The sum of the rows of each group."""
    width = rows.shape[1]
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, rows.ravel(), count * width).reshape(count, width).astype(np.float32)


class Batch:
    """Some cases end to end, with the indexes that tie their rows together."""

    def __init__(self, cases: Sequence[Case]) -> None:
        def joined(name: str) -> Array:
            return np.concatenate([getattr(case, name) for case in cases])

        self.count = len(cases)
        self.words, self.files, self.hits = joined("words"), joined("files"), joined("hits")
        self.likelihoods, self.changed = joined("likelihoods")[:, None], joined("changed")
        self.shares = self.words[:, :1].copy()
        self.answers = np.array([case.answers for case in cases])
        sizes = np.array([(len(case.files), len(case.words)) for case in cases])
        starts = sizes.cumsum(0) - sizes
        self.file_starts = starts[:, 0]
        self.file_case, self.word_case = (np.repeat(np.arange(self.count), column) for column in sizes.T)
        self.hit_file, self.hit_word = np.concatenate([c.places + at for c, at in zip(cases, starts, strict=True)]).T
        # Each changed file against each unchanged one of its case.
        right = np.flatnonzero(self.changed)
        nth, self.wrong = np.nonzero((self.file_case[right, None] == self.file_case) & ~self.changed)
        self.right = right[nth]

    def by_case(self, rows: Array) -> Array:
        return np.add.reduceat(rows, self.file_starts)


class Pass:
    """The network's scores for a batch. `kept` scales its second layer, for dropout."""

    def __init__(self, weights: Weights, batch: Batch, kept: Array | float = 1) -> None:
        self.weights, self.batch, self.kept = weights, batch, kept
        gates = batch.shares * np.exp(batch.words @ weights["gate"])[:, None]
        self.gates = gates / (sums(gates, batch.word_case, batch.count)[batch.word_case] + 1e-6)
        biases = batch.words @ weights["word"] + weights["hit_bias"]
        self.hit_units = np.maximum(batch.hits @ weights["hit"] + biases[batch.hit_word], 0)
        of_words = sums(ALL_WORDS * self.gates[batch.hit_word] * self.hit_units, batch.hit_file, len(batch.files))
        self.summaries = np.hstack([batch.files, of_words])
        self.averages = batch.by_case(batch.likelihoods * self.summaries)
        biases = self.averages @ weights["context"] + weights["file_bias"]
        self.file_units = np.maximum(self.summaries @ weights["file"] + biases[batch.file_case], 0) * kept
        self.scores = self.file_units @ weights["output"] + self.summaries @ weights["direct"]

    def loss_slopes(self) -> Array:
        """By score. The loss is half the log-likelihood of each changed file against the unchanged ones, and twice a
        smooth count of the files above it, which levels off past the first ten as recall does."""
        batch, count = self.batch, len(self.scores)
        worth = batch.changed / batch.answers[batch.file_case] / batch.count
        odds = np.exp(self.scores - np.maximum.reduceat(self.scores, batch.file_starts)[batch.file_case])
        rivals = batch.by_case(odds * ~batch.changed)[batch.file_case] + 1e-20
        chance = odds / (odds + rivals)
        # A file that had no chance is more likely a stray label than a lesson.
        pulls = worth * (1 - chance) * chance / (chance + 0.003)
        slopes = 0.5 * (odds * ~batch.changed / rivals * batch.by_case(pulls)[batch.file_case] - pulls)
        above = 0.5 + 0.5 * np.tanh((self.scores[batch.wrong] - self.scores[batch.right]) / 2)
        place = np.bincount(batch.right, above, count)
        pushes = (worth * 16 / (place + 8) ** 2)[batch.right] * above * (1 - above)
        slopes += np.bincount(batch.wrong, pushes, count) - np.bincount(batch.right, pushes, count)
        return np.asarray(slopes, np.float32)

    def gradients(self) -> Weights:
        weights, batch, scores, own = self.weights, self.batch, self.loss_slopes(), self.batch.files.shape[1]
        file_units = scores[:, None] * weights["output"] * self.kept * (self.file_units > 0)
        cases = batch.by_case(file_units)
        of_words = file_units @ weights["file"][own:].T + scores[:, None] * weights["direct"][own:]
        of_words += batch.likelihoods * (cases @ weights["context"][own:].T)[batch.file_case]
        weighed = ALL_WORDS * self.gates[batch.hit_word] * of_words[batch.hit_file]
        hit_units = weighed * (self.hit_units > 0)
        words = sums(hit_units, batch.hit_word, len(batch.words))
        gates = sums((weighed * self.hit_units).sum(1, keepdims=True), batch.hit_word, len(batch.words))
        gates -= self.gates * sums(gates, batch.word_case, batch.count)[batch.word_case]
        return {
            "gate": gates[:, 0] @ batch.words,
            "word": batch.words.T @ words,
            "hit": batch.hits.T @ hit_units,
            "hit_bias": words.sum(0),
            "file": self.summaries.T @ file_units,
            "context": self.averages.T @ cases,
            "file_bias": cases.sum(0),
            "output": scores @ self.file_units,
            "direct": scores @ self.summaries,
        }


def fit(cases: Sequence[Case], seed: int) -> Weights:
    """Runs AdamW on standardised signals, and gives weights for the signals as they are."""
    random = np.random.default_rng(seed)
    cases = [cases[at] for at in random.permutation(len(cases)) if cases[at].changed.any()]
    batches = [Batch(cases[at : at + BATCH]) for at in range(0, len(cases), BATCH)]
    means, spreads = {}, {}
    for name in ("words", "hits", "files"):
        rows = np.concatenate([getattr(batch, name) for batch in batches[:100]])
        means[name], spreads[name] = rows.mean(0), rows.std(0) + 0.05
        for batch in batches:
            setattr(batch, name, (getattr(batch, name) - means[name]) / spreads[name])

    def noise(scale: float, *shape: int) -> Array:
        return scale * random.standard_normal(shape, np.float32)

    word, hit, summary = len(means["words"]), len(means["hits"]), len(means["files"]) + HIT_UNITS
    weights = {
        "gate": noise(0, word),
        "word": noise(0.03, word, HIT_UNITS),
        "hit": noise(0.15, hit, HIT_UNITS),
        "hit_bias": noise(0, HIT_UNITS) + 0.5,
        "file": noise(0.06, summary, FILE_UNITS),
        "context": noise(0, summary, FILE_UNITS),
        "file_bias": noise(0, FILE_UNITS),
        "output": noise(0.1, FILE_UNITS),
        "direct": noise(0, summary),
    }
    moments = {name: np.zeros((2, *array.shape), np.float32) for name, array in weights.items()}
    order = np.concatenate([random.permutation(len(batches)) for _ in range(EPOCHS)])
    for step, batch in enumerate((batches[at] for at in order), 1):
        kept = (random.random((batch.count, FILE_UNITS)) > DROPOUT).astype(np.float32) / (1 - DROPOUT)
        rate = RATE * min(step / 30, 1) * (1 - step / len(order))
        for name, gradient in Pass(weights, batch, kept[batch.file_case]).gradients().items():
            first, second = moments[name]
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            weights[name] -= rate * (first / (np.sqrt(second / (1 - 0.99**step)) + 1e-7) + DECAY * weights[name])

    # `gate` and `direct` need no bias: it would move all words, or all files, alike.
    for name, signals, bias in [
        ("gate", "words", None),
        ("word", "words", "hit_bias"),
        ("hit", "hits", "hit_bias"),
        ("file", "files", "file_bias"),
        ("context", "files", "file_bias"),
        ("direct", "files", None),
    ]:
        rows = weights[name][: len(means[signals])]
        rows[:] = (rows.T / spreads[signals]).T
        if bias:
            weights[bias] -= means[signals] @ rows
    return weights


def figures(networks: Sequence[Weights], cases: Sequence[Case]) -> Array:
    """Recall at 5 and at 10 and the reciprocal rank, by the network alone: a packet also puts named files first."""
    rows = []
    for case in cases:
        scores = np.sum([Pass(weights, Batch([case])).scores for weights in networks], 0)
        found = case.changed[np.argsort(-scores)]
        rows.append(
            [found[:5].sum() / case.answers, found[:10].sum() / case.answers, found.max() / (found.argmax() + 1)]
        )
    return np.asarray(np.mean(rows, 0))


def as_rust(networks: Sequence[Weights]) -> str:
    def literal(array: Array) -> str:
        if array.ndim > 1:
            return "[\n" + "".join(f"        {literal(row)},\n" for row in array) + "    ]"
        return "[" + ", ".join(f"{value:.4f}" for value in array) + "]"

    def network(weights: Weights) -> str:
        return "Weights {\n" + "".join(f"    {name}: {literal(array)},\n" for name, array in weights.items()) + "}"

    return f"// Generated by tests/bench/ranking.py. Do not edit.\n[{', '.join(map(network, networks))}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    collecting, fitting = verbs.add_parser("collect"), verbs.add_parser("fit")
    collecting.add_argument("repository", help="a full clone, which is left as it is")
    collecting.add_argument("output", type=Path, help="the .npz file to write")
    fitting.add_argument("collected", nargs="+", type=Path)
    fitting.add_argument("--check", nargs="+", type=Path, default=[], help="collected files to leave out and report on")
    arguments = parser.parse_args()
    if arguments.verb == "collect":
        save(arguments.output, list(collect(arguments.repository)))
        return
    cases = [case for path in arguments.collected if path not in arguments.check for case in load(path)]
    networks = [fit(cases, seed) for seed in range(NETWORKS)]
    for path in arguments.check:
        print(path.stem, *(f"{figure:.3f}" for figure in figures(networks, load(path))), file=sys.stderr)
    print(as_rust(networks))


if __name__ == "__main__":
    main()
