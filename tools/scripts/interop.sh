#!/bin/sh
# Runs the tests against real PyTorch, ExecuTorch, Thrift and ONNX Runtime. Needs micromamba, with which it installs
# them into build/environments (several GB). Any arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
command -v micromamba >/dev/null || { echo "interop.sh needs micromamba on the PATH" >&2 && exit 2; }
export EXPORTSERDE_BUILD="$PWD/build" EXPORTSERDE_ENVIRONMENTS="${EXPORTSERDE_ENVIRONMENTS:-$PWD/build/environments}"
tools/scripts/packages.sh g++ make cmake boost libcli11-dev doctest-dev zlib1g-dev thrift-compiler graphviz
tools/scripts/environments.sh "$EXPORTSERDE_ENVIRONMENTS"
cmake -S . -B build -DEXPORTSERDE_BUILD_TESTS=ON
cmake --build build --parallel "${JOBS:-$(getconf _NPROCESSORS_ONLN)}"
"$EXPORTSERDE_ENVIRONMENTS/torch-2.14/bin/python" -m pytest -q tests/interop --ignore tests/interop/executorch \
  --ignore tests/interop/to_onnx "$@"
"$EXPORTSERDE_ENVIRONMENTS/executorch/bin/python" -m pytest -q tests/interop/executorch "$@"
"$EXPORTSERDE_ENVIRONMENTS/onnx/bin/python" -m pytest -q tests/interop/to_onnx "$@"
