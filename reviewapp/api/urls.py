from django.urls import path

from reviewapp.api import audit, reviews, runs
from reviewapp.api.app import api

for router in (runs.router, reviews.router, audit.router):
    api.add_router("", router)

urlpatterns = [path("", api.urls)]
