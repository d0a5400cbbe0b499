- id: lockstep-smt
  name: lockstep-smt
  description: Prove that the project's graphs give one result under every schedule.
  entry: pre-commit-hook.sh
  language: script
  pass_filenames: false
  files: \.(py|json|ya?ml|toml)$
