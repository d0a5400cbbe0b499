# `left` and `right` write different drafts in either order. `publish` comes after both, and overwrites them.
dependencies: explicit
agents:
  - {name: left, writes: {draft: L}}
  - {name: right, writes: {draft: R}}
  - {name: publish, after: [left, right], writes: {draft: final}}
