#!/usr/bin/env bash
# Builds a wheel from a git URL of this tree, installs it in a new environment, and uses it there.
# The kernels come from the cache of the build folder, with its architectures.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
setting() { sed -n "s/^$1:[A-Z]*=//p" "$root/build/CMakeCache.txt"; }

mkdir "$work/source"
cp -r "$root"/{CMakeLists.txt,LICENSE,README.md,cmake,compat,include,pyproject.toml,python,src} "$work/source"
cd "$work/source"
git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test
cd "$work"
printf 'set(%s "%s" CACHE STRING "")\n' \
  EINLOOM_CUDA "$(setting EINLOOM_CUDA)" EINLOOM_CUDA_ARCHS "$(setting EINLOOM_CUDA_ARCHS)" \
  EINLOOM_IMAGE_CACHE "$(setting EINLOOM_IMAGE_CACHE)" CMAKE_CXX_FLAGS_RELEASE -O0 > settings.cmake
unset PYTHONPATH
python3 -m venv environment
environment/bin/pip wheel -q --no-deps "git+file://$work/source" -C "cmake.args=-C$work/settings.cmake"
environment/bin/pip install -q einloom-*.whl
rm -rf source

"$root/scripts/check_package.sh" environment
