#!/usr/bin/env bash
# Runs in Bazel's tree of the test's files. tools/test counts the lines of the summary.
set -euo pipefail

export PYTHONPATH=$PWD/simulator/python/site PYTHONDONTWRITEBYTECODE=1
exec "${HCCLSIM_PYTHON:-/usr/bin/python3}" -m pytest -q -rpfE -p no:cacheprovider --rootdir=. \
  --basetemp="$TEST_TMPDIR/pytest" -W error::UserWarning tests/python "$@"
