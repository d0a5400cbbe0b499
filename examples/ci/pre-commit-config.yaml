# Add to .pre-commit-config.yaml. Replace OWNER and COMMIT, and install lockstep-smt beside your project.
repos:
  - repo: https://github.com/OWNER/lockstep-smt
    rev: COMMIT
    hooks:
      - id: lockstep-smt
        args: ["src/agent/graph.py:graph"]
