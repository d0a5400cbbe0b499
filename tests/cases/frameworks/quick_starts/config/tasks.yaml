survey:
  description: Survey {topic}.
  expected_output: A short report.
  agent: analyst
  output_file: report.md
