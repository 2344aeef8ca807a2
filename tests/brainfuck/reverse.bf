Reads all of its input onto the tape
>,[>,]
and writes it backwards
<[.<]
with a newline at the end
++++++++++.
