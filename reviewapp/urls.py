from django.contrib import admin
from django.urls import include, path

from reviewapp.operations.metrics import metrics
from reviewapp.web.views.export import export

urlpatterns = [
    path("metrics", metrics),
    path("admin/", admin.site.urls),
    path("api/v1/", include("reviewapp.api.urls")),
    path("runs/<uuid:run_id>/export/", export, name="export"),
    path("", include("reviewapp.api.sdk.urls")),
    path("", include("reviewapp.web.urls")),
]
