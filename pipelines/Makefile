# Maps a repository a stage at a time, and repeats only the stages whose input changed.
#
#   make -f pipelines/Makefile                          the map, in .forge/map.jsonl
#   make -f pipelines/Makefile checks SINCE=origin/main  the commands for a change, in .forge/checks.jsonl
#   make -f pipelines/Makefile tests SINCE=origin/main   the affected tests, in .forge/tests.jsonl
#
# The scan always runs, since only it can tell whether the tree changed. `--output` leaves a file with equal bytes
# untouched, so make then finds the later stages up to date. A stage that fails leaves its last good file in place.

ROOT ?= .
SINCE ?= origin/main
# Inside the repository this must be a directory that the scan skips, as it does .forge.
OUT ?= .forge

# Recipes read these from the environment, so that no shell parses a path or the name of a branch.
export ROOT SINCE

# A selection that failed must not be left for another job to run.
.DELETE_ON_ERROR:

.PHONY: map checks tests clean always

map: $(OUT)/map.jsonl
checks: $(OUT)/checks.jsonl
tests: $(OUT)/tests.jsonl

$(OUT)/scan.jsonl: always | $(OUT)/.gitignore
	forge-scan --root="$$ROOT" --output $@

$(OUT)/facts.jsonl: $(OUT)/scan.jsonl
	forge-parse --output $@ < $<

$(OUT)/map.jsonl: $(OUT)/facts.jsonl
	forge-link --output $@ < $<

# A selection also depends on Git's history, which make cannot see. It fails if it leaves changed code untested.
$(OUT)/checks.jsonl: $(OUT)/map.jsonl always
	forge-select-checks --graph $< --since="$$SINCE" --commands --output $@

$(OUT)/tests.jsonl: $(OUT)/map.jsonl always
	forge-select-checks --graph $< --since="$$SINCE" --tests --output $@

$(OUT)/.gitignore:
	mkdir -p $(@D)
	printf '%s\n' .gitignore '*.jsonl' > $@

clean:
	rm -f $(addprefix $(OUT)/,scan.jsonl facts.jsonl map.jsonl checks.jsonl tests.jsonl)
