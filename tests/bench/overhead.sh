#!/usr/bin/env bash
# Usage: overhead.sh FORGE REPOSITORY [TASKS]
#
# Prints the seconds that `forge run` takes for each task in a clone of the repository, when the worker and the reviewer
# answer at once and no check runs. Each worker adds a line to another source file. The cache starts empty.
set -euo pipefail
forge=$(realpath "$1") tasks=${3:-20}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git -c advice.detachedHead=false clone --quiet "$2" "$work/repository"
cd "$work/repository"
export FORGE_HOME=$work FORGE_DATA_HOME=$work/data FORGE_CACHE_DIR=$work/cache

cat > "$work/agent.sh" << 'END'
if [ "$1" = worker ]; then
  echo '// Measured.' >> "$(sed -n 's/^Add a comment to //p' | head -n 1)"
  echo '{"answer": "Done."}'
else
  echo '{"answer": {"verdict": "PASS", "findings": []}}'
fi
END
echo '{"harnesses": {"instant": {"command": ["sh", "{here}/agent.sh", "{role}"]}}}' > "$work/models.json"
git ls-files '*.java' '*.ts' | grep -iv test | awk -v tasks="$tasks" 'NR % 13 == 1 && ++count <= tasks {
  printf "{\"id\": \"t%d\", \"prompt\": \"Add a comment to %s\", \"files\": [\"%s\"]}\n", count, $0, $0
}' > "$work/tasks.jsonl"

TIMEFORMAT='%R %U %S'
{ time "$forge" run tasks "$work/tasks.jsonl" --worker instant:worker --reviewer instant:reviewer --execute \
  > "$work/results" 2>&3; } 3>&2 2> "$work/times"
awk -v merged="$(grep -c '"status":"MERGED"' "$work/results")" '{
  printf "%d tasks merged; each took %.2f s, and %.2f s of processor time\n", merged, $1 / merged, ($2 + $3) / merged
}' "$work/times"
