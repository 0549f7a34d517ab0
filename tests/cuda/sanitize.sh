#!/usr/bin/env bash
# Reruns GPU tests under compute-sanitizer's memcheck and racecheck, and fails on any report.
#
#   tests/cuda/sanitize.sh                  every family
#   tests/cuda/sanitize.sh packets          one family
#   tests/cuda/sanitize.sh SELECTION...     any arguments of pytest
#
# PYTHON names the interpreter, JOBS the number of processes for each tool.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=${PYTHON:-$([ -x .venv/bin/python ] && echo .venv/bin/python || echo python3)}
# Instrumented processes that share a GPU slow each other down by more than their number.
jobs=${JOBS:-1}

# A family's tests are those that its sanitize.txt lists, or else all of its test_kernels.py.
tests_of() {
  if [ -f "$1/sanitize.txt" ]; then
    sed "/^#/d; s|^|$1/|" "$1/sanitize.txt"
  else
    echo "$1/test_kernels.py"
  fi
}

# The families that have kernels are those with a reach.py.
if [ $# -eq 0 ] || [ -f "tests/$1/reach.py" ]; then
  mapfile -t tests < <(for file in tests/${1:-*}/reach.py; do tests_of "${file%/*}"; done)
  set -- "${tests[@]}" --thorough -k cuda "${@:2}"
fi

# The caching allocator would hide an overrun inside one of its large blocks.
export PYTORCH_NO_CUDA_MEMORY_CACHING=1
logs=$(mktemp -d)

# Failed API calls are not reported: torch makes some on purpose, and ours raise exceptions.
sanitize() {
  compute-sanitizer --tool "$1" --kernel-name kns=ptwt --error-exitcode 86 --print-limit 5 \
    --report-api-errors no --launch-timeout 300 "$python" "${@:2}"
}

# A clean report proves nothing unless our kernels are instrumented, so one is made to read a few
# bytes past its input.
canary='
import torch, ptwt_fast
data = torch.ones(3, 1001, device="cuda")
data.untyped_storage().resize_(data.nbytes - 16)
ptwt_fast.dwt(data, "db2")
torch.cuda.synchronize()'
sanitize memcheck -c "$canary" >"$logs/canary" 2>&1 &
canary_process=$!

"$python" -m pytest --collect-only -q "$@" >"$logs/collected" || { cat "$logs/collected"; exit 1; }
grep :: "$logs/collected" | split -n "r/$jobs" -e -d - "$logs/tests"

declare -A processes
for tool in memcheck racecheck; do
  for shard in "$logs"/tests*; do
    mapfile -t tests <"$shard"
    log=$logs/$tool${shard##*/tests}
    sanitize $tool -m pytest -q -x --tb=short -p no:cacheprovider --thorough "${tests[@]}" \
      >"$log" 2>&1 &
    processes[$log]=$!
  done
done

status=0
for log in "$logs"/tests*; do
  for tool in memcheck racecheck; do
    report=$logs/$tool${log##*/tests}
    # racecheck's warnings do not change the exit status, so the summary is read as well.
    if wait "${processes[$report]}" && grep -qE 'SUMMARY: 0 (errors|hazards)' "$report"; then
      echo "$tool: $(grep -E ' passed|SUMMARY' "$report" | tr -d = | xargs)"
    else
      echo "$tool FAILED ($report):"
      tail -n 25 "$report"
      status=1
    fi
  done
done

wait $canary_process || true
if ! grep -q 'Invalid __global__ read' "$logs/canary"; then
  echo "FAILED: memcheck missed a planted overrun ($logs/canary):"
  tail -n 25 "$logs/canary"
  status=1
fi

[ $status -ne 0 ] || { echo "No reports. A planted overrun was found."; rm -r "$logs"; }
exit $status
