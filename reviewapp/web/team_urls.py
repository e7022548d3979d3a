from django.urls import include, path

from reviewapp.web.views import accounts, queue, sign_in, single_sign_on, triage

of_review = [
    *(
        path(f"{name}/", triage.part, {"name": name}, name=f"review-{name}")
        for name in ("people", "approvals", "comments")
    ),
    path("claim/", triage.claim, name="claim"),
    path("release/", triage.release, name="release"),
    path("assign/", triage.hand_over, name="assign"),
    path("priority/", triage.priority, name="prioritise"),
    path("comment/", triage.comment, name="comment"),
    path("second/", triage.second, name="second"),
    path("presence/", triage.attend, name="presence"),
]
of_accounts = [
    path("", accounts.account, name="account"),
    path("tokens/", accounts.create_token, name="create-token"),
    path("tokens/<int:token_id>/revoke/", accounts.revoke, name="revoke-token"),
    path("password/", accounts.password, name="password"),
    path("login/", sign_in.login, name="login"),
    path("logout/", sign_in.logout, name="logout"),
    path("link/<str:token>/", sign_in.by_link, name="sign-in-link"),
    path("reset/", sign_in.ask_for_reset, name="password-reset"),
    path("reset/<str:uidb64>/<str:token>/", sign_in.reset, name="password-reset-link"),
    path("sso/", single_sign_on.begin, name="single-sign-on"),
    path("sso/callback/", single_sign_on.callback, name="oidc_authentication_callback"),
]

urlpatterns = [
    path("queue/decide/", queue.decide_selected, name="decide-selected"),
    path("reviews/<uuid:review_id>/", include(of_review)),
    path("accounts/", include(of_accounts)),
]
