# `refund` and `answer` are unordered and write different replies, but no route runs both.
agents:
  - {name: triage, routes: {money: [refund], other: [answer]}}
  - {name: refund, writes: {reply: refunded}}
  - {name: answer, writes: {reply: answered}}
