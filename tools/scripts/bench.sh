#!/bin/sh
# Runs the benchmark beside its peers and rewrites the figures of docs/performance.md. PYTHON may name an interpreter
# with PyTorch, torchvision and transformers; otherwise micromamba installs one. Any arguments go to tests/bench/run.py.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
"$root/tools/scripts/packages.sh" g++ make cmake time boost libcli11-dev libsimdjson-dev nlohmann-json3-dev \
  libthrift-dev thrift-compiler
if [ -z "${PYTHON:-}" ]; then
  prefix=${EXPORTSERDE_ENVIRONMENTS:-$root/build/environments}/bench
  PYTHON=$prefix/bin/python
  if [ ! -e "$prefix/.complete" ]; then
    micromamba create --yes --prefix "$prefix" --channel conda-forge python=3.11 'pytorch=2.13.0=cpu*' torchvision transformers
    touch "$prefix/.complete"
  fi
fi
exec "$PYTHON" "$root/tests/bench/run.py" "$@"
