#!/usr/bin/env bash
# Tests the wheel and the archive as installed, outside the checkout. `./dev wheel --test` calls it.
# usage: run.sh WHEEL ARCHIVE [PYTEST FLAG]...
set -euo pipefail

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
wheel=$(realpath "$1")
OPCONFORM_ARCHIVE=$(realpath "$2")
shift 2
export OPCONFORM_ARCHIVE PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"

"$OPCONFORM_PEERS38/bin/python" -m venv empty
empty/bin/pip install --quiet --no-compile "$wheel" pytest==8.3.5 pytest-xdist==3.6.1
"$OPCONFORM_PEERS/bin/python" -m venv --system-site-packages --without-pip frameworks
frameworks/bin/python -m pip install --quiet --no-deps "$wheel"

# With no test selected, pytest's status is 5.
run_tests() { "$1/bin/python" -m pytest -q -p no:cacheprovider "${@:2}" || (($? == 5)); }
run_tests empty -n "$(nproc)" "$tests" --ignore "$tests/test_frameworks.py" "$@"
run_tests frameworks "$tests/test_frameworks.py" "$@"
