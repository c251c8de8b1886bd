#!/usr/bin/env bash
# check.sh STEP BUILD_FOLDER: one test of the installed tree. The step `setup` comes first.
set -euo pipefail

step=$1
build=$2
sources=$(dirname "$0")
absent=$sources/../../src/absent/symbols.txt
work=$build/tests/install/work
prefix="$work/moved prefix"
unset LD_LIBRARY_PATH OPAPI_SOC

# expect WANTED ACTUAL
expect() {
  diff <(echo "$1") <(echo "$2")
}

# $CFLAGS is split on purpose.
c99() {
  "$CC" $CFLAGS -std=c99 -pedantic -Wall -Wextra -Werror "$@"
}

run_client() {
  c99 "$sources/client/add.c" -o add -Wl,--as-needed "$@"
  ./add >output
  expect "21 42" "$(<output)"
}

# The functions that headers declare, sorted.
declared_in() {
  cat "$@" | grep -v '^ *\(/\?\*\|#\)' | grep -oE '\b[aA]cl[A-Za-z0-9_]+\(' | tr -d '(' | sort -u
}

test_setup() {
  "$CMAKE" --install "$build" --prefix "$PWD/prefix" >/dev/null
  rm -rf "$prefix"
  mv prefix "$prefix"
}

test_link_names() {
  local paths=(-I"$prefix/include" -L"$prefix/lib64" -Wl,-rpath,"$prefix/lib64")
  run_client "${paths[@]}" -lopapi -lnnopbase -lascendcl
  run_client "${paths[@]}" -lascendcl -lnnopbase -lopapi -lacl_op_compiler
  run_client "${paths[@]}" -lacl_rt -lnnopbase -lopapi_math -lopapi_nn -lopapi_cv -lopapi_transformer
  run_client "${paths[@]}" "$prefix"/lib64/lib{ascendcl,nnopbase,opapi}.so
}

# The toolkit's other folders, of which none is a symbolic link.
test_folder_names() {
  local machine
  machine=$prefix/$(uname -m)-linux
  source "$machine/bin/setenv.bash"
  LD_LIBRARY_PATH=$machine/lib64:$LD_LIBRARY_PATH \
    run_client -I"$machine/include" -L"$machine/lib64" -lopapi_math -lnnopbase -lacl_rt
  printf '#include "%s"\n' acl/acl.h aclnn/acl_meta.h >runner.c
  c99 -fsyntax-only -Wno-unused-const-variable -I"$prefix/runtime/include" runner.c
  test -f "$prefix/compiler/tikcpp/tikcfw/kernel_tiling/kernel_tiling.h"
  expect "" "$(find "$prefix" -type l -not -path "$prefix/lib64/*" -not -name bisheng)"
}

test_pkg_config() {
  local flags
  # Without -r, read undoes pkg-config's escaping of spaces.
  read -a flags < <(PKG_CONFIG_PATH="$prefix/lib/pkgconfig" pkg-config --cflags --libs opapi)
  run_client "${flags[@]}"
}

test_cmake_package() {
  source "$prefix/set_env.sh"
  "$CMAKE" -S "$sources/client" -B . >/dev/null
  "$CMAKE" --build .
  env -u LD_LIBRARY_PATH ./add >output
  expect "21 42" "$(<output)"
}

test_set_env() {
  local home
  home=$(realpath "$prefix")
  source "$prefix/set_env.sh"
  source "../moved prefix/set_env.sh"
  expect "$home:$home:$home/lib64" "$ASCEND_HOME_PATH:$ASCEND_TOOLKIT_HOME:$LD_LIBRARY_PATH"
  test -d "$ASCEND_OPP_PATH"
  # This is how ggml's build finds the chip.
  expect 910B3 "$(npu-smi info | awk 'NR == 7 { print $3 }')"
  expect 310P3 "$(OPAPI_SOC=Ascend310P3 npu-smi info | awk 'NR == 7 { print $3 }')"
}

test_command() {
  local opapi=$prefix/bin/opapi home status
  home=$(realpath "$prefix")
  expect "$home Ascend950 3 1 $PWD/a b.json \$x" "$("$opapi" run --soc Ascend950 --devices 3 --check --trace 'a b.json' -- \
    sh -c 'echo "$ASCEND_HOME_PATH $OPAPI_SOC $OPAPI_DEVICES $OPAPI_CHECK $OPAPI_TRACE $0"' '$x')"
  expect "$home/lib64:it's" "$(eval "$(LD_LIBRARY_PATH="it's" "$opapi" env)" && echo "$LD_LIBRARY_PATH")"
  expect piped "$(echo piped | "$opapi" run cat)"
  for case in '7 sh -c exit\ 7' '143 sh -c kill\ $$' '127 no-such-program' '2 --soc Ascend1 true' '2 --devices 0 true' 2; do
    read -a words <<<"$case"
    "$opapi" run "${words[@]:1}" 2>>errors && status=0 || status=$?
    expect "${words[0]}" $status
  done
  grep -q 'OPAPI_SOC.*Ascend1' errors
}

test_doctor() {
  mkdir -p packages/torch
  echo 'raise ImportError' >packages/torch/__init__.py
  echo '__version__, cuda = "2.13.0+cu130", "13.0"' >packages/torch/version.py
  PYTHONPATH=packages "$prefix/bin/opapi" doctor >report && return 1
  grep -q '^problem: PyTorch 2.13.0+cu130 is a CUDA build' report
}

test_headers() {
  local include=$prefix/include header name
  find "$include"/{acl,aclnn,aclnnop,mstx} -name level2 -prune -o -name '*.h' -print0 | mapfile -d '' headers
  c99 -fsyntax-only -Wno-unused-const-variable -I"$include" -x c-header "${headers[@]}"
  # Together, in each spelling.
  for header in "$include"/aclnnop/*.h; do
    name=${header##*/}
    printf '#include "%s"\n' "aclnnop/level2/$name" "aclnnop/$name" "$name"
  done >together.c
  c99 -fsyntax-only -I"$include" -I"$include/aclnnop" together.c
}

