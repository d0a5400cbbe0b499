; 001-confluent-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/orderings.yaml
; claim: confluent
; Can two uses of a channel that were dismissed as ordered or exclusive swap or run together? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun clock_left!1 () Int)
(declare-fun clock_publish!1 () Int)
(declare-fun clock_right!1 () Int)
(declare-fun clock_end!1 () Int)

(assert (< clock_left!1 clock_publish!1))
(assert (< clock_right!1 clock_publish!1))
(assert (< clock_publish!1 clock_end!1))
(assert (or
  (<= clock_end!1 clock_left!1)
  (<= clock_end!1 clock_right!1)
  (<= clock_end!1 clock_publish!1)
  (<= clock_publish!1 clock_left!1)
  (<= clock_publish!1 clock_right!1)))

(check-sat)
