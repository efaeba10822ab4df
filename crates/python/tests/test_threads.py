"""Signals, forks and threads. Each case has its own interpreter, so that a hang is a failure."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import numpy as np, eigenflow
rng = np.random.default_rng(0)
X = rng.normal(size=(600, 20))
y = X[:, 0] + rng.normal(size=600)
def stop(_=None):
    return eigenflow.FlowRegressor("rbf").fit(X, y).stop_
"""


def output(script, threads="2"):
    line = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    environment = {**os.environ, "RAYON_NUM_THREADS": threads}
    done = subprocess.run(line, stdout=subprocess.PIPE, env=environment, timeout=300, check=True)
    return done.stdout.decode().split()


def test_ctrl_c_stops_days_of_work_and_leaves_the_package_usable():
    # The timer's thread can raise the signal only if the call has released the GIL.
    script = """
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        before = stop()
        try:
            threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
            eigenflow.learning_curve(500, alpha=1.5, alpha_prime=2, modes=5000, draws=5_000_000)
        except KeyboardInterrupt:
            print("interrupted", stop() == before)
    """
    assert output(script) == ["interrupted", "True"]


def test_ctrl_c_does_not_wait_for_a_decomposition():
    # A thread more than before shows that the decomposition was still running.
    script = """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop()
        threads, X = len(os.listdir("/proc/self/task")), rng.normal(size=(7000, 3))
        def interrupt():
            while len(os.listdir("/proc/self/task")) < threads + 3:
                pass
            signal.raise_signal(signal.SIGINT)
        watcher = threading.Thread(target=interrupt)
        try:
            watcher.start()
            eigenflow.FlowRegressor("rbf", solver="dense").fit(X, X[:, 0])
        except KeyboardInterrupt:
            watcher.join()
            print(len(os.listdir("/proc/self/task")) > threads)
    """
    if not os.path.isdir("/proc/self/task"):
        pytest.skip("counts threads as Linux lists them")
    assert output(script) == ["True"]


def test_a_child_forked_after_a_fit_can_fit():
    script = """
        import multiprocessing
        before = stop()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(np.allclose(pool.map_async(stop, range(4)).get(200), before))
    """
    assert output(script) == ["True"]


def test_threads_can_fit_at_once():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        print(np.allclose(list(ThreadPoolExecutor(4).map(stop, range(8))), stop()))
    """
    assert output(script) == ["True"]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_callback_can_call_the_package(threads):
    script = """
        from scipy.sparse.linalg import LinearOperator
        K = X @ X.T
        def multiply(block):
            eigenflow.FlowRegressor().fit(X, y)
            return K @ block
        kernel = LinearOperator(K.shape, matvec=multiply, matmat=multiply, dtype=float)
        print(eigenflow.reml(kernel, y, trace=np.trace(K)).status)
    """
    assert output(script, threads) == ["interior"]
