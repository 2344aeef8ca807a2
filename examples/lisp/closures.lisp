; Closures, lists and the forms of the language. What follows `=>` is the line that is printed.
(define (show value) (display value) (newline))

(define (make-counter)
  (let ((count 0))
    (lambda () (set! count (+ count 1)) count)))
(define tick (make-counter))
(define tock (make-counter))
(show (list (tick) (tick) (tock) (tick)))               ; => (1 2 1 3)

(define (map f items)
  (if (null? items) '() (cons (f (car items)) (map f (cdr items)))))
(define (compose f g) (lambda (x) (f (g x))))
(show (map (compose car cdr) '((a 1) (b (2 3)) (c #t)))) ; => (1 (2 3) #t)
(show (map (lambda (op) (op -17 5)) (list + - * quotient remainder < cons)))
                                                        ; => (-12 -22 -85 -3 -2 #t (-17 . 5))

(define (derive sum x)
  (define (is? op) (eq? (car sum) op))
  (define (left) (car (cdr sum)))
  (define (right) (car (cdr (cdr sum))))
  (cond ((not (pair? sum)) (if (eq? sum x) 1 0))
        ((is? '+) (list '+ (derive (left) x) (derive (right) x)))
        (else (list '+ (list '* (derive (left) x) (right)) (list '* (left) (derive (right) x))))))
(show (derive '(+ (* x x) 3) 'x))                       ; => (+ (+ (* 1 x) (* x 1)) 0)

(define (factorial n)
  (let loop ((n n) (product 1))
    (if (> n 1) (loop (- n 1) (* n product)) product)))
(show (factorial 19))                                   ; => 121645100408832000
(show (or (and 1 #f) (and 2 "both") (car '())))         ; => both
