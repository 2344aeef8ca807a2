#!/bin/sh
""":"
# A string to Python and a script to the shell. Python refuses to start if its stdin is a folder.
[ -d /dev/stdin ] && exec 0>/dev/null
exec python3 -I -S -- "$0" "$@"
"""
