"""Prints scipy.json, the values that forge's statistics are tested against.

pip install scipy && python tests/statistics/reference.py > tests/statistics/scipy.json
"""

import json
import random
import statistics

import scipy  # type: ignore[import-not-found, import-untyped, unused-ignore]  # Only this script needs SciPy.


def mean_record(values: list[float]) -> dict[str, object]:
    low, high = scipy.stats.ttest_1samp(values, 0).confidence_interval(0.95)
    return {"values": values, "median": statistics.median(values), "low": low, "high": high}


def rate_record(successes: int, trials: int) -> dict[str, object]:
    test = scipy.stats.binomtest(successes, trials)
    low, high = test.proportion_ci(0.95, method="wilson")
    return {"successes": successes, "trials": trials, "low": low, "high": high, "pValue": test.pvalue}


def lines(records: list[dict[str, object]]) -> str:
    return ",\n".join(f"    {json.dumps(record)}" for record in records)


generator = random.Random(1)
shapes = [(5, -3500, 900), (6, 0, 1), (7, 1e12, 50), (12, 0.4, 3), (30, -20, 400), (61, 5, 5), (100, -8000, 30000)]
means = [mean_record([round(generator.gauss(mean, spread), 2) for _ in range(count)]) for count, mean, spread in shapes]
splits = [(successes, trials) for trials in (1, 2, 5, 6, 9) for successes in range(trials + 1)]
splits += [(0, 100), (39, 100), (40, 100), (49, 99), (50, 100), (93, 100), (1, 1000), (468, 1000), (1000, 1000)]
rates = [rate_record(*split) for split in splits]
print(
    f'{{\n  "scipy": "{scipy.__version__}",\n  "means": [\n{lines(means)}\n  ],\n  "rates": [\n{lines(rates)}\n  ]\n}}'
)
