; 001-confluent-unsat.smt2, written by lockstep-smt
; target: encodings/inputs/supersteps.yaml
; claim: confluent
; Can swapping two writes change the result of the `sum` reducer? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun state!1 () Int)
(declare-fun first!1 () Int)
(declare-fun second!1 () Int)

(assert (not (= (+ (+ state!1 first!1) second!1) (+ (+ state!1 second!1) first!1))))

(check-sat)
