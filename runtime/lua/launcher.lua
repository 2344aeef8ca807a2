#!/bin/sh
_=[[
# A string to Lua and a script to the shell, which does what Lua cannot: it ignores SIGPIPE.
trap '' PIPE
exec lua5.4 -E -- "$0"
]]
