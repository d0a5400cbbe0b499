# A supervisor retries a refund until it passes review, and nothing is paid without approval.
semantics: superstep
channels:
  audit: {reducer: append}
agents:
  - name: supervisor
    reads: [request, feedback]
    writes: [plan]
    routes: {work: [price, check_policy], give_up: escalate}
  - {name: price, reads: [plan], writes: [amount], cost: 2}
  - {name: check_policy, reads: [plan], writes: [policy]}
  - name: review
    after: [price, check_policy]
    reads: [amount, policy]
    writes: [feedback, audit]
    routes: {approve: pay, retry: supervisor}
  - {name: pay, reads: [amount], writes: [audit]}
  - {name: escalate, reads: [feedback], writes: [audit]}
entry: [supervisor]
requirements:
  - {gate: pay, after: review, route: approve}
  - {termination: {supervisor: 3}, recursion_limit: 12}
