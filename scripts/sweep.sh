#!/usr/bin/env bash
# Times candidates on this machine's GPU, for `make refit`: sweep.sh EINLOOM_SWEEP FOLDER [MODEL...]
set -euo pipefail
program=$1 folder=$2
shift 2
cases=$(dirname "$0")/../bench/cases

# Each entry is a list, a type, and the candidates per case with JIT and without.
declare -A sweeps=(
  [tile]="tccg:f16:8:8 tccg:f32:6:8 tccg:f64:8:8 apps:f64:6:8 apps:c64:4:6"
  [map]="ttc:f32:6:12 ttc:f16:5:12"
  [stream]="reductions:f32:5:6 skinny:f64:6:6 apps:f32:4:6"
)

mkdir -p "$folder"
for model in ${*:-tile map stream}; do
  for entry in ${sweeps[$model]}; do
    IFS=: read -r list type specialized built_in <<<"$entry"
    "$program" "$model" "$cases/$list.tsv" "$type" "$specialized"
    "$program" "$model" "$cases/$list.tsv" "$type" "$built_in" builtin
  done | gzip -9n >"$folder/$model.partial"
  mv "$folder/$model.partial" "$folder/$model.tsv.gz"
done
