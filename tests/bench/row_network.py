"""The network that scores the rows of a file, as `lib/rank/src/row_network.rs` computes it, and its fit."""

from collections.abc import Sequence

import numpy as np
from descent import Weights, descend, shuffled, standardise
from samples import Array, Case

# As in row_network.rs.
UNITS = 32
EPOCHS, BATCH, RATE, DECAY = 10, 32, 0.008, 0.5


def rank_listings(case: Case, file_scores: Array) -> None:
    """Fills in the two signals that follow from the order of the files."""
    if len(case.listed):
        odds = np.exp(file_scores - file_scores.max())
        ranks = np.argsort(np.argsort(-file_scores, kind="stable"))
        case.listings[:, 0] = np.log(odds / odds.sum() + 1e-4)[case.listed]
        case.listings[:, 1] = np.log1p(ranks[case.listed])


class Batch:
    """Some cases end to end. Each has a changed place."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.rows = np.concatenate([case.rows for case in cases]).astype(np.float32)
        self.listings = np.concatenate([case.listings for case in cases])
        self.row_weight = np.concatenate([case.row_weight for case in cases])
        sizes = np.array([(len(case.rows), case.marks[:, 1].max() + 1, len(case.listings)) for case in cases])
        starts = sizes.cumsum(0) - sizes
        self.row_starts = starts[:, 0]
        self.row_case, self.place_case = (np.repeat(np.arange(len(cases)), column) for column in sizes.T[:2])
        self.row_listing = np.concatenate([case.row_listing + at for case, at in zip(cases, starts[:, 2], strict=True)])
        self.mark_row, self.mark_place = np.concatenate(
            [c.marks + at[:2] for c, at in zip(cases, starts, strict=True)]
        ).T
        self.place_worth = np.array([1 / case.answers[1] / len(cases) for case in cases])[self.place_case]
        self.listing_starts = np.flatnonzero(np.diff(self.row_listing, prepend=-1))


def forward(weights: Weights, listings: Array, rows: Array, row_listing: Array) -> tuple[Array, Array]:
    """The hidden units and the score of each row."""
    biases = listings @ weights["listing"] + weights["bias"]
    units = np.maximum(rows @ weights["row"] + biases[row_listing], 0)
    return units, units @ weights["output"] + (listings @ weights["direct"])[row_listing]


def scores(weights: Weights, case: Case) -> Array:
    return forward(weights, case.listings, case.rows.astype(np.float32), case.row_listing)[1]


def gradients(weights: Weights, batch: Batch) -> Weights:
    """The loss is the log-likelihood of each place, under a softmax over all the rows of its case."""
    units, row_scores = forward(weights, batch.listings, batch.rows, batch.row_listing)
    highest = np.maximum.reduceat(row_scores, batch.row_starts)
    odds = batch.row_weight * np.exp(row_scores - highest[batch.row_case])
    chances = odds / np.add.reduceat(odds, batch.row_starts)[batch.row_case]
    of_places = np.bincount(batch.mark_place, chances[batch.mark_row], len(batch.place_case))
    # A place that had no chance is more likely a stray label than a lesson.
    pulls = batch.place_worth / (of_places + 1e-4)
    slopes = chances * np.bincount(batch.place_case, pulls * of_places)[batch.row_case]
    slopes -= chances * np.bincount(batch.mark_row, pulls[batch.mark_place], len(chances))
    slopes = slopes.astype(np.float32)
    of_units = slopes[:, None] * weights["output"] * (units > 0)
    listings = batch.listings[batch.row_listing[batch.listing_starts]]
    return {
        "listing": listings.T @ np.add.reduceat(of_units, batch.listing_starts),
        "row": batch.rows.T @ of_units,
        "bias": of_units.sum(0),
        "output": slopes @ units,
        "direct": np.add.reduceat(slopes, batch.listing_starts) @ listings,
    }


def fit(cases: Sequence[Case]) -> Weights:
    random = np.random.default_rng(0)
    cases = [cases[at] for at in random.permutation(len(cases)) if len(cases[at].marks)]
    batches = [Batch(cases[at : at + BATCH]) for at in range(0, len(cases), BATCH)]
    of_listings, of_rows = standardise(batches, "listings"), standardise(batches, "rows")

    def noise(scale: float, *shape: int) -> Array:
        return scale * random.standard_normal(shape, np.float32)

    weights = {
        "listing": noise(0.05, len(of_listings.mean), UNITS),
        "row": noise(0.08, len(of_rows.mean), UNITS),
        "bias": noise(0, UNITS),
        "output": noise(0.1, UNITS),
        "direct": noise(0, len(of_listings.mean)),
    }
    descend(weights, shuffled(batches, EPOCHS, random), lambda batch: gradients(weights, batch), RATE, DECAY)
    of_listings.undo(weights["listing"], weights["bias"])
    of_listings.undo(weights["direct"], None)
    of_rows.undo(weights["row"], weights["bias"])
    return weights
