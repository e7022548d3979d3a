from django.urls import path

from reviewapp.web.views import audit, overview, supervisor

urlpatterns = [
    path("audit/", audit.log, name="audit"),
    path("audit/rows/", audit.rows, name="audit-rows"),
    path("audit/<int:event_id>/", audit.event, name="audit-event"),
    path("audit/<int:event_id>.json", audit.raw_event, name="audit-event-json"),
    path("audit/export.<slug:extension>", audit.export_log, name="audit-export"),
    path("overview/", overview.overview, name="overview"),
    path("overview/charts/", overview.charts, name="overview-charts"),
    path("reviews/<uuid:review_id>/advice/", supervisor.advice, name="review-advice"),
]
