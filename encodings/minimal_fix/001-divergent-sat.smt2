; 001-divergent-sat.smt2, written by lockstep-smt
; target: encodings/inputs/minimal_fix.yaml
; claim: divergent
; Can two schedules take different routes or reach different end states? Yes: the query is sat.
(set-info :smt-lib-version 2.6)
(set-logic ALL)
(set-info :status sat)

(declare-fun clock_A_a!1 () Int)
(declare-fun clock_B_a!1 () Int)
(declare-fun clock_A_b!1 () Int)
(declare-fun clock_B_b!1 () Int)
(declare-fun clock_A_c!1 () Int)
(declare-fun clock_B_c!1 () Int)
(declare-fun clock_A_join!1 () Int)
(declare-fun clock_B_join!1 () Int)
(declare-fun index!1 () Int)
(define-fun t!1 () Int (+ index!1 (- (+ (ite (<= clock_A_a!1 clock_A_c!1) 1 0) (ite (<= clock_A_b!1 clock_A_c!1) 1 0)))))
(define-fun t!2 () Int (+ index!1 (- (+ (ite (<= clock_A_a!1 clock_A_b!1) 1 0) (ite (not (<= clock_A_b!1 clock_A_c!1)) 1 0)))))
(define-fun t!3 () Int (+
  index!1
  (- (+ (ite (not (<= clock_A_a!1 clock_A_b!1)) 1 0) (ite (not (<= clock_A_a!1 clock_A_c!1)) 1 0)))))
(define-fun t!4 () Int (ite
  (and (<= 0 t!2) (< t!2 1))
  1
  (ite (and (<= 0 t!3) (< t!3 1)) 0 (ite (and (<= 0 index!1) (< index!1 0)) 0 (- 1)))))
(define-fun t!5 () Int (+ index!1 (- (+ (ite (<= clock_B_a!1 clock_B_c!1) 1 0) (ite (<= clock_B_b!1 clock_B_c!1) 1 0)))))
(define-fun t!6 () Int (+ index!1 (- (+ (ite (<= clock_B_a!1 clock_B_b!1) 1 0) (ite (not (<= clock_B_b!1 clock_B_c!1)) 1 0)))))
(define-fun t!7 () Int (+
  index!1
  (- (+ (ite (not (<= clock_B_a!1 clock_B_b!1)) 1 0) (ite (not (<= clock_B_a!1 clock_B_c!1)) 1 0)))))
(define-fun t!8 () Int (ite
  (and (<= 0 t!6) (< t!6 1))
  1
  (ite (and (<= 0 t!7) (< t!7 1)) 0 (ite (and (<= 0 index!1) (< index!1 0)) 0 (- 1)))))

(assert (< 0 clock_A_a!1))
(assert (< 0 clock_B_a!1))
(assert (< 0 clock_A_b!1))
(assert (< 0 clock_B_b!1))
(assert (< 0 clock_A_c!1))
(assert (< 0 clock_B_c!1))
(assert (< clock_A_c!1 clock_A_join!1))
(assert (< clock_A_b!1 clock_A_join!1))
(assert (< clock_A_a!1 clock_A_join!1))
(assert (< clock_B_c!1 clock_B_join!1))
(assert (< clock_B_b!1 clock_B_join!1))
(assert (< clock_B_a!1 clock_B_join!1))
(assert (not (= (ite (and (<= 0 t!1) (< t!1 1)) 2 t!4) (ite (and (<= 0 t!5) (< t!5 1)) 2 t!8))))

(check-sat)
