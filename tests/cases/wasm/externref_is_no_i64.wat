;; KIR holds both in an i64, and an indirect call must still tell the signatures apart.
(module
  (table funcref (elem $takes_reference))
  (func $takes_reference (param externref))
  (func (export "_start")
    (call_indirect (param externref) (ref.null extern) (i32.const 0))
    (call_indirect (param i64) (i64.const 1) (i32.const 0))))
