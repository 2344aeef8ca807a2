Loops inside loops: four times four times four and one more
++++[>++++[>++++<-]<-]>>+.
