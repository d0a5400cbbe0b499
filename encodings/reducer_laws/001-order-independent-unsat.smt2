; 001-order-independent-unsat.smt2, written by lockstep-smt
; target: examples/reducers.py:add_tokens
; claim: order_independent: f(f(s, a), b) == f(f(s, b), a)
; Can the law `order_independent` fail? No: the query is unsat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status unsat)

(declare-fun for_all!1 () Bool)
(declare-fun slot!1 () Real)
(declare-fun b_has!1 (Real) Bool)
(declare-fun a_has!1 (Real) Bool)
(declare-fun s_has!1 (Real) Bool)
(declare-fun s!1 (Real) Int)
(declare-fun a!1 (Real) Int)
(declare-fun b!1 (Real) Int)
(define-fun t!1 () Bool (or (and (<= 0.0 slot!1) (a_has!1 slot!1)) (and (<= 0.0 slot!1) (s_has!1 slot!1))))
(define-fun t!2 () Bool (or (and (<= 0.0 slot!1) (b_has!1 slot!1)) (and (<= 0.0 slot!1) (s_has!1 slot!1))))
(define-fun t!3 () Bool (and (or (and (<= 0.0 slot!1) (b_has!1 slot!1)) t!1) (or (and (<= 0.0 slot!1) (a_has!1 slot!1)) t!2)))
(define-fun t!4 () Int (ite (and (<= 0.0 slot!1) (s_has!1 slot!1)) (s!1 slot!1) 0))
(define-fun t!5 () Int (ite (and (<= 0.0 slot!1) (a_has!1 slot!1)) (+ t!4 (a!1 slot!1)) (s!1 slot!1)))
(define-fun t!6 () Int (ite (and (<= 0.0 slot!1) (b_has!1 slot!1)) (+ t!4 (b!1 slot!1)) (s!1 slot!1)))
(define-fun t!7 () Bool (= (ite (and (<= 0.0 slot!1) (b_has!1 slot!1)) (+ (ite t!1 t!5 0) (b!1 slot!1)) t!5) (ite (and (<= 0.0 slot!1) (a_has!1 slot!1)) (+ (ite t!2 t!6 0) (a!1 slot!1)) t!6)))
(define-fun t!8 () Bool (and
  (= (or (and (<= 0.0 slot!1) (b_has!1 slot!1)) t!1) (or (and (<= 0.0 slot!1) (a_has!1 slot!1)) t!2))
  (or (not t!3) t!7)))

(assert (not for_all!1))
(assert (or for_all!1 (not t!8)))

(check-sat)
