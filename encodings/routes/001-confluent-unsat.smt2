; 001-confluent-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/routes.yaml
; claim: confluent
; Can two uses of a channel that were dismissed as ordered or exclusive swap or run together? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun clock_triage!1 () Int)
(declare-fun clock_refund!1 () Int)
(declare-fun clock_answer!1 () Int)
(declare-fun clock_end!1 () Int)
(declare-fun route_triage!1 () Bool)

(assert (< clock_triage!1 clock_refund!1))
(assert (< clock_triage!1 clock_answer!1))
(assert (< clock_refund!1 clock_end!1))
(assert (< clock_answer!1 clock_end!1))
(assert (or
  (<= clock_end!1 clock_refund!1)
  (<= clock_end!1 clock_answer!1)
  (and route_triage!1 (not route_triage!1))))

(check-sat)
