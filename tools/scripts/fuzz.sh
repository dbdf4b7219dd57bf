#!/bin/bash
# Builds the fuzzers with clang, ASan and UBSan, and runs them all at once.
# Usage: fuzz.sh [SECONDS [TARGET...]]    The corpora, logs and findings are kept in $FUZZ_FOLDER, or build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
targets=${*:2}
folder=${FUZZ_FOLDER:-build/fuzz}
mkdir -p "$folder"
export ASAN_OPTIONS=${ASAN_OPTIONS:-malloc_context_size=2}

if [ ! -e "$folder/fuzz" ] || [ -n "$(find include tests/fuzz -name '*pp' -newer "$folder/fuzz")" ]; then
  "${CXX:-clang++-19}" -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -D_GLIBCXX_ASSERTIONS -DEXPORTSERDE_FIXTURES="\"$PWD/tests/fixtures\"" -Iinclude -Itests tests/fuzz/main.cpp -lz \
    -o "$folder/fuzz"
fi
EXPORTSERDE_FUZZ=zip EXPORTSERDE_FUZZ_SEEDS=$folder/corpus "$folder/fuzz" -runs=0 2>"$folder/seeds.log"

run() {
  local log=$folder/$1.log verdict=ok TIMEFORMAT='%0R s wall, %0U s user, %0S s system'
  { time EXPORTSERDE_FUZZ=$1 nice "$folder/fuzz" "$folder/corpus/$1" -max_total_time="$seconds" -timeout=30 \
    -malloc_limit_mb=1024 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$folder/$1-"; } >"$log" 2>&1 || verdict="FAILED, see $log"
  echo "$1: $(awk '/number_of_executed_units/ {print $2}' "$log") runs, $(tail -n 1 "$log"): $verdict"
  [ "$verdict" = ok ]
}

runs=()
for target in ${targets:-codecs texts zip pickle archive}; do
  run "$target" &
  runs+=($!)
done
status=0
for id in "${runs[@]}"; do wait "$id" || status=1; done
exit $status
