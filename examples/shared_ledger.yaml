# Agents share a ledger. What comes from outside is verified before it is booked, and no entry is ever lost.
channels:
  claims: {reducer: union}
  ledger: {reducer: union}
agents:
  - {name: read_mail, reads: [inbox], writes: [claims]}
  - {name: browse, writes: [claims]}
  - {name: verify, reads: [claims], writes: [facts]}
  - {name: book_facts, reads: [facts], writes: [ledger]}
  - {name: book_fees, reads: [price_list], writes: [ledger]}
  - {name: report, reads: [ledger], writes: [summary]}
requirements:
  - {provenance: ledger, untrusted: [inbox, browse], through: verify}
  - {retention: ledger}
