#!/usr/bin/env bash
# Builds and checks opapi. Each command first installs what it lacks.
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: ./build.sh COMMAND [ARGUMENTS]

  run                build and run docs/examples/quickstart.cpp
  test [...]         the unit tests; arguments go to ctest
  conformance [...]  compare values with PyTorch's; arguments go to pytest, such as -k Add
  conformance --watched [...]      compare bits with and without the checker watching the built-in kernels
  conformance --atk FOLDER [...]   the same on upstream's atk_*.json case lists
  torch [...]        build the wheel, and test it with torch_npu on two chips; arguments go to pytest
  bench [...]        compare speed with PyTorch's; see bench --help
  table              rewrite docs/reference/operators.md
  lint               clang-format, clang-tidy, ruff and mypy
  sanitize [...]     the unit tests under ASan and UBSan, then under TSan; arguments name folders of tests/unit
  install PREFIX     install a tree laid out like the CANN toolkit

OPAPI_WERROR=ON makes warnings errors. CMAKE_BUILD_PARALLEL_LEVEL limits the jobs.
TEXT
}

caller_dir=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

source cmake/packages.sh

cache=${XDG_CACHE_HOME:-$HOME/.cache}/opapi
venv=$cache/venv
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$PWD} # The wheel's build folder then reuses the objects of build/.
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

need_python_packages() {
  if [[ ! -x $venv/bin/pip ]]; then
    need python3 venv
    python3 -m venv "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

need_pytorch() {
  echo "Checking for PyTorch in $venv; the first download is large"
  need_python_packages -r tests/requirements.txt
  torch_dir=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/torch
}

# torch_npu refuses PyPI's build of PyTorch, which is for CUDA.
need_torch_npu() {
  local conda
  if [[ ! -d $cache/torch-npu/conda-meta ]]; then
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || { echo "A CPU build of PyTorch comes from conda-forge: install micromamba first." >&2; exit 1; }
    "$conda" create --yes --quiet --prefix "$cache/torch-npu" -c conda-forge python=3.11 pip pytorch-cpu=2.13.0
  fi
  "$cache/torch-npu/bin/pip" install --quiet --disable-pip-version-check -r tests/torch/requirements.txt
}

need_build_tools() {
  need g++ cmake ninja ccache pkg-config python3 find certificates hwy Boost spdlog nlohmann_json Eigen3 GTest
}

# As users do it: pip install into a new environment, which is away from the sources.
test_with_torch_npu() {
  local options=(-C build-dir=build-wheel -C "cmake.define.OPAPI_WERROR=${OPAPI_WERROR:-OFF}") soc
  need_build_tools
  need_torch_npu
  ! have ccache || options+=(-C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fresh=$(mktemp -d)
  trap 'rm -rf "$fresh"' EXIT
  "$cache/torch-npu/bin/python" -m venv --system-site-packages --without-pip "$fresh"
  export PATH=$fresh/bin:$PATH
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs python -m pip install --quiet --disable-pip-version-check "${options[@]}" .
  (cd "$fresh" && bash "$OLDPWD/tests/install/wheel.sh" "$OLDPWD")
  for soc in Ascend910B3 Ascend950; do
    opapi run --soc $soc --devices 2 -- python -m pytest tests/torch --quiet --tb=short "$@"
  done
  opapi run --check -- python -m pytest tests/torch/test_models.py --quiet --tb=short
}

# configure FOLDER [CMake option...]
configure() {
  local options=(--log-level=NOTICE -DBUILD_TESTING=ON)
  need_build_tools
  have ninja || need make
  if [[ ! -f $1/CMakeCache.txt ]]; then
    ! have ninja || options+=(-G Ninja)
    ! have ccache || options+=(-DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache)
  fi
  [[ -z ${OPAPI_WERROR:-} ]] || options+=("-DOPAPI_WERROR=$OPAPI_WERROR")
  cmake -S . -B "$1" "${options[@]}" "${@:2}"
}

# build FOLDER TARGET...
build() {
  cmake --build "$1" --parallel "$jobs" --target "${@:2}"
}

# run_tests FOLDER [ctest option...]
run_tests() {
  ctest --test-dir "$1" --output-on-failure --parallel "$jobs" "${@:2}"
}

install_to() {
  configure build -DBUILD_TESTING=OFF
  build build all
  cmake --install build --prefix "$1" >/dev/null
  configure build
}

from_caller() {
  (cd "$caller_dir" && realpath -m -- "$1")
}

# sources EXTENSION...
sources() {
  local extension
  for extension in "$@"; do
    find . \( -path './build*' -o -path './.*' \) -prune -o -type f -name "*.$extension" -print
  done
}

lint() {
  need clang-format clang-tidy
  need_python_packages ruff mypy
  need_pytorch # bench_aten includes its headers.
  "$venv/bin/ruff" check .
  "$venv/bin/ruff" format --check .
  sources py | grep -v '^./tests/' | xargs "$venv/bin/mypy" --strict
  sources c cpp h asc | xargs clang-format --dry-run --Werror
  configure build "-DOPAPI_TORCH_DIR=$torch_dir"
  build build opapi # Generates headers.
  # Loops join conditions with & and |, so that they have no branch and vectorise.
  local allowed=(--extra-arg=-Wno-{unknown-warning-option,bitwise-instead-of-logical,bitwise-conditional-parentheses})
  sources cpp | grep -vE '^./(tests/compiler|docs/examples/kernels)/' |
    xargs -P "$jobs" -n 1 clang-tidy -p build --quiet "${allowed[@]}"
}

command=${1:-}
shift || true
case $command in
  run)
    configure build
    build build quickstart
    ASCEND_GLOBAL_LOG_LEVEL=${ASCEND_GLOBAL_LOG_LEVEL:-0} "$(find build -type f -name quickstart -print -quit)"
    ;;
  test)
    need gdb awk diff
    configure build
    build build all
    run_tests build "$@"
    ;;
  conformance)
    install_to "$PWD/build/prefix"
    need_pytorch
    if [[ ${1:-} == --atk ]]; then
      "$venv/bin/python" -m tests.conformance.atk --prefix=build/prefix --atk "$(from_caller "${2:-}")" "${@:3}"
    else
      # A worker may hold gigabytes, so a host of many cores gets no more than four.
      "$venv/bin/python" -m pytest tests/conformance --quiet --tb=short -n "$jobs" --maxprocesses 4 \
        --prefix=build/prefix "$@"
    fi
    ;;
  torch)
    test_with_torch_npu "$@"
    ;;
  bench)
    need_pytorch
    need_python_packages matplotlib
    configure build "-DOPAPI_TORCH_DIR=$torch_dir"
    build build opapi bench_limits bench_overhead bench_kernels bench_aten
    "$venv/bin/python" -m tests.bench "$@"
    ;;
  table)
    need_pytorch
    configure build
    build build opapi
    "$venv/bin/python" -m tests.conformance.support_table
    ;;
  lint)
    lint
    ;;
  sanitize)
    need sanitizers
    targets=("${@/%/_test}")
    names=$(IFS='|' && echo "${*:-.*}")
    for sanitizers in address,undefined thread; do
      folder=build-${sanitizers%,*}
      configure "$folder" "-DOPAPI_SANITIZE=$sanitizers"
      build "$folder" "${targets[@]:-all}"
      run_tests "$folder" -R "^($names)(_queued)?$"
    done
    ;;
  install)
    (($# == 1)) || { usage >&2; exit 2; }
    prefix=$(from_caller "$1")
    install_to "$prefix"
    echo "Installed. To use it: source $prefix/set_env.sh"
    ;;
  help | -h | --help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
