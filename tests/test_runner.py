"""Jobs that fail, hang or die cost only themselves."""

import os
import signal
import time

import numpy as np
import pytest
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from kids_emu_likelihoods.support.runner import run_jobs


def work(job, file):
    if job == "fail":
        raise ValueError("no good")
    if job == "hang":
        time.sleep(60)
    if job == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    with file.open("a") as opened:
        opened.write(job)


@pytest.mark.slow
def test_failures_are_listed_and_only_they_are_repeated(tmp_path):
    jobs = {tmp_path / job: job for job in ("one", "fail", "hang", "die", "two")}
    failures = run_jobs(work, jobs, workers=2, timeout=2)
    assert {file.name: reason for file, reason in failures.items()} == {
        "fail": "no good",
        "hang": "no result after 2 s",
        "die": "its process died (exit code -9)",
    }
    assert run_jobs(work, dict.fromkeys(jobs, "again")) == {}
    assert [file.read_text() for file in jobs] == ["one", "again", "again", "again", "two"]


def cluster(count, file):
    KMeans(2).fit(np.random.default_rng(0).normal(size=(count, 2)))
    file.touch()


def test_a_job_may_use_openmp_after_its_parent_has(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with threadpool_limits(2):
        cluster(5000, tmp_path / "parent")
        assert run_jobs(cluster, {tmp_path / "child": 5000}, timeout=20) == {}
