#!/usr/bin/env bash
# usage: sanitized.sh SANITIZERS TEST [ARGUMENT...]
# Runs a test of a sanitized build; .bazelrc names it. The programs that a test compiles link with
# sanitized libraries, so for the test g++ and its kin stand for Clang with the same sanitizers.
set -euo pipefail

# CANN passes a kernel a pointer to a type of the kernel's own, so function types go unchecked.
compilers=$TEST_TMPDIR/compilers
mkdir -p "$compilers"
for names in g++:clang++-19 c++:clang++-19 gcc:clang-19 cc:clang-19; do
  printf '#!/bin/sh\nexec %s -w -gline-tables-only -fsanitize=%s -fno-sanitize=function -fsanitize-link-c++-runtime -fno-sanitize-recover=all "$@" -lstdc++\n' \
    "${names#*:}" "$1" >"$compilers/${names%:*}"
  chmod +x "$compilers/${names%:*}"
done

# Open MPI does not free its own memory at exit.
cat >"$compilers/mpirun" <<'END'
#!/bin/sh
ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 exec mpirun.openmpi "$@"
END
chmod +x "$compilers/mpirun"

# A finding in any process fails the test, also where the test expects that process to fail.
findings=$TEST_TMPDIR/findings
mkdir -p "$findings"
export PATH=$compilers:$PATH HCCLSIM_SANITIZERS=$1
export ASAN_OPTIONS=log_path=$findings/report TSAN_OPTIONS=log_path=$findings/report
export UBSAN_OPTIONS=log_path=$findings/report:print_stacktrace=1
status=0
"${@:2}" || status=$?
for report in "$findings"/report.*; do
  [[ -e $report ]] || continue
  cat "$report"
  status=1
done
exit "$status"
