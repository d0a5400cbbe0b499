#!/bin/sh
# The check imports the project, so it runs from the project's own environment, active or not.
for program in lockstep-smt .venv/bin/lockstep-smt venv/bin/lockstep-smt; do
    command -v "$program" >/dev/null && exec "$program" prove --output-format concise "$@"
done
echo "lockstep-smt is not on PATH, nor in .venv or venv. Install it in the project's environment, and activate that." >&2
exit 2
