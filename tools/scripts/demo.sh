#!/bin/sh
# Installs what the build needs, builds build/exportserde, and runs it on a bundled model.
set -eu
cd "$(dirname "$0")/../.."
tools/scripts/packages.sh g++ make cmake boost libcli11-dev
cmake -S . -B build
cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)" --target exportserde-cli
set -x
build/exportserde info tests/fixtures/torch-2.14/mlp.pt2
build/exportserde verify tests/fixtures/torch-2.14/mlp.pt2
