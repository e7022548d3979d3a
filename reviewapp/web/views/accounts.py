"""Signing in by a one-time link, and choosing a password."""

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from reviewapp.accounts.links import redeem
from reviewapp.audit.log import record
from reviewapp.web.pages import Request

CAME_BY_LINK = "came_by_link"


@require_GET
@never_cache
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    user = None if "\0" in token else redeem(token)
    if user is None:
        return (
            redirect("queue")
            if request.user.is_authenticated
            else render(request, "accounts/link_used.html", status=403)
        )
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    request.session[CAME_BY_LINK] = True
    return redirect("queue")


@sensitive_post_parameters()
@login_required
@never_cache
def password(request: Request) -> HttpResponse:
    kind = PasswordChangeForm if request.user.has_usable_password() else SetPasswordForm
    form = kind(request.user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "accounts/password.html", {"form": form, "is_first": kind is SetPasswordForm})
    with transaction.atomic():
        form.save()
        record(request.user, "user.password_changed")
    auth.update_session_auth_hash(request, request.user)
    request.session.pop(CAME_BY_LINK, None)
    messages.success(request, f"Your password is set. Sign in as {request.user.get_username()} from now on.")
    return redirect("queue")
