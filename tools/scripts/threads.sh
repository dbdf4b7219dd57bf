#!/bin/sh
# Runs the tests in which threads share an archive, under ThreadSanitizer.
set -eu
cd "$(dirname "$0")/../.."
program=$(mktemp)
trap 'rm -f "$program"' EXIT
"${CXX:-clang++-19}" -std=c++20 -fsanitize=thread -DEXPORTSERDE_FIXTURES="\"$PWD/tests/fixtures\"" -Iinclude -Itests \
  -DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN tests/unit/archive/sharing.cpp -o "$program"
"$program"
