#!/usr/bin/env bash
# Times the lists of docs/performance.md beside the peers, and rewrites its tables and plots:
# bench.sh [gpu] [cpu]. By default the GPU is timed if there is one, and then the CPU.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
export PYTHONPATH=$PWD/build/python${PYTHONPATH:+:$PYTHONPATH}

time_gpu() {
  "$python" bench/odd_cases.py --seed 7 > build/odd.tsv
  "$python" bench/peers.py --peers torch --save bench/results/gpu bench/cases/scaling.tsv:f16
  "$python" bench/peers.py --autotune --save bench/results/gpu \
    bench/cases/{gemm.tsv:{f64,f16},tccg.tsv:{f64,f16},apps.tsv:f64} build/odd.tsv:f64 \
    bench/cases/tccg.tsv:{f32,c128,bf16}
  "$python" bench/peers.py --save bench/results/gpu \
    bench/cases/{ttc.tsv:f32,skinny.tsv:f64,reductions.tsv:f32,apps.tsv:f32}
}

time_cpu() {
  head -2 bench/cases/gemm.tsv > build/gemm.tsv  # the larger product would take minutes
  for dtype in f64 f32; do
    for list in tccg apps; do
      "$python" bench/cpu_peers.py "bench/cases/$list.tsv" --dtype $dtype --save bench/results/cpu
    done
    "$python" bench/cpu_peers.py build/gemm.tsv --dtype $dtype --most-flops inf --save bench/results/cpu
  done
}

if (($# == 0)); then
  if nvidia-smi -L &>/dev/null; then set -- gpu cpu; else set -- cpu; fi
fi
for back_end; do
  [[ $back_end == [gc]pu ]] || { echo "usage: bench.sh [gpu] [cpu]" >&2; exit 2; }
done
for back_end; do
  "time_$back_end"
done
"$python" bench/report.py
