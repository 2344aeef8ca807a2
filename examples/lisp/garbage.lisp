; Makes some 200,000 pairs, and never needs more than 4,000 of them.
(define (tree depth leaf)
  (if (= depth 0) leaf (cons (tree (- depth 1) leaf) (tree (- depth 1) (+ leaf 1)))))
(define (total tree)
  (if (pair? tree) (+ (total (car tree)) (total (cdr tree))) tree))

; A closure is all that holds this tree, which must outlast every collection.
(define total-of-kept (let ((kept (tree 11 1))) (lambda () (total kept))))

(define (churn rounds sum)
  (if (= rounds 0) sum (churn (- rounds 1) (+ sum (total (tree 10 rounds))))))

(display (list (churn 200 0) (total-of-kept)))          ; => (21606400 13312)
(newline)
