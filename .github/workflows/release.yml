# Builds the wheels and the source archive of a tag, and publishes them. It has never run.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-latest
    container: quay.io/pypa/manylinux_2_28_x86_64
    strategy:
      matrix:
        python: [cp310-cp310, cp311-cp311, cp312-cp312]
    env:
      PYTHON: /opt/python/${{ matrix.python }}/bin/python
      # Its kernels load with the drivers of CUDA 12 and of 13.
      CUDAToolkit_ROOT: /usr/local/cuda-12.9
    steps:
      - uses: actions/checkout@v4
      - name: Install the toolkit and the program's libraries
        run: |
          dnf install -y dnf-plugins-core epel-release
          dnf config-manager --add-repo https://developer.download.nvidia.com/compute/cuda/repos/rhel8/x86_64/cuda-rhel8.repo
          dnf install -y cuda-toolkit-12-9 cli11-devel minizip1.2-devel zlib-devel ninja-build
      - run: scripts/make_wheel.sh -C cmake.define.EINLOOM_CUDA=ON
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.python }}
          path: dist/*.whl

  publish:
    needs: wheel
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
