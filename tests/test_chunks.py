"""Long jobs: resuming, and running on a cluster."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import oscdesign
from oscdesign import InputError, scan_basins
from oscdesign_cli.main import app

MODEL = Path(__file__).parents[1] / "examples/bistable.json"


class Counting(ThreadPoolExecutor):
    chunks = 0

    def submit(self, *arguments):
        self.chunks += 1
        return super().submit(*arguments)


def interrupt(message, done):
    if done and done > 0.4:
        raise KeyboardInterrupt


def test_a_job_resumes_and_refuses_the_chunks_of_another(tmp_path):
    net, folder = oscdesign.load(MODEL), tmp_path / "chunks"
    with Counting() as fresh:
        wanted = scan_basins(net, 1400, executor=fresh).labels
    with pytest.raises(KeyboardInterrupt):
        scan_basins(net, 1400, checkpoint=folder, progress=interrupt)
    saved = sorted(folder.glob("*.npz"))
    with pytest.raises(InputError, match="not chunks of this job"):
        scan_basins(net, 1401, checkpoint=folder)
    assert sorted(folder.glob("*.npz")) == saved
    saved[0].write_bytes(b"cut short")
    with Counting() as resumed:
        found = scan_basins(net, 1400, executor=resumed, checkpoint=folder).labels
    assert np.array_equal(found, wanted) and not folder.exists()
    assert resumed.chunks == fresh.chunks - len(saved) + 1 < fresh.chunks


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.npz").write_text("mine")
    with pytest.raises(InputError, match="not chunks of this job"):
        scan_basins(oscdesign.load(MODEL), 8, checkpoint=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.npz"]


def test_an_unreachable_scheduler_is_an_error(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("oscdesign_cli.cluster._PATIENCE", 0.3)
    with socket.socket() as ours:  # bound, so that it is nobody else's, but not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        words = ["basins", str(MODEL), "--scheduler", address, "-o", str(tmp_path / "b.npz")]
        done = CliRunner().invoke(app, words)
    assert done.exit_code == 2 and "does not answer" in done.stderr and not any(tmp_path.iterdir())


def test_a_cluster_gives_the_local_result_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    dask, file = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    lines = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [subprocess.Popen([dask, *line, *shared], cwd=tmp_path) for line in lines]
    try:
        net = oscdesign.load(MODEL)
        wanted = scan_basins(net, 2000).labels
        with distributed.Client(scheduler_file=file, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)

            def kill_one(message, done):
                if done and done > 0.2:
                    processes[2].kill()

            found = scan_basins(net, 2000, executor=client.get_executor(), progress=kill_one)
            assert np.array_equal(found.labels, wanted) and processes[2].wait(5) != 0
        address = json.loads(file.read_text())["address"]
        for name, options in (("far", ["--scheduler", address]), ("near", [])):
            words = ["sweep", str(MODEL), "--vary", "gain=1:1.2:3", "--vary", "tau1=1,2", *options]
            assert CliRunner().invoke(app, [*words, "-o", str(tmp_path / name)]).exit_code == 0
        assert (tmp_path / "far").read_text() == (tmp_path / "near").read_text()
    finally:
        for process in processes:
            process.kill()
            process.wait()
