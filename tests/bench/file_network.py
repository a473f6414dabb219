"""The network that orders a packet's files, as `lib/rank/src/network.rs` computes it, and its fit."""

from collections.abc import Sequence

import numpy as np
from descent import Weights, descend, shuffled, standardise, sums
from samples import Array, Case

# These five are those of network.rs.
NETWORKS, HIT_UNITS, FILE_UNITS, ALL_WORDS, FIRST_SCORE_PART = 5, 16, 32, 4, 0.25
EPOCHS, BATCH, RATE, DECAY, DROPOUT = 10, 32, 0.008, 0.5, 0.1


class Batch:
    """Some cases end to end, with the indexes that tie their rows together."""

    def __init__(self, cases: Sequence[Case]) -> None:
        def joined(name: str) -> Array:
            return np.concatenate([getattr(case, name) for case in cases])

        self.count = len(cases)
        self.words, self.files, self.hits = joined("words"), joined("files"), joined("hits")
        self.likelihoods, self.changed = joined("likelihoods")[:, None], joined("changed")
        self.shares = self.words[:, :1].copy()
        self.answers = np.array([case.answers[0] for case in cases])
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
    random = np.random.default_rng(seed)
    cases = [cases[at] for at in random.permutation(len(cases)) if cases[at].changed.any()]
    batches = [Batch(cases[at : at + BATCH]) for at in range(0, len(cases), BATCH)]
    scales = {name: standardise(batches, name) for name in ("words", "hits", "files")}

    def noise(scale: float, *shape: int) -> Array:
        return scale * random.standard_normal(shape, np.float32)

    word, hit, summary = len(scales["words"].mean), len(scales["hits"].mean), len(scales["files"].mean) + HIT_UNITS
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

    def gradients(batch: Batch) -> Weights:
        kept = (random.random((batch.count, FILE_UNITS)) > DROPOUT).astype(np.float32) / (1 - DROPOUT)
        return Pass(weights, batch, kept[batch.file_case]).gradients()

    descend(weights, shuffled(batches, EPOCHS, random), gradients, RATE, DECAY)

    # `gate` and `direct` need no bias: it would move all words, or all files, alike.
    for name, signals, bias in [
        ("gate", "words", None),
        ("word", "words", "hit_bias"),
        ("hit", "hits", "hit_bias"),
        ("file", "files", "file_bias"),
        ("context", "files", "file_bias"),
        ("direct", "files", None),
    ]:
        scales[signals].undo(weights[name], weights[bias] if bias else None)
    return weights


def scores(networks: Sequence[Weights], case: Case) -> Array:
    mean = np.mean([Pass(weights, Batch([case])).scores for weights in networks], 0)
    return np.asarray((1 - FIRST_SCORE_PART) * mean + FIRST_SCORE_PART * np.log(case.likelihoods + 1e-9))
