#!/usr/bin/env bash
# Builds a manylinux wheel into dist/, and uses it in a new environment. The arguments are pip's.
# From Python 3.12 on, the wheel serves all later versions too.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv tools
tools/bin/pip install -q auditwheel patchelf
tools/bin/pip wheel -q --no-deps "$root" -C cmake.define.EINLOOM_BUILD_CLI=ON \
  -C "cmake.define.EINLOOM_IMAGE_CACHE=$root/build/src/builtin_images.cache" "$@"
PATH=$work/tools/bin:$PATH auditwheel repair -w repaired einloom-*.whl

"${PYTHON:-python3}" -m venv environment
environment/bin/pip install -q repaired/*.whl
"$root/scripts/check_package.sh" environment
environment/bin/einloom info | grep '^LAPACK: .*scipy_openblas'

mkdir -p "$root/dist"
cp -v repaired/*.whl "$root/dist"
