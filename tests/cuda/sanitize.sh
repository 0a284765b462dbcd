#!/usr/bin/env bash
# usage: tests/cuda/sanitize.sh FOLDER_OF_PROGRAMS [NAME...]
# Runs the GPU tests, or only the programs test-NAME, under compute-sanitizer's memcheck.
set -euo pipefail

folder=$(realpath "${1:?the folder of the test programs is missing}")
names=("${@:2}")
((${#names[@]})) || names=(runtime partition array array-limit backend color cuda fences halo hydro
  libraries loops plugin profile solver sort task)

left_out=(
  # The tool holds CUPTI, which these need, as does all of test-gpu-profile.
  '*/observed' 'Observed.*' 'CheckStreams.*' '*Cupti*Only*' 'Profiler.RecordsEach*'
  'Profiler.RecordsReplayed*' 'Profiler.MakesUpNoTimes'
  # It may hold a launch until a running kernel ends, and these need the two side by side.
  'Events.DoNotWait*' 'Dataflow.ABranchRuns*' 'Fence.OrdersAStreamThatTheBodyDestroys*'
  'Passengers.DoNotWait*'
  # It listens to NVTX, so nothing is batched without a Replay.
  'PlainPointers.*'
  # These would measure the tool's own use of the heap and of the CPU.
  'DroppedQueues.*' 'Heap.*' 'Leaks.*' 'IdleBurn.*' '*LeavesMemoryLevel'
  # These use an illegal address on purpose.
  'GuestDeathTest.AFault*' 'CheckSync.*'
  # This takes more than the limit below.
  'SetLoops.CountPast*'
)

export RUNNEL_DEVICE=cuda TEST_EFFORT=${TEST_EFFORT:-0.02}
status=0
for name in "${names[@]}"; do
  settings=()
  # Under so low a limit each block is an allocation of its own, whose ends memcheck can see.
  [[ $name != partition ]] || settings=(RUNNEL_MEMORY_LIMIT=120M)
  # Tests provoke refusals from the driver. The tool hangs on a child that is not made by fork.
  env "${settings[@]}" compute-sanitizer --error-exitcode 1 --report-api-errors no \
    "$folder/test-$name" --gtest_death_test_use_fork \
    "--gtest_filter=-$(IFS=: && echo "${left_out[*]}")" || status=1
done
exit "$status"
