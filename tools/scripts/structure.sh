#!/bin/sh
# Checks the layers, the headers and the pinned public surface. Any arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
tools/scripts/packages.sh boost clang-19 python3-clang-19 python3-pytest
/usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/structure "$@"