# exports_of LIBRARY...: each as name@@version.
exports_of() {
  (cd "$prefix/lib64" && nm -D --defined-only --with-symbol-versions "$@") | awk '$2 ~ /^[^A]$/ { print $3 }'
}

test_exports() {
  exports_of lib{ascendcl,nnopbase,opapi,hccl}.so | grep -vwFf "$absent" >symbols
  expect "" "$(grep -vE '^([aA]cl|Hccl|mstx|halGet).*@OPAPI_0$|^_Z(T[ISV])?NK?(5opapi|7AscendC|4l0op|16platform_ascendc)' symbols)"
  expect "" "$(grep -E 'hwy|spdlog|3fmt|nlohmann|5boost|Eigen|N_AVX|N_SCALAR|N_NEON' symbols)"
  expect "" "$(grep -E '^_ZNK?5opapi(7checker|7kernels|3ops)' symbols | grep -v @OPAPI_PRIVATE)"
  # Each of the runtime's functions is both declared and exported.
  expect "$(declared_in "$prefix"/include/acl/{,rt/}*.h | grep -vxFf "$absent")" \
    "$( (exports_of libascendcl.so && exports_of libopapi.so | grep -E '^aclop|Compileopt') |
      sed -n 's/^\(acl.*\)@@.*/\1/p' | grep -vxFf "$absent" | sort)"
}

# A program that was linked with libraries that have no version, such as CANN's, asks for their plain names.
test_unversioned_client() {
  local library
  for library in ascendcl nnopbase opapi; do
    readelf -d "$prefix/lib64/lib$library.so" | grep -F "[lib$library.so.0]" >/dev/null
    exports_of "lib$library.so" | sed -n 's/^\(acl.*\)@@.*/void \1(void) {}/p' >stubs.c
    "$CC" -shared -fPIC stubs.c -o "lib$library.so"
  done
  LD_LIBRARY_PATH="$prefix/lib64" run_client -I"$prefix/include" -L. -lopapi -lnnopbase -lascendcl
}

# The installed headers stand on their own: none includes one that only the source tree has.
test_private_headers() {
  local folders
  folders=$(cd "$sources/../../src" && echo */ op_host/ op_kernel/ | tr -d / | tr ' ' '|')
  expect "" "$(grep -rE "^#include [\"<]($folders)/" "$prefix/include")"
  expect "" "$(ls "$prefix/include" | grep -xE "$folders")"
}

# Clients choose a fallback by a symbol's absence, so both phases resolve for the listed operators and for no other.
test_lookup() {
  c99 "$sources/lookup.c" -o lookup -ldl
  local library=$prefix/lib64/libopapi.so listed
  listed=$(awk '$1 == "|" && $2 ~ /^acl/ { print $2; print $2 "GetWorkspaceSize" }' "$prefix/share/doc/opapi/operators.md" | sort)
  declared_in "$prefix"/include/aclnnop/*.h | sed -n 's/\(.*\)GetWorkspaceSize$/\1\n&/p' | sort | mapfile -t declared
  grep -qx aclnnAdd <<<"$listed"
  expect "$listed" "$(./lookup "$library" "${declared[@]}" aclnnNoSuchOperator)"

  declared_in "$prefix"/include/aclnn/*.h | mapfile -t declared
  expect "$(printf '%s\n' "${declared[@]}" aclInit)" "$(./lookup "$library" "${declared[@]}" aclInit)"
}

shopt -s lastpipe
rm -rf "${work:?}/$step"
mkdir -p "$work/$step"
cd "$work/$step"
"test_$step"
