"""Forks, exits and a lack of memory, each in a process of its own."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from libraries import Library


def run(program, **variables):
    done = subprocess.run(
        [sys.executable, "-c", "import einloom, numpy as np\n" + program],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=100,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("first", ["", "import torch"])
def test_a_forked_child_works_with_threads(first):
    program = f"""
{first}
import multiprocessing, os
a = np.ones((512, 512))
def work(_=None):
    before = len(os.listdir("/proc/self/task"))
    product = einloom.einsum("ab,bc", a, a)[0, 0]
    started = len(os.listdir("/proc/self/task")) - before
    return product, started, round(einloom.linalg.svd(a.reshape(-1, 16, 16)).S[-1, 0])
work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map(work, [0]) == [(512, 1, 16)]
assert work()[0] == 512
"""
    run(program, OMP_NUM_THREADS="2", MKL_NUM_THREADS="2")


@pytest.mark.parametrize(
    "call",
    [
        "einloom.einsum('ab,bc', small, small)",
        "einloom.einsum('xab,xbc->ac', endless, endless)",
        "einloom.einsum('xab,xbc->ac', endless, endless, progress=lambda *_: time.sleep(0.003))",
        "einloom.einsum('xab,xbc->ac', endless, endless, progress=lambda *_: time.sleep(1e6))",
        "einloom.linalg.svd(endless[:40])",
        "einloom.find_path(','.join(['ab'] * 30), *[(2, 2)] * 30)",
    ],
)
def test_exit_while_daemon_threads_are_in_calls(call):
    program = f"""
import threading, time
small, endless = np.ones((8, 8)), np.broadcast_to(np.eye(200), (10**7, 200, 200))
def work():
    while True:
        {call}
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    run(program)


def test_exit_after_leaving_a_thread_pool_early():
    program = """
import torch
from multiprocessing.pool import ThreadPool
a = torch.ones(100, 100)
for result in ThreadPool(4).imap(lambda _: einloom.einsum("ab,bc", a, a), range(10**5)):
    break
"""
    run(program)


def test_an_exit_handler_may_still_join_a_thread():
    program = """
import atexit, importlib, sys, threading
stop = threading.Event()
def work():
    while not stop.is_set():
        einloom.einsum("a,a", [1.0], [2.0])
    print(einloom.einsum("a,a", [1.0], [2.0]))
thread = threading.Thread(target=work, daemon=True)
thread.start()
"""
    handler = "import atexit; atexit.register(lambda: (stop.set(), thread.join()))\n"
    done = subprocess.run(
        [sys.executable, "-c", handler + "import einloom\n" + program],
        capture_output=True,
        text=True,
        timeout=100,
        check=True,
    )
    assert done.stdout == "2.0\n"


def test_exit_while_a_daemon_threads_kernel_compiles(tmp_path):
    Library("cupy-cuda")
    program = """
import threading, time, cupy
a = cupy.ones((3000, 3000))
begun = threading.Event()
def work():
    for count in range(10**9):
        einloom.einsum("ab,bc", a, a).sum().item()
        if count == 150:
            begun.set()
threading.Thread(target=work, daemon=True).start()
begun.wait()
"""
    for attempt in range(4):
        run(program, EINLOOM_KERNEL_CACHE_DIR=str(tmp_path / str(attempt)))


def test_too_little_memory_is_a_memory_error():
    program = """
import os, resource
arguments = [x for i in range(5000) for x in (np.eye(2), [i, i + 1])]
for spare in range(0, 3000, 100):
    if os.fork() == 0:
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + spare * 1024, -1))
        try:
            einloom.einsum(*arguments, optimize=False)
        except MemoryError:
            os._exit(0)
        os._exit(1)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert {"0"} <= set(run(program).split()) <= {"0", "1"}


def test_a_kernel_too_large_for_the_file_size_limit_is_not_kept(tmp_path):
    program = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
print(einloom.plan("ab,bc", (99, 99), (99, 99), shapes=True, gpu_arch=90, jit_mode=True))
"""
    assert "kernel" in run(program, EINLOOM_KERNEL_CACHE_DIR=str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_nvrtc_is_found_off_the_loaders_path(tmp_path):
    if not any((Path(sysconfig.get_path("platlib")) / "nvidia").glob("*/lib/libnvrtc.so.*")):
        pytest.skip("needs NVRTC's wheel")
    program = """
import einloom
from einloom._toolkit import find_library
try:
    einloom.plan("ab,bc", (512, 512), (512, 512), shapes=True, gpu_arch=90, jit_mode=True)
except ValueError as error:
    assert "no CUDA support" in str(error), error
assert "libnvrtc" in find_library("nvrtc")
"""
    # Without its cache, the loader knows of no toolkit.
    loader = ["/lib64/ld-linux-x86-64.so.2", "--inhibit-cache", "--argv0", sys.executable]
    variables = {"EINLOOM_KERNEL_CACHE_DIR": str(tmp_path), "LD_LIBRARY_PATH": ""}
    command = [*loader, sys.executable, "-c", program]
    subprocess.run(command, env={**os.environ, **variables}, check=True)
