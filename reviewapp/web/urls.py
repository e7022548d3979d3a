from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from reviewapp.web.views import accounts, health, queue, run_list

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("queue/rows/", queue.rows, name="queue-rows"),
    path("queue/count/", queue.count, name="queue-count"),
    path("runs/", run_list.runs, name="runs"),
    path("runs/rows/", run_list.rows, name="run-rows"),
    path("accounts/login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/link/<str:token>/", accounts.sign_in_by_link, name="sign-in-link"),
    path("accounts/password/", accounts.password, name="password"),
    path("healthz", health.healthz, name="healthz"),
    path("workers/", health.workers, name="workers"),
]
