A cell wraps at 256 in both directions
-[>+<-]>++[>++++++++[>++++++<-]<-]>>.
