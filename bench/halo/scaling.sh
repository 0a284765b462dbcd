#!/usr/bin/env bash
# usage: bench/halo/scaling.sh PATH/TO/runnel-bench-ranks [RANKS...]
# Prints the memory, the times and the bytes sent of the busiest rank, on the host with one thread
# for each rank. MPIEXEC names the launcher, with any flags.
set -euo pipefail

program=${1:?the path of runnel-bench-ranks is missing}
shift
(($#)) || set -- 1 2 4 8 16
read -ra launcher <<<"${MPIEXEC:-mpiexec}"
export RUNNEL_DEVICE=host RUNNEL_WORKERS=1

echo "A halo plan for 100^3 points on each rank"
for ranks; do "${launcher[@]}" -n "$ranks" "$program" halo 100; done
echo "A scattered image of 1e7 points over all ranks, in 64 pieces"
for ranks; do "${launcher[@]}" -n "$ranks" "$program" image 10000000; done
echo "A scattered image of 625,000 points on each rank, in 64 pieces"
for ranks; do "${launcher[@]}" -n "$ranks" "$program" image $((625000 * ranks)); done
