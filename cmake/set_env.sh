# Source this file from bash or zsh. It points CANN's variables and the search paths at the tree that it is in.

opapi_home=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE:-$0}")")" >/dev/null && pwd)
if [ ! -e "$opapi_home/lib64/libascendcl.so" ]; then
  echo "set_env.sh: cannot find its own folder; source the installed copy from bash or zsh" >&2
  unset opapi_home
  return 1
fi

export ASCEND_HOME_PATH="$opapi_home"
export ASCEND_TOOLKIT_HOME="$opapi_home"
export ASCEND_CUSTOM_PATH="$opapi_home"
export ASCEND_OPP_PATH="$opapi_home/opp"

# opapi_first FOLDER LIST: the list with the folder at its front, once.
opapi_first() {
  case "$2:" in
    "$1:"*) printf '%s' "$2" ;;
    *) printf '%s' "$1${2:+:$2}" ;;
  esac
}

export PATH="$(opapi_first "$opapi_home/bin" "${PATH-}")"
export LD_LIBRARY_PATH="$(opapi_first "$opapi_home/lib64" "${LD_LIBRARY_PATH-}")"
export CMAKE_PREFIX_PATH="$(opapi_first "$opapi_home" "${CMAKE_PREFIX_PATH-}")"
export PKG_CONFIG_PATH="$(opapi_first "$opapi_home/lib/pkgconfig" "${PKG_CONFIG_PATH-}")"

unset -f opapi_first
unset opapi_home
