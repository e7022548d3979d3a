from django.urls import path

from reviewapp.web.schedules import views

urlpatterns = [
    path("schedules/", views.schedules, name="schedules"),
    path("schedules/rows/", views.rows, name="schedule-rows"),
    path("schedules/new/", views.new, name="schedule-new"),
    path("schedules/<int:pk>/", views.show, name="schedule"),
    path("schedules/<int:pk>/edit/", views.edit, name="schedule-edit"),
    path("schedules/<int:pk>/run/", views.run, name="schedule-run"),
    path("schedules/<int:pk>/pause/", views.pause, name="schedule-pause"),
    path("schedules/<int:pk>/remove/", views.remove, name="schedule-remove"),
]
