#!/usr/bin/env bash
# Reruns GPU tests under compute-sanitizer's memcheck and racecheck, and fails on any report.
#
#   tests/cuda/sanitize.sh [pytest selection]
#
# PYTHON names the interpreter, JOBS the number of processes for each tool.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=${PYTHON:-$([ -x .venv/bin/python ] && echo .venv/bin/python || echo python3)}
# Instrumented processes that share a GPU slow each other down by more than their number.
jobs=${JOBS:-1}
if [ $# -eq 0 ]; then
  # Every kernel family, in both directions and all modes.
  for test in 'every_short_row[cuda-4]' 'rows_in_segments[cuda-8-0]' 'lanes[cuda-filter_lengths0-8]' \
    'many_tiles[cuda-filter_lengths1-0]' 'many_tiles[cuda-filter_lengths2-0]' \
    'lanes[cuda-filter_lengths1-3]' 'two_taps_at_every_alignment[cuda-2-torch.bfloat16]' \
    'two_levels_of_planes[cuda-filter_lengths0]' 'long_filters[cuda-filter_lengths1]' \
    'boxes[cuda-8-torch.float32-0]' 'columns[cuda-10-torch.float32]' \
    'bands_of_rows_at_every_alignment[cuda-torch.bfloat16]' 'lanes[cuda-filter_lengths0-19]' \
    'planes_whose_margins_cross[cuda-filter_lengths0]' 'correlate[cuda-4-dtype0-0]'; do
    set -- "$@" "tests/test_kernels.py::test_$test"
  done
  set -- "$@" tests/test_stationary_kernels.py tests/packets/test_kernels.py \
    tests/reductions/test_kernels.py \
    tests/test_continuous.py::test_gaps_in_long_rows_reach_what_they_do_in_a_direct_sum -k cuda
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
    sanitize $tool -m pytest -q -x --tb=short -p no:cacheprovider "${tests[@]}" >"$log" 2>&1 &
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
