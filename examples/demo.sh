#!/bin/sh
# Find a race, replay it, fix it and prove the fix. Needs lockstep-smt on PATH; `make demo` sees to that.
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM
for file in support_desk.json support_graph.py support_graph_fixed.py; do
    cp "$(dirname "$0")/$file" "$folder"
done
cd "$folder"

# step TITLE STATUS ARGUMENT...: run lockstep-smt, and stop unless it exits with STATUS.
step() {
    title=$1 expected=$2
    shift 2
    printf '== %s\n$ lockstep-smt %s\n' "$title" "$*"
    status=0
    lockstep-smt "$@" || status=$?
    if [ "$status" -ne "$expected" ]; then
        echo "demo: expected exit status $expected, got $status" >&2
        exit 1
    fi
    printf '(exit status %s)\n\n' "$status"
}

step "1. Find the race" 1 prove support_desk.json --counterexample race.json
step "2. Replay it, without the solver" 0 replay race.json
step "3. Fix it" 0 fix support_desk.json -o fixed.json
step "4. Prove the fixed graph" 0 prove fixed.json
step "5. Find the same race in a LangGraph graph, from its source" 1 prove support_graph.py:graph
step "6. Prove its fixed twin" 0 prove support_graph_fixed.py:graph
echo "The race was found, replayed and fixed, and the fix is proved."
