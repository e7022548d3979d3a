"""Notifications, the supervisor and the audit chain, on a real worker and web process."""

import json
from pathlib import Path

from tests.support.processes import wait_until
from tests.support.receivers import hook_server, smtp_server
from tests.support.stack import Stack

GRAPHS = Path(__file__).parents[1] / "supervisor" / "graphs" / "langgraph.json"
ADD_DESTINATION = """
    INSERT INTO notifications_destination (name, kind, address, topics, graphs, secret, enabled)
    VALUES (%(kind)s, %(kind)s, %(address)s, '{review.opened}', '{}', 'whsec_a2V5', true)
"""


def test_a_worker_supervises_notifies_and_seals_and_verify_needs_none():
    with (
        smtp_server() as mail,
        hook_server() as hook,
        Stack(config=GRAPHS, env={"EMAIL_URL": f"smtp://127.0.0.1:{mail.port}"}) as stack,
    ):
        stack.sql("INSERT INTO supervisor_mandate (graph, approves, tools, forks) VALUES ('gated', true, '{}', 1)")
        stack.sql(ADD_DESTINATION, {"kind": "email", "address": "ops@example.com"})
        stack.sql(ADD_DESTINATION, {"kind": "webhook", "address": hook.url})
        hook.statuses.append(503)
        clean = stack.api.start("gated", {"payload": {"flags": []}})
        stack.api.start("gated", {"payload": {"flags": [{"reason": "Out of date"}]}})
        stack.api.wait_for_status(clean, "done")
        wait_until(lambda: len(hook.requests) == 2, "the webhook's retry")
        assert "limit of 1 fork" in hook.requests[1].json["data"]["note"]
        assert wait_until(mail.take) == [("ops@example.com", "New review: Check")]
        wait_until(lambda: not stack.sql("SELECT FROM audit_unsealed"), "the worker to seal the log")

        stack.workers[0].kill()
        head = stack.run("audit", "verify").split()[-1]
        exported = stack.api.get("/audit/export")
        assert exported.headers["Transfer-Encoding"] == "chunked"
        ids = [json.loads(line)["id"] for line in exported.text.splitlines()]
        *earlier, newest = (pk for (pk,) in stack.sql("SELECT id FROM audit_event ORDER BY id"))
        assert ids == earlier

        stack.sql("ALTER TABLE audit_event DISABLE TRIGGER ALL")
        stack.sql(f"DELETE FROM audit_event WHERE id = {newest}; DELETE FROM audit_unsealed")
        verify = stack.spawn("audit", "verify", "--head", head)
        assert verify.wait(120) == 1
        assert f"Event {newest} is missing" in verify.stderr
