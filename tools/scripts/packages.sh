#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing. `boost` stands for Boost 1.81 or later.
# Without apt it does nothing, and the build says what it lacks.
# Usage: packages.sh NAME...
set -eu
command -v apt-get >/dev/null || exit 0

as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }
has_boost() { [ "$(sed -n 's/^#define BOOST_VERSION //p' /usr/include/boost/version.hpp 2>/dev/null | grep . || echo 0)" -ge 108100 ]; }
has() { if [ "$1" = boost ]; then has_boost; else dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; fi; }

missing=
for name in "$@"; do has "$name" || missing="$missing $name"; done
[ -n "$missing" ] || exit 0

as_root apt-get -qq update
boost=libboost-dev
dpkg --compare-versions "$(apt-cache policy $boost | sed -n 's/ *Candidate: //p')" ge 1.81 || boost=libboost1.81-dev
# shellcheck disable=SC2046 # a list of names
as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends \
  $(echo "$missing " | sed "s/ boost / $boost /") >/dev/null
