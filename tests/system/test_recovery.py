import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg

from tests.support.processes import wait_until
from tests.support.stack import health

STALLED_AFTER = 2
IMPATIENT = {"REVIEWAPP_STALLED_AFTER": STALLED_AFTER}
NEXT_QUESTION = "Close the account?"


def approve_until_filing(system, tag):
    branch = system.api.start("payment", {"tag": tag})
    system.api.decide(system.api.wait_for_review(branch))
    system.wait_for_trace(tag, "filed")
    return branch


def traces(system, tag):
    return [line.split()[1] for line in system.effects(tag)]


def start_ready_worker(system, env=None):
    worker = system.start_worker(env)
    wait_until(lambda: "is ready" in worker.stderr, "the worker")
    return worker


def test_killed_workers_run_is_taken_over_without_redoing_finished_steps(system, tag):
    first = system.start_worker()
    with system.holding(tag, "filed"):
        branch = approve_until_filing(system, tag)
        first.kill()
    second = system.start_worker(IMPATIENT)
    assert system.api.wait_for_review(branch)["payload"] == NEXT_QUESTION
    assert traces(system, tag) == ["drafted", "paid", "filed", "filed"]
    assert system.api.branch(branch)["values"]["log"][-1] == ["filed by", second.pid]
    assert "branch.recovered" in system.verbs(branch)


def test_run_that_keeps_killing_its_workers_becomes_a_failure(system, tag):
    worker = system.start_worker()
    with system.holding(tag, "blocked"):
        branch = system.api.start("blocking", {"tag": tag})
        system.wait_for_trace(tag, "blocked")
        worker.kill()
    system.sql("UPDATE runs_branch SET takeovers = 8 WHERE id = %s", [branch])
    system.declare_workers_lost()
    system.start_worker()
    assert "9 workers in a row" in system.api.wait_for_status(branch, "failed")["error"]
    assert traces(system, tag) == ["blocked"]


def test_run_that_moves_on_between_lost_workers_is_not_blamed_for_them(system, tag):
    def replace(worker):
        worker.kill()
        system.declare_workers_lost()
        return system.start_worker()

    worker = system.start_worker()
    with system.holding(tag, "filed"):
        with system.holding(tag, "drafted"):
            branch = system.api.start("paperwork", {"tag": tag})
            system.wait_for_trace(tag, "drafted")
            worker = replace(worker)
        system.wait_for_trace(tag, "filed")
        system.sql("UPDATE runs_branch SET takeovers = 8 WHERE id = %s", [branch])
        replace(worker)
    assert system.api.wait_for_status(branch)["status"] == "done"


def test_paused_worker_cannot_write_over_its_successor_and_then_works_on(system, tag):
    def stored():
        queries = [f"SELECT * FROM {table} WHERE thread_id = %s" for table in ("checkpoints", "checkpoint_writes")]
        rows = [sorted(map(repr, system.sql(query, [branch]))) for query in queries]
        return rows, system.api.branch(branch), system.api.reviews(branch)

    first = system.start_worker()
    with system.holding(tag, "filed"):
        branch = approve_until_filing(system, tag)
        first.pause()
    system.declare_workers_lost()
    second = system.start_worker()
    review = system.api.wait_for_review(branch)
    second.stop()
    before = stored()

    first.resume()
    wait_until(lambda: "taken over" in first.stderr, "the first worker to notice")
    assert stored() == before
    system.api.decide(review)
    assert ["filed by", second.pid] in system.api.wait_for_status(branch, "done")["values"]["log"]


def test_paused_workers_locks_do_not_hold_up_its_successor(system, tag):
    first = system.start_worker()
    with psycopg.connect(system.postgres.url()) as blocker:
        with system.holding(tag, "filed"):
            branch = approve_until_filing(system, tag)
            blocker.execute("LOCK checkpoint_writes IN SHARE MODE")
        waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'checkpoint_writes'::regclass"
        wait_until(lambda: system.sql(waiting), "the worker to be in mid-write")
        first.pause()
    system.declare_workers_lost()
    system.start_worker()
    assert system.api.wait_for_review(branch)["payload"] == NEXT_QUESTION


def test_node_that_blocks_past_the_stall_limit_runs_once_even_while_its_worker_shuts_down(system, tag):
    def outlast_the_stall_limit():
        time.sleep(STALLED_AFTER + 1)  # the test is that nothing happens in this time
        assert traces(system, tag) == ["blocked"]

    busy = system.start_worker()
    with system.holding(tag, "blocked"):
        branch = system.api.start("blocking", {"tag": tag})
        system.wait_for_trace(tag, "blocked")
        start_ready_worker(system, IMPATIENT)
        outlast_the_stall_limit()
        busy.signal(signal.SIGTERM)
        outlast_the_stall_limit()
    assert busy.wait() == 0
    assert system.api.wait_for_status(branch, "done")["values"]["log"] == ["blocked"]
    assert "branch.recovered" not in system.verbs(branch)


def test_sigterm_finishes_the_step_and_hands_the_run_back(system, tag):
    first = system.start_worker()
    with system.holding(tag, "paid"):
        branch = system.api.start("payment", {"tag": tag})
        system.api.decide(system.api.wait_for_review(branch))
        system.wait_for_trace(tag, "paid")
        first.signal(signal.SIGTERM)
        wait_until(lambda: "Stopping" in first.stderr)
    assert first.wait() == 0
    assert system.api.branch(branch)["status"] == "queued"
    assert health(system.url) == 503

    system.start_worker()
    assert system.api.wait_for_review(branch)["payload"] == NEXT_QUESTION
    assert traces(system, tag) == ["drafted", "paid", "filed"]


def test_run_without_progress_becomes_a_failure_and_its_node_does_not_keep_the_worker_from_exiting(system, tag):
    worker = system.start_worker({"REVIEWAPP_PROGRESS_TIMEOUT": 1})
    with system.holding(tag, "drafted"):
        review = system.api.wait_for_review(system.api.start("payment", {"tag": tag}))
        assert review["kind"] == "failure"
        assert "Nothing happened for 1 second" in review["payload"]["error"]
        assert worker.stop() == 0


def test_same_processes_carry_on_after_a_database_restart(system, tag):
    worker, web = system.start_worker(), system.webs[0]
    with system.holding(tag, "filed"):
        branch = approve_until_filing(system, tag)
        with ThreadPoolExecutor(16) as requests:  # fills the pool with connections for the restart to kill
            list(requests.map(system.api.branch, [branch] * 64))
        system.restart_postgres()
        assert system.api.get(f"/branches/{branch}").status_code == 200
    assert system.api.wait_for_review(branch)["payload"] == NEXT_QUESTION
    assert traces(system, tag).count("paid") == 1
    assert worker.alive
    assert web.alive


def test_connections_that_were_ended_a_moment_after_their_use_are_skipped(system):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    for _ in range(3):
        assert system.api.get("/reviews").status_code == 200
        assert system.sql(f"SELECT pg_terminate_backend(pid, 5000) {others}")
