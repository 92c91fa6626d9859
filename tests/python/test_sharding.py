"""Operands on several devices, which JAX and PyTorch can mimic on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("count", [2, 4])
def test_jax_runs_on_local_shards(count):
    pytest.importorskip("jax")
    variables = {"JAX_NUM_CPU_DEVICES": str(count), "JAX_PLATFORMS": "cpu"}
    subprocess.run(
        [sys.executable, HERE / "sharded_jax.py"], env=os.environ | variables, check=True
    )


@pytest.mark.parametrize("count", [2, 4])
def test_dtensors_run_on_local_shards(count, tmp_path):
    pytest.importorskip("torch")
    ranks = [
        subprocess.Popen(
            [sys.executable, HERE / "sharded_torch.py", str(rank), str(count), tmp_path / "store"],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        )
        for rank in range(count)
    ]
    try:
        assert [rank.wait(timeout=300) for rank in ranks] == [0] * count
    finally:
        for rank in ranks:
            rank.kill()
