# Two searches run in parallel, and a critic sends the draft back for as many rounds as it likes.
# The searches share two channels, but a set union and a sum come out the same in any order.
name: research_loop
channels:
  sources: {reducer: union}
  tokens: {reducer: sum}
agents:
  - name: plan
    reads: [question, feedback]
    writes: [queries]
  - name: search_web
    after: [plan]
    reads: [queries]
    writes: [sources, tokens]
    cost: 3
  - name: search_papers
    after: [plan]
    reads: [queries]
    writes: [sources, tokens]
    cost: 5
  - name: write
    after: [search_web, search_papers]
    reads: [sources]
    writes: [draft]
  - name: critic
    after: [write]
    reads: [draft]
    writes: [feedback]
    routes:
      revise: [plan]
      accept: [publish]
  - name: publish
    reads: [draft]
    writes: [report]
