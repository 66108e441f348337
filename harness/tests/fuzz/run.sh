#!/usr/bin/env bash
# usage: run.sh [SECONDS]
# Runs libFuzzer for that long (default 60) on the protocol decoder, and then on the case reader and
# the judge. The corpus and any input that crashes stay in build-fuzz/.
set -euo pipefail

seconds=${1:-60}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "fuzz: SECONDS must be a whole number from 1 up, not '$seconds'" >&2
  exit 2
fi
cd "$(dirname "${BASH_SOURCE[0]}")/../../.."
build='build-fuzz'

cmake -S harness/tests/fuzz -B $build -G Ninja --log-level=WARNING \
  -DCMAKE_CXX_FLAGS="${CXXFLAGS:--O1}" \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache
cmake --build $build --parallel "$(nproc)"

fuzz() {
  local target=$1
  shift
  mkdir -p "$build/corpus/$target"
  "$build/fuzz_$target" -max_total_time="$seconds" -timeout=60 -rss_limit_mb=4096 -verbosity=0 \
    -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/$target-" "$build/corpus/$target" "$@"
}

fuzz protocol -max_len=512 -use_value_profile=1
fuzz case_file -max_len=8192 golden/cases
