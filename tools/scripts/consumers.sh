#!/bin/bash
# Proves each way of using the library: in a temporary folder, it builds and runs tests/consumers/consumer.cpp.
# Usage: consumers.sh [single_header|gathered_boost|two_copies|add_subdirectory|fetch_content|find_package|cpack|
#                      pkg_config|meson]...
set -Eeuo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
tools/scripts/packages.sh g++ make cmake boost git pkg-config meson ninja-build python3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "consumers.sh: line $LINENO failed" >&2' ERR
export CXX=${CXX:-g++}
unset CXXFLAGS CPPFLAGS
version=$(sed -n 's/^#define EXPORTSERDE_VERSION "\(.*\)"/\1/p' include/exportserde/core/version.hpp)

copy_library() {
  mkdir -p "$1"
  cp -r "$root"/{CMakeLists.txt,meson.build,LICENSE,include,single_include,tests,tools} "$1"
}

# Runs a program, which must report a copy by each of the given releases.
expect() {
  local program=$1
  shift
  cp "$root/tests/fixtures/torch-2.14/mlp.pt2" .
  "$program" mlp.pt2 copy.pt2 >output
  printf '%s copied 4 weights\n' "$@" | diff - output
}

# Fails if the build compiles anything but the consumer, or with a flag that is not in the pattern or a usual one.
expect_no_more_than() {
  [ "$(grep -c '"command":' build/compile_commands.json)" -eq 1 ]
  grep '"command":' build/compile_commands.json | grep -oE ' -[^ ]+' >flags
  if grep -vE "^ -(I.*|isystem.*|std=(c|gnu)\+\+20|o|c|DBOOST_ALL_NO_LIB|$1)$" flags; then return 1; fi
}

with_cmake() {
  cp "$root/tests/consumers/$1/CMakeLists.txt" .
  cmake -S . -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
  expect_no_more_than 'c'
  ctest --test-dir build --show-only | grep 'Total Tests: 0'
  cmake --build build
  cmake --install build --prefix nothing
  [ ! -e nothing ]
  expect build/consumer "$version"
}

# Leaves the library in `prefix`: a folder that it was not installed in, and with the sources gone.
install_by() {
  copy_library source
  cmake -S source -B source/build -DEXPORTSERDE_BUILD_CLI=OFF
  if [ "$1" = cmake ]; then
    cmake --install source/build --prefix "$PWD/installed"
  else
    (cd source/build && cpack)
    mkdir installed
    tar -xf source/build/exportserde-"$version"-*.tar.gz -C installed --strip-components 1
  fi
  mv installed prefix
  rm -r source
}

with_package_from() {
  install_by "$1"
  with_cmake find_package -DCMAKE_PREFIX_PATH="$PWD/prefix"
  grep -F "$PWD/prefix/include" build/compile_commands.json
}

# Compiled once for the two checks that need it.
single_header_object() {
  if [ ! -e "$work/single_header.o" ]; then
    cp "$root/single_include/exportserde.hpp" .
    "$CXX" -std=c++20 -I. -c consumer.cpp -o "$work/single_header.o"
  fi
  cp "$work/single_header.o" "$1"
}

check_single_header() {
  single_header_object consumer.o
  "$CXX" consumer.o -o consumer
  expect ./consumer "$version"
}

check_gathered_boost() {
  "$root/tools/scripts/gather_boost.py" vendor
  grep 'Boost Software License' vendor/boost/LICENSE_1_0.txt
  "$CXX" -std=c++20 -Ivendor -MD -MF headers consumer.cpp -o consumer
  # The compiler lists every header that it has read: none of Boost's may come from elsewhere.
  grep -oE '[^ ]*boost/[^ ]*' headers >boost_headers
  if grep -v '^vendor/boost/' boost_headers; then return 1; fi
  expect ./consumer "$version"
}

check_two_copies() {
  mkdir first twin second
  cp "$root/single_include/exportserde.hpp" first
  { cat first/exportserde.hpp && echo '// Not even the same bytes.'; } >twin/exportserde.hpp
  local other=${version%.*}.99
  sed -E -e "s/(EXPORTSERDE_VERSION_PATCH( !=)?) [0-9]+/\1 99/" -e "/EXPORTSERDE_VERSION |#error/s/$version/$other/" \
    -e "s/^(#define EXPORTSERDE_ABI) .*/\1 v${other//./_}/" first/exportserde.hpp >second/exportserde.hpp

  # In one file, the same release is read once, and another one is a single error.
  both() { printf '#include "%s/exportserde.hpp"\n' "$@" | LC_ALL=C "$CXX" -std=c++20 -fsyntax-only -x c++ -; }
  both first twin
  if both first second 2>errors; then return 1; fi
  [ "$(grep -c ' error: ' errors)" -eq 1 ]
  grep -F "includes both $other and another release" errors

  single_header_object first.o
  "$CXX" -std=c++20 -Isecond -c consumer.cpp -o second.o
  for copy in first second; do
    objcopy --redefine-sym main=main_of_$copy $copy.o
    nm --extern-only --defined-only --format=just-symbols $copy.o | grep exportserde | sort >$copy.symbols
  done
  comm -12 first.symbols second.symbols | diff /dev/null -
  "$CXX" "$root/tests/consumers/two_copies/main.cpp" first.o second.o -o consumer
  expect ./consumer "$version" "$other"
}

check_add_subdirectory() {
  copy_library exportserde
  with_cmake add_subdirectory
}

check_fetch_content() {
  copy_library origin
  git -C origin init --quiet
  git -C origin add .
  git -C origin -c user.name=test -c user.email=test@example.com commit --quiet --message release
  git -C origin tag "v$version"
  with_cmake fetch_content -DURL="file://$PWD/origin" -DTAG="v$version"
}

check_find_package() { with_package_from cmake; }
check_cpack() { with_package_from cpack; }

check_pkg_config() {
  install_by cmake
  export PKG_CONFIG_LIBDIR=$PWD/prefix/share/pkgconfig
  pkg-config --exact-version "$version" exportserde
  # shellcheck disable=SC2046 # a list of flags
  "$CXX" -std=c++20 $(pkg-config --cflags exportserde) consumer.cpp -o consumer
  expect ./consumer "$version"
}

check_meson() {
  cp "$root/tests/consumers/meson/meson.build" .
  copy_library subprojects/exportserde
  meson setup build --buildtype plain --warnlevel 0
  expect_no_more_than 'fdiagnostics-color.*|fcolor-diagnostics|D_FILE_OFFSET_BITS=64|M[DQF]' # Meson's own.
  [ "$(meson introspect build --tests) $(meson introspect build --installed)" = '[] {}' ]
  meson compile -C build
  expect build/consumer "$version"
}

[ $# -gt 0 ] ||
  set -- single_header gathered_boost two_copies add_subdirectory fetch_content find_package cpack pkg_config meson
for name in "$@"; do
  declare -F "check_$name" >/dev/null || { echo "consumers.sh: there is no way in named $name" >&2 && exit 2; }
  echo "== $name, after $SECONDS s"
  mkdir "$work/$name"
  cp tests/consumers/consumer.cpp "$work/$name"
  (
    cd "$work/$name"
    "check_$name"
  )
done
echo "passed: $*"
