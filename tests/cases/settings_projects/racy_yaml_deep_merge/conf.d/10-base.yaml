llm:
  temperature: 0.2
