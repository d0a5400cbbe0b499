; 003-confluent-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/supersteps.yaml
; claim: confluent
; Can a step within the pair invariant hold two tasks that write one plain channel? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun run_plan!1 () Bool)
(declare-fun run_review!1 () Bool)
(declare-fun run_search!1 () Bool)
(declare-fun run_lookup!1 () Bool)
(declare-fun arrived_search!1 () Bool)
(declare-fun arrived_lookup!1 () Bool)
(define-fun t!1 () Bool (or
  (and run_plan!1 run_review!1)
  (and run_plan!1 run_search!1)
  (and run_plan!1 run_lookup!1)
  (and run_plan!1 arrived_search!1)
  (and run_plan!1 arrived_lookup!1)
  (and run_review!1 run_search!1)
  (and run_review!1 run_lookup!1)
  (and run_review!1 arrived_search!1)
  (and run_review!1 arrived_lookup!1)
  (and run_search!1 arrived_search!1)
  (and run_search!1 arrived_lookup!1)
  (and run_lookup!1 arrived_search!1)
  (and run_lookup!1 arrived_lookup!1)
  (and arrived_search!1 arrived_lookup!1)))

(assert (not t!1))
(assert (< 1 (+ (ite run_plan!1 1 0) (ite run_review!1 1 0))))

(check-sat)
