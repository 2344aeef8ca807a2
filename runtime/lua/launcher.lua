#!/bin/sh
_=[[
# A string to Lua and a script to the shell, which does what Lua cannot: it makes a failed write return.
trap '' PIPE XFSZ
# Lua handles SIGINT even if it was ignored. A shell does not, which is how it can tell.
shield='env --block-signal=INT'
trap 'shield=' INT; kill -INT $$; trap '' INT; trap - INT
[ -z "$shield" ] || $shield true 2>/dev/null || shield=
exec $shield lua5.4 -E -- "$0" "$@"
]]
