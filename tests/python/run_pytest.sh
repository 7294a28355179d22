#!/usr/bin/env bash
# Runs the tests of the target's own folder. tools/test counts the lines of the summary.
set -euo pipefail

folder=${TEST_TARGET#*//}
export PYTHONPATH=$PWD/simulator/python/site PYTHONDONTWRITEBYTECODE=1
exec "${HCCLSIM_PYTHON:-/usr/bin/python3}" -m pytest -q -rpfE -p no:cacheprovider --rootdir=. \
  --basetemp="$TEST_TMPDIR/pytest" -W error::UserWarning "${folder%:*}" "$@"
