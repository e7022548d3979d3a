from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from reviewapp.web.views import (
    accounts,
    branch,
    compare,
    edit,
    fork,
    health,
    queue,
    review,
    run,
    run_list,
    start,
    values,
    workflow,
)

of_review = [
    path("", review.review_page, name="review"),
    path("body/", review.body, name="review-body"),
    path("bar/<str:version>/", review.bar, name="review-bar"),
    path("changes/", review.changes, name="review-changes"),
    path("transcript/", review.asker_transcript, name="review-transcript"),
    path("details/", review.details, name="review-value"),
    path("calls/<int:index>/", review.arguments, name="review-arguments"),
    path("payload.json", review.raw_payload, name="review-json"),
    path("plan/", workflow.edit_plan, name="plan-edit"),
    path("decision/", review.decision, name="decide"),
    path("edit/", edit.edit, name="review-edit"),
    path("edit/part/", edit.part, name="review-edit-part"),
    path("edit/status/<str:version>/", edit.status, name="review-edit-status"),
]
of_run = [
    path("", run.run_page, name="run"),
    path("body/", run.body, name="run-body"),
    path("compare/", compare.compare, name="compare"),
    path("compare/body/", compare.body, name="compare-body"),
]
of_branch = [
    path("steps/<slug:checkpoint>/", run.step, name="step"),
    path("subagents/<slug:checkpoint>/", run.subagent, name="subagent"),
    path("calls/", run.calls, name="branch-calls"),
    path("find/", run.find, name="find"),
    path("state/", values.state, name="branch-state"),
    path("state.json", values.raw_state, name="branch-json"),
    path("transcript/", values.messages, name="branch-transcript"),
    path("fork/", fork.fork_page, name="fork"),
    path("fork/step/", fork.at_step, name="fork-step"),
    path("fork/part/", fork.part, name="fork-part"),
    path("fork/diff/", fork.patch_diff, name="fork-diff"),
    path("plan/<str:name>/", workflow.redo, name="plan-redo"),
    path("replay/", branch.replay, name="replay"),
    path("promote/", branch.promote_branch, name="promote"),
    path("cancel/", branch.cancel_branch, name="cancel"),
    path("pin/", branch.pin_run, name="pin"),
]

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("queue/rows/", queue.rows, name="queue-rows"),
    path("queue/count/", queue.count, name="queue-count"),
    path("runs/", run_list.runs, name="runs"),
    path("runs/rows/", run_list.rows, name="run-rows"),
    path("runs/new/", start.start, name="start"),
    path("runs/<uuid:run_id>/", include(of_run)),
    path("branches/<uuid:branch_id>/", include(of_branch)),
    path("reviews/<uuid:review_id>/", include(of_review)),
    path("demos/", start.demos, name="demo"),
    path("demos/<slug:name>/", start.try_demo, name="try-demo"),
    path("accounts/login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/link/<str:token>/", accounts.sign_in_by_link, name="sign-in-link"),
    path("accounts/password/", accounts.password, name="password"),
    path("", include("reviewapp.web.oversight_urls")),
    path("healthz", health.healthz, name="healthz"),
    path("workers/", health.workers, name="workers"),
]
