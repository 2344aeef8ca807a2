#!/bin/sh
# If stdin is closed, a file of Java's own must not take its place.
{ true 9<&0; } 2>/dev/null || exec 0>/dev/null
# Java takes the words of errors and the encoding of arguments from the locale.
# With the usual threshold, HotSpot compiles a large method once more for each of its hot loops.
LC_ALL=C.UTF-8 exec java -XX:+UseSerialGC -XX:MaxRAMPercentage=90 -XX:-UsePerfData -XX:-DontCompileHugeMethods \
    -XX:Tier4BackEdgeThreshold=1000000 -jar "$0" "$@"
