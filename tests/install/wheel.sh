#!/usr/bin/env bash
# wheel.sh SOURCES: the installed wheel, whose `opapi` is in PATH. It writes into the current folder.
set -euo pipefail
examples=$1/docs/examples

eval "$(opapi env)"
home=$ASCEND_HOME_PATH
unset ASCEND_HOME_PATH LD_LIBRARY_PATH

# Of the system's libraries it uses only those of C and C++.
diff /dev/null <(ldd "$home/lib64/libopapi.so.0" | grep -vF "$home" | grep -vE 'vdso|ld-linux|lib(c|m|gcc_s|stdc\+\+)\.so')

opapi doctor
opapi run -- python "$examples/train.py" | tee trained
diff <(echo '[7, 6, 5, 4, 3, 2, 1, 0]') <(tail -n 1 trained)

# Each of CANN's names for a library leads to the same state.
c++ -std=c++17 "$examples/quickstart.cpp" -I"$home/include" -L"$home/lib64" -lopapi_math -lnnopbase -lacl_rt -o quickstart
opapi run -- ./quickstart >/dev/null
opapi run -- opapi-cc "$examples/kernels/add.asc" -o add
opapi run --check -- ./add
