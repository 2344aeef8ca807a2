#!/bin/sh
# If stdin is closed, a file of Java's own must not take its place.
{ true 9<&0; } 2>/dev/null || exec 0>/dev/null
# Java takes the words of errors and the encoding of arguments from the locale.
LC_ALL=C.UTF-8 exec java -XX:+UseSerialGC -XX:MaxRAMPercentage=90 -XX:-UsePerfData -XX:-DontCompileHugeMethods \
    -jar "$0" "$@"
