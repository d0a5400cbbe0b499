# `search` and `lookup` share a step and add to `hits`. `plan` and `review` both write `status`, in different steps.
semantics: superstep
channels:
  hits: {reducer: sum}
agents:
  - {name: plan, writes: {status: planned}}
  - {name: search, writes: {hits: 1}}
  - {name: lookup, writes: {hits: 2}}
  - {name: review, after: [search, lookup], writes: {status: reviewed}, routes: {again: [plan], done: []}}
edges: [[START, plan], [plan, search], [plan, lookup]]
