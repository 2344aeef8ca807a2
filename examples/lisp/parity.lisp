; Two procedures that call each other ten million times, in no more stack than one call needs.
(define (even? n) (if (eq? n 0) #t (odd? (- n 1))))
(define (odd? n) (if (eq? n 0) #f (even? (- n 1))))

(display (even? 10000001))                              ; => #f
(newline)
