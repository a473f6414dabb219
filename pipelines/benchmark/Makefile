# From cases to a report, with the example runner. `runner.py --help` says what WORKER and REVIEWER read and print.
#
#   make -f pipelines/benchmark/Makefile CASES=../cases.json MODEL=../model.json \
#     WORKER=my-agent REVIEWER=my-reviewer RUNNER_FLAGS=--run-checks
#
# The planner always runs, since only it can tell whether the tree changed. It leaves an equal plan untouched, so the
# runs, which cost money, are repeated only for a new plan.

ROOT ?= .
REPETITIONS ?= 1
# Inside the repository this must be a directory that the scan skips, as it does .forge.
OUT ?= .forge/benchmark
RUNNER := $(dir $(lastword $(MAKEFILE_LIST)))runner.py

# Recipes read these from the environment, so that no shell parses a path or a command.
export ROOT CASES MODEL REPETITIONS WORKER REVIEWER
SHELL := bash
.SHELLFLAGS := -e -o pipefail -c

.PHONY: report always

report: $(OUT)/report.html $(OUT)/report.markdown $(OUT)/report.csv $(OUT)/report.json $(OUT)/report.text
	@cat $(OUT)/report.text

$(OUT)/plan.jsonl: always | $(OUT)/.gitignore
	forge-bench-plan --root="$$ROOT" --cases="$${CASES:?}" --model-config="$${MODEL:?}" \
	  --repetitions="$$REPETITIONS" --output $@

# If the runner stops, what it had observed stays in the partial file, which can be evaluated as it is.
$(OUT)/observations.jsonl: $(OUT)/plan.jsonl
	mkdir -p $(OUT)/evidence
	forge-bench-plan --runs-of $< | python3 $(RUNNER) --worker="$${WORKER:?}" --reviewer="$${REVIEWER:?}" \
	  --evidence $(OUT)/evidence $(RUNNER_FLAGS) > $@.partial
	mv $@.partial $@

$(OUT)/report.%: $(OUT)/plan.jsonl $(OUT)/observations.jsonl
	forge-bench-eval --plan $< --observations $(OUT)/observations.jsonl --format $* --output $@

$(OUT)/.gitignore:
	mkdir -p $(@D)
	printf '/%s\n' .gitignore evidence plan.jsonl 'observations.*' 'report.*' > $@
