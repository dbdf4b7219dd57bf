#!/bin/sh
# A file must compile as it is. With MISTAKE defined it must give exactly one error: the one on its first line.
# Usage: check.sh FILE COMPILER FLAG...
set -eu
file=$1
shift
"$@" -fsyntax-only "$file"
errors=$(LC_ALL=C "$@" -fsyntax-only -DMISTAKE "$file" 2>&1 | grep ' error: ' || true)
echo "$errors"
[ "$(echo "$errors" | wc -l)" -eq 1 ]
echo "$errors" | grep -qF "$(sed -n '1s|// error: ||p' "$file")"
