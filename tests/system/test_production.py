import json
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from tests.support.postgres import throwaway_home
from tests.support.processes import wait_until
from tests.support.stack import health


def lines(process, **wanted):
    logged = [json.loads(line) for line in process.stderr.splitlines()]
    return [line for line in logged if wanted.items() <= line.items()]


def waiting_for_locks(system):
    return len(system.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))


def test_logs_lead_from_a_request_to_its_run_and_its_nodes(system, tag):
    worker = system.start_worker()
    body = {"graph": "payment", "input": {"tag": tag}}
    response = system.api.post("/runs", json=body, headers={"X-Request-ID": tag})
    run = response.json()
    system.api.wait_for_review(run["main"])

    assert response.headers["X-Request-ID"] == tag
    [request] = lines(system.webs[0], request_id=tag)
    assert (request["run_id"], request["route"]) == (run["id"], "/api/v1/runs")
    [node] = lines(worker, message=f"Drafting {tag}")
    assert (node["run_id"], node["branch_id"]) == (run["id"], run["main"])


def test_logs_hold_neither_a_sign_in_link_nor_an_odd_request_id(system):
    response = system.api.get(f"{system.url}/accounts/link/rva_swordfish/", headers={"X-Request-ID": 'a "b" c'})
    assert lines(system.webs[0], request_id=response.headers["X-Request-ID"])
    assert response.headers["X-Request-ID"].isalnum()
    assert "swordfish" not in system.webs[0].stderr


def test_metrics_follow_the_work_and_need_a_token(system, tag):
    def read(name, **labels):
        families = text_string_to_metric_families(system.api.get(f"{system.url}/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    was_open = read("reviewapp_reviews_open", graph="payment")
    branch = system.api.start("payment", {"tag": tag})
    assert (read("reviewapp_workers"), read("reviewapp_branches", status="queued")) == (0, 1)
    assert read("reviewapp_queued_oldest_seconds") > 0
    system.start_worker()
    system.api.wait_for_review(branch)
    assert (read("reviewapp_workers"), read("reviewapp_branches")) == (1, 0)
    assert read("reviewapp_reviews_open", graph="payment") == was_open + 1
    assert read("reviewapp_request_seconds_count", method="POST", route="/api/v1/runs", status="2xx") >= 1
    assert httpx.get(f"{system.url}/metrics", trust_env=False).status_code == 401


def test_full_pool_answers_503_and_sigterm_lets_requests_in_flight_finish(system):
    web, api = system.start_other_web({"REVIEWAPP_POOL_SIZE": 2, "REVIEWAPP_POOL_TIMEOUT": 1})
    with api, ThreadPoolExecutor() as requests, psycopg.connect(system.postgres.url()) as blocker:
        blocker.execute("LOCK runs_review")
        in_flight = [requests.submit(api.get, "/reviews") for _ in range(2)]
        wait_until(lambda: waiting_for_locks(system) == 2)
        refused = api.get("/reviews")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
        assert "Try again" in refused.json()["detail"]
        assert waiting_for_locks(system) == 2

        web.signal(signal.SIGTERM)
        wait_until(lambda: health(web.url) is None, "it to stop listening")
        blocker.rollback()
        assert [request.result().status_code for request in in_flight] == [200, 200]
    assert web.wait() == 0


def test_backup_restores_into_a_new_data_folder_where_the_waiting_run_goes_on(system, tag, tmp_path):
    worker = system.start_worker()
    branch = system.api.start("payment", {"tag": tag})
    review = system.api.wait_for_review(branch)
    backup = tmp_path / "my backup.dump"
    system.run("backup", backup)
    worker.kill()
    assert backup.stat().st_mode & 0o777 == 0o600

    refused = system.spawn("restore", backup)
    assert refused.wait() == 1
    assert "This database is in use" in refused.stderr

    with throwaway_home() as home:
        key = (system.home / "secret_key").read_text().strip()
        env = {"REVIEWAPP_HOME": home, "DATABASE_URL": "", "REVIEWAPP_SECRET_KEY": key}
        (tmp_path / "cut.dump").write_bytes(backup.read_bytes()[:-3000])
        assert system.spawn("restore", tmp_path / "cut.dump", env=env).wait() == 1
        system.run("restore", backup, env=env)
        worker = system.start_worker(env)
        web, api = system.start_other_web(env)
        with api:
            api.decide(review)
            assert api.wait_for_review(branch)["payload"] == "Close the account?"
        system.run("audit", "verify", env=env)
        web.kill()
        worker.kill()
    assert system.api.reviews(branch)[0]["id"] == review["id"]
