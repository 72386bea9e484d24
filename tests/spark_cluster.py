"""A real standalone Spark cluster for the tests: one master and two workers, all on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

LOOPBACK = "127.0.0.1"
# Short-lived JVMs start much faster without the optimising compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
DEFAULTS = f"""
spark.ui.enabled false
spark.master.rest.enabled false
spark.executor.memory 600m
spark.driver.extraJavaOptions {QUICK_JVM}
spark.executor.extraJavaOptions {QUICK_JVM}
"""


@pytest.fixture(scope="session")
def spark_master(tmp_path_factory):
    """The URL of a running master that has two one-core workers."""
    import pyspark

    root = tmp_path_factory.mktemp("spark")
    (root / "spark-defaults.conf").write_text(DEFAULTS)
    port = _free_port()
    url = f"spark://{LOOPBACK}:{port}"
    with pytest.MonkeyPatch.context() as patch, ExitStack() as running:
        for name, value in {
            "SPARK_HOME": str(Path(pyspark.__file__).parent),
            "SPARK_CONF_DIR": str(root),
            "SPARK_LOCAL_IP": LOOPBACK,  # also binds the daemons' status pages, which cannot be switched off
            "SPARK_LOCAL_DIRS": str(root / "local"),
            "SPARK_DAEMON_JAVA_OPTS": QUICK_JVM,
            "SPARK_DAEMON_MEMORY": "256m",
            "PYSPARK_PYTHON": sys.executable,
        }.items():
            patch.setenv(name, value)
        master = _start(running, root / "master.log", "master.Master", "--port", str(port))
        _wait_for(master, root / "master.log", "I have been elected leader", times=1)
        for name in ("first", "second"):
            options = ["--cores", "1", "--memory", "1g", "--work-dir", str(root / name), url]
            _start(running, root / f"{name}.log", "worker.Worker", *options)
        _wait_for(master, root / "master.log", "Registering worker", times=2)
        yield url


def _start(running, log, daemon, *options):
    launcher = Path(os.environ["SPARK_HOME"], "bin", "spark-class")
    command = [launcher, f"org.apache.spark.deploy.{daemon}", "--host", LOOPBACK, "--webui-port", "0"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, *options], stdout=output, stderr=output, cwd=log.parent)
    running.callback(process.wait)
    running.callback(process.terminate)
    return process


def _wait_for(process, log, words, times):
    deadline = time.monotonic() + 240
    while log.read_text().count(words) < times:
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Spark never logged {words!r}:\n{log.read_text()[-3000:]}")
        time.sleep(0.2)


def _free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]
