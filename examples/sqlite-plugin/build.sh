#!/bin/sh
# build.sh OUTPUT [COMPILER_FLAG...]: builds the plugin against SQLite 3.38 or later.
set -e
here=$(dirname "$0")
output=$1
shift
"${CC:-cc}" -std=c99 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden \
  -I "$here/../../src/plugin" "$here"/*.c "$@" -lsqlite3 -o "$output"
