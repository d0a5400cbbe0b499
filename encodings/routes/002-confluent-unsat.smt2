; 002-confluent-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/routes.yaml
; claim: confluent
; With no reduction, can two schedules take different routes or reach different end states? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun clock_A_triage!1 () Int)
(declare-fun clock_B_triage!1 () Int)
(declare-fun clock_A_refund!1 () Int)
(declare-fun clock_B_refund!1 () Int)
(declare-fun clock_A_answer!1 () Int)
(declare-fun clock_B_answer!1 () Int)
(declare-fun clock_A_join!1 () Int)
(declare-fun clock_B_join!1 () Int)
(declare-fun route_triage!1 () Bool)
(declare-fun reply_at_start!1 () Int)
(define-fun t!1 () Int (ite route_triage!1 0 (ite (<= 0 reply_at_start!1) reply_at_start!1 0)))
(define-fun t!2 () Bool (= (ite (and (not route_triage!1) (<= (ite route_triage!1 clock_A_refund!1 0) clock_A_answer!1)) 1 t!1) (ite (and (not route_triage!1) (<= (ite route_triage!1 clock_B_refund!1 0) clock_B_answer!1)) 1 t!1)))

(assert (< 0 clock_A_triage!1))
(assert (< 0 clock_B_triage!1))
(assert (< clock_A_triage!1 clock_A_refund!1))
(assert (< clock_B_triage!1 clock_B_refund!1))
(assert (< clock_A_triage!1 clock_A_answer!1))
(assert (< clock_B_triage!1 clock_B_answer!1))
(assert (< clock_A_refund!1 clock_A_join!1))
(assert (< clock_A_answer!1 clock_A_join!1))
(assert (< clock_B_refund!1 clock_B_join!1))
(assert (< clock_B_answer!1 clock_B_join!1))
(assert (not t!2))

(check-sat)
