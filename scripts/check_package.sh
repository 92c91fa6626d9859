#!/usr/bin/env bash
# Uses the einloom of a virtual environment, and writes to the current folder: check_package.sh FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$1/bin/python

"$python" "$root/examples/ccsd_term.py"
"$python" - <<'PROGRAM'
from importlib import resources
import einloom
assert einloom.linalg.svd([[3, 0], [0, 4]]).S.tolist() == [4, 3]
assert "scipy_openblas32" in open("/proc/self/maps").read()
assert resources.files(einloom).joinpath("py.typed").is_file()
PROGRAM
folder=$("$python" -m einloom.cutensor)
gcc "$root/examples/contract.c" -I"$folder/include" -L"$folder" -lcutensor
CUDA_VISIBLE_DEVICES='' "$python" -m einloom.cutensor ./a.out | grep -x '23 34 31 46'
package=$("$python" -c 'import einloom; print(einloom.__path__[0])')
cmake -S "$root/examples" -B client -G Ninja --log-level=WARNING "-DCMAKE_PREFIX_PATH=$package"
cmake --build client
client/contract
