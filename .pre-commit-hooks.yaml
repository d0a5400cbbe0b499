# The check imports the project, so it runs in the project's own environment, on its configured targets.
- id: lockstep-smt
  name: lockstep-smt
  description: Prove that the project's graphs give one result under every schedule.
  entry: lockstep-smt prove --output-format concise
  language: system
  pass_filenames: false
  files: \.(py|json|ya?ml|toml)$
