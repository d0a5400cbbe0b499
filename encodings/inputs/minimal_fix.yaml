# Three agents append to one list in any order. Two orderings make a chain of them.
channels:
  notes: {reducer: append}
agents:
  - {name: a, writes: {notes: [A]}}
  - {name: b, writes: {notes: [B]}}
  - {name: c, writes: {notes: [C]}}
