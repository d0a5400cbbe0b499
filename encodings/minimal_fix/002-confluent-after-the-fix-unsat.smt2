; 002-confluent-after-the-fix-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/minimal_fix.yaml
; claim: confluent after the fix: a before b, b before c
; Can two uses of a channel that were dismissed as ordered or exclusive swap or run together? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun clock_a!1 () Int)
(declare-fun clock_b!1 () Int)
(declare-fun clock_c!1 () Int)
(declare-fun clock_end!1 () Int)

(assert (< clock_a!1 clock_b!1))
(assert (< clock_b!1 clock_c!1))
(assert (< clock_c!1 clock_end!1))
(assert (or
  (<= clock_end!1 clock_a!1)
  (<= clock_end!1 clock_b!1)
  (<= clock_end!1 clock_c!1)
  (<= clock_b!1 clock_a!1)
  (<= clock_c!1 clock_a!1)
  (<= clock_c!1 clock_b!1)))

(check-sat)
