#!/bin/sh
# The library must compile after the macros that system headers put on everyday words.
# Usage: after_macros.sh COMPILER FLAG...
set -eu
{
  # libstdc++ removes `min` and `max` and then uses the words, so its headers come first. Other libraries keep them.
  grep -rhE '^#include <[a-z_]+>' "$(dirname "$0")/../../include" | sort -u
  cat <<'END'
#if __has_include(<sys/sysmacros.h>)
#include <sys/sysmacros.h>
#endif
#define min(a, b) @
#define max(a, b) @
END
  for word in near far small hyper interface pascal cdecl IN OUT OPTIONAL CONST VOID TRUE FALSE ERROR DELETE IGNORE \
    INFINITE ABSOLUTE RELATIVE DIFFERENCE TRANSPARENT OPAQUE STRICT PURE THIS TEXT Yield GetObject GetMessage; do
    echo "#define $word @"
  done
  echo '#include <exportserde.hpp>'
} | "$@" -fsyntax-only -x c++ -
