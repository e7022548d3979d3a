from django.apps import AppConfig


class WebConfig(AppConfig):
    name = "reviewapp.web"

    def ready(self) -> None:
        from reviewapp.web.live import access_changes  # noqa: F401 (connects its receivers)
