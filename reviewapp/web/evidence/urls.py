from django.urls import path

from reviewapp.web.evidence import views

urlpatterns = [path("evidence/", views.evidence, name="evidence")]
