#!/bin/sh
# A planner, worker and reviewer for tests. A prompt names its job on a line "job NAME", and the file jobs/NAME.ROLE beside
# this script says what to do. Without one, a worker writes NAME.txt and a reviewer passes the change.
# shellcheck disable=SC2317 # The jobs call these functions.
role=$1 model=$2 here=${0%/*}
prompt=$(cat)
job=${prompt#*"
job "}
job=${job%%[!a-z0-9-]*}
call=1
while [ -e "$here/prompts/$job.$role.$call" ]; do call=$((call + 1)); done
printf '%s\n' "$prompt" > "$here/prompts/$job.$role.$call"
echo "start $job $role $model" >> "$here/calls"

# Prints the last event. The log is never one step behind it, even if forge is killed.
finish() {
  trap '' TERM
  printf '%s\n' "$1"
  echo "end $job $role $model" >> "$here/calls"
  exit 0
}
answer() { finish "{\"answer\": $1, \"usage\": {\"inputTokens\": 7, \"outputTokens\": 3}}"; }
pass() { answer '{"verdict": "PASS", "findings": []}'; }
fail() { answer "{\"verdict\": \"FAIL\", \"findings\": [{\"severity\": \"$1\", \"confirmed\": ${2:-true}, \"path\": \"a.txt\", \"line\": 1, \"text\": \"it is wrong\"}]}"; }
# Ends an answer with a lesson of this kind, text and path, and then with the rest.
teach() { answer "\"Lesson: {\\\"kind\\\": \\\"$1\\\", \\\"text\\\": \\\"$2\\\", \\\"path\\\": \\\"$3\\\"}\\n$4\""; }
stop() { finish "{\"failure\": $1}"; }
told() { case $prompt in *"$1"*) ;; *) return 1 ;; esac }
await() { until [ -e "$1" ]; do sleep 0.02; done; }

if [ -e "$here/jobs/$job.$role" ]; then
  # shellcheck disable=SC1090 # Each test writes its own.
  . "$here/jobs/$job.$role"
elif [ "$role" = worker ]; then
  echo "$job" > "$job.txt"
fi
[ "$role" = worker ] || pass
answer '"Done."'
