; 002-confluent-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/orderings.yaml
; claim: confluent
; With no reduction, can two schedules take different routes or reach different end states? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun clock_A_left!1 () Int)
(declare-fun clock_B_left!1 () Int)
(declare-fun clock_A_right!1 () Int)
(declare-fun clock_B_right!1 () Int)
(declare-fun clock_A_publish!1 () Int)
(declare-fun clock_B_publish!1 () Int)
(declare-fun clock_A_join!1 () Int)
(declare-fun clock_B_join!1 () Int)
(define-fun t!1 () Int (ite
  (<= (ite (<= clock_A_left!1 clock_A_right!1) clock_A_right!1 clock_A_left!1) clock_A_publish!1)
  2
  (ite (<= clock_A_left!1 clock_A_right!1) 1 0)))
(define-fun t!2 () Int (ite
  (<= (ite (<= clock_B_left!1 clock_B_right!1) clock_B_right!1 clock_B_left!1) clock_B_publish!1)
  2
  (ite (<= clock_B_left!1 clock_B_right!1) 1 0)))

(assert (< 0 clock_A_left!1))
(assert (< 0 clock_B_left!1))
(assert (< 0 clock_A_right!1))
(assert (< 0 clock_B_right!1))
(assert (< clock_A_left!1 clock_A_publish!1))
(assert (< clock_A_right!1 clock_A_publish!1))
(assert (< clock_B_left!1 clock_B_publish!1))
(assert (< clock_B_right!1 clock_B_publish!1))
(assert (< clock_A_publish!1 clock_A_join!1))
(assert (< clock_B_publish!1 clock_B_join!1))
(assert (not (= t!1 t!2)))

(check-sat)
