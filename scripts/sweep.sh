#!/usr/bin/env bash
# Times candidates on this machine's GPU, for `make refit`: sweep.sh EINLOOM_SWEEP FOLDER [MODEL...]
set -euo pipefail
program=$1 folder=$2
shift 2
bench=$(dirname "$0")/../bench
lists=$(mktemp -d)
trap 'rm -r "$lists"' EXIT

cp "$bench"/cases/*.tsv "$lists"
random_list() { python3 "$bench/random_cases.py" --seed 2 "${@:2}" >"$lists/$1.tsv"; }
random_list small --kind small --count 72
random_list medium --kind medium --count 48
random_list many --kind many --count 24
random_list any --count 48
random_list medium_order --kind medium --count 32 --permute
random_list many_order --kind many --count 24 --permute

# Each entry is a list, a type, and the candidates per case with JIT and without.
declare -A sweeps=(
  [tile]="tccg:f16:8:20 tccg:f32:6:8 tccg:f64:8:16 apps:f64:6:14 apps:c64:4:6 many:f64:0:12 any:f64:0:10"
  [map]="ttc:f32:5:14 ttc:f16:4:12 many_order:f64:4:8"
  [stream]="reductions:f32:4:5 skinny:f64:6:6 apps:f32:3:5 many:f64:0:4"
  [small]="small:f64:0:24 medium:f64:0:24 small:f32:0:16 medium:f16:0:12 medium:c128:0:12 medium_order:f32:0:6"
  [fused]="chains:f64:6:12 more_chains:f64:3:8 chains:f32:3:7 chains:c64:3:6 apps:f64:2:5 many:f64:2:5"
)

mkdir -p "$folder"
for model in ${*:-tile map stream small fused}; do
  for entry in ${sweeps[$model]}; do
    IFS=: read -r list type specialized built_in <<<"$entry"
    if [[ $model == fused ]]; then
      "${program}_groups" "$lists/$list.tsv" "$type" "$built_in" "$specialized"
      continue
    fi
    ((specialized == 0)) || "$program" "$model" "$lists/$list.tsv" "$type" "$specialized"
    "$program" "$model" "$lists/$list.tsv" "$type" "$built_in" builtin
  done | gzip -9n >"$folder/$model.partial"
  mv "$folder/$model.partial" "$folder/$model.tsv.gz"
done
