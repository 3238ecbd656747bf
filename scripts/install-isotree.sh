#!/bin/sh
# isotree ships no Linux wheel. Build one once, for any CPU, and keep it. Usage: install-isotree.sh PYTHON CACHE
set -eu
python=$1 cache=$2
wanted=$(grep '^isotree==' constraints.txt)
install() { "$python" -m pip install --quiet --no-index --no-deps --find-links "$cache" "$wanted"; }

mkdir -p "$cache"
install 2>/dev/null && exit 0
if ! command -v "${CXX:-c++}" >/dev/null; then
    echo "isotree needs a C++ compiler, and ${CXX:-c++} was not found." >&2
    echo "Debian, Ubuntu: apt-get install g++ python3-dev. macOS: xcode-select --install." >&2
    exit 1
fi
echo "Compiling isotree. This takes about three minutes, once; the wheel is kept in $cache."
DONT_SET_MARCH=1 NO_LONG_DOUBLE=1 CFLAGS=-g0 CXXFLAGS=-g0 \
    "$python" -m pip wheel --quiet --no-deps --no-cache-dir --wheel-dir "$cache" "$wanted"
install
