import json

from reviewapp.audit.models import Event
from reviewapp.runs.models import Run
from tests.support.driver import Driver

NOBODY = "00000000-0000-0000-0000-000000000000"


def run(raw_input):
    return f'{{"graph": "refund", "input": {raw_input}}}'


def test_bad_bodies_are_refused_by_cause_and_change_nothing(app):
    for body, status, cause in (
        ("{", 422, "not valid JSON"),
        (b'{"graph": "\xff"}', 422, "not valid JSON"),
        ("[]", 422, "must be a JSON object"),
        ('{"graph": 5}', 422, "graph"),
        ('{"graph": "refund", "inptu": {}}', 422, "inptu"),
        ('{"graph": "nothing", "input": {}}', 404, "no graph named"),
        (run("[]"), 422, "must be an object"),
        (run('{"amount": "lots"}'), 422, "amount"),
        (run('{"amuont": 1}'), 422, "amuont"),
        (run('{"tag": "a\\u0000"}'), 422, "input.tag contains a NUL"),
        (run('{"tag": "\\ud800"}'), 422, "lone surrogate"),
        (run('{"\\ud800": 1}'), 422, "lone surrogate"),
        (run('{"delay": NaN}'), 422, "NaN"),
        (run('{"delay": 1e999}'), 422, "infinite"),
        (run(f'{{"amount": {2**70}}}'), 422, "64 bits"),
        (run('{"log": ' + "[" * 100 + "]" * 100 + "}"), 422, "64 levels"),
        (run("[" * 100_000), 422, "64 levels"),
        (run(json.dumps({"tag": "x" * 11 * 2**20})), 413, "10 MB"),
        ('{"graph": "batch", "input": {"messages": [{"role": "wizard", "content": "x"}]}}', 422, "messages[0]"),
        ('{"graph": "batch", "input": {"messages": [{"role": "user", "content": 5}]}}', 422, "messages[0]"),
        ('{"graph": "batch", "input": {"messages": []}}', 422, "messages"),
        ('{"graph": "batch", "input": {}}', 422, "lacks messages"),
    ):
        response = app.post("/runs", body)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.json()
    assert not Run.objects.exists()
    assert not Event.objects.filter(verb="run.started").exists()


def test_bad_addresses_and_queries_get_a_detail(app):
    for path, status in (
        (f"/runs/{NOBODY}", 404),
        ("/runs/nonsense", 404),
        (f"/branches/{NOBODY}/steps", 404),
        ("/nothing/here", 404),
        ("/reviews?limit=1001", 422),
        ("/reviews?offset=-1", 422),
        ("/reviews?branch=%00", 422),
        ("/reviews?status=shut", 422),
    ):
        response = app.client.get(f"/api/v1{path}")
        assert (response.status_code, type(response.json()["detail"])) == (status, str), path


def test_tokens_and_roles_are_checked(app, client):
    review = app.review(app.start("refund", tag="t", amount=5))
    assert client.get("/api/v1/reviews").status_code == 401
    assert client.get("/api/v1/reviews", headers={"Authorization": "Bearer wrong"}).status_code == 401
    viewer = Driver.for_new_user("vic", "viewer")
    assert viewer.get("/reviews")["count"] == 1
    assert viewer.try_decide(review).status_code == 403
    assert viewer.try_edit(review, {"amount": 1}).status_code == 403


def test_api_docs_load_nothing_from_elsewhere(app, client):
    page = client.get("/api/v1/docs").content.decode()
    assert "/static/ninja/" in page
    assert "https://" not in page
    assert "/api/v1/reviews/{id}/decision" in client.get("/api/v1/openapi.json").json()["paths"]
