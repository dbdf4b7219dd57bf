#!/bin/sh
# Every place that spells the version must agree. Usage: one_version.sh VERSION
set -eux
cd "$(dirname "$0")/../.."
macro() { sed -n "s/^#define EXPORTSERDE_$1 //p" include/exportserde/core/version.hpp; }
[ "$(macro VERSION)" = "\"$1\"" ]
[ "$(macro VERSION_MAJOR).$(macro VERSION_MINOR).$(macro VERSION_PATCH)" = "$1" ]
abi=v$(echo "$1" | tr . _)
[ "$(macro ABI | xargs)" = "${abi}_separate $abi" ]
grep -F " version: '$1'," meson.build
