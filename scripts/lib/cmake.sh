# shellcheck shell=bash
# Configures and builds a folder of this checkout, which must be the current directory.

# ccache then sees relative paths only, so checkouts in different folders share their objects.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

# configure FOLDER FLAGS [NAME=VALUE...] runs CMake unless FOLDER has these settings already. Settings
# that are not named keep their values, so that one script does not undo the work of another.
configure() {
  local folder=$1 flags=$2 setting output
  local settings=(CMAKE_BUILD_TYPE=Release CMAKE_{C,CXX}_FLAGS_RELEASE="$flags"
    CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache)
  [[ -f $folder/build.ninja ]] || settings+=(JOBDOCK_BUILD_TESTS=OFF)
  [[ -z ${JOBDOCK_WERROR:-} ]] || settings+=(JOBDOCK_WERROR="$JOBDOCK_WERROR")
  settings+=("${@:3}")

  for setting in "${settings[@]}"; do
    if [[ -f $folder/build.ninja ]] &&
      grep --quiet "^${setting%%=*}:[A-Z]*=${setting#*=}\$" "$folder/CMakeCache.txt"; then
      continue
    fi
    output=$(cmake -S . -B "$folder" -G Ninja "${settings[@]/#/-D}" 2>&1) && return
    echo "$output" >&2
    return 1
  done
}

# compile FOLDER TARGET... prints nothing if the targets are up to date. Progress goes to stderr.
compile() {
  local folder=$1
  shift
  # Ninja's own default of two more jobs than cores only adds memory pressure to a C++ build. The lock
  # is for .ci/run, whose tests and lint run side by side.
  flock "$folder" ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" |
    sed --unbuffered -E '/^ninja: (Entering directory|no work to do)|Re-checking globbed directories/d' >&2
}
