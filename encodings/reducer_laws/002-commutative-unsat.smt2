; 002-commutative-unsat.smt2, written by lockstep-smt
; target: examples/reducers.py:add_tokens
; claim: commutative: f(a, b) == f(b, a)
; Can the law `commutative` fail? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun for_all!1 () Bool)
(declare-fun slot!1 () Real)
(declare-fun a_has!1 (Real) Bool)
(declare-fun s_has!1 (Real) Bool)
(declare-fun s!1 (Real) Int)
(declare-fun a!1 (Real) Int)
(define-fun t!1 () Bool (or (and (<= 0.0 slot!1) (a_has!1 slot!1)) (and (<= 0.0 slot!1) (s_has!1 slot!1))))
(define-fun t!2 () Bool (or (and (<= 0.0 slot!1) (s_has!1 slot!1)) (and (<= 0.0 slot!1) (a_has!1 slot!1))))
(define-fun t!3 () Int (ite
  (and (<= 0.0 slot!1) (a_has!1 slot!1))
  (+ (ite (and (<= 0.0 slot!1) (s_has!1 slot!1)) (s!1 slot!1) 0) (a!1 slot!1))
  (s!1 slot!1)))
(define-fun t!4 () Int (ite
  (and (<= 0.0 slot!1) (s_has!1 slot!1))
  (+ (ite (and (<= 0.0 slot!1) (a_has!1 slot!1)) (a!1 slot!1) 0) (s!1 slot!1))
  (a!1 slot!1)))

(assert (not for_all!1))
(assert (or for_all!1 (not (and (= t!1 t!2) (or (not (and t!1 t!2)) (= t!3 t!4))))))

(check-sat)
