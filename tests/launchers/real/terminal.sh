#!/bin/sh
# terminal COMMAND [LINE]: runs the command on a terminal, where a user types the line and then exit.
export SHELL=/bin/sh TERM=dumb HOME="$PWD"
{ [ $# -lt 2 ] || echo "$2; exit"; } | script --quiet --return --command "$1" /dev/null
