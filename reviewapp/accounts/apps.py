from django.apps import AppConfig

from reviewapp.audit.verbs import register


class AccountsConfig(AppConfig):
    name = "reviewapp.accounts"

    def ready(self) -> None:
        from reviewapp.accounts import sign_ins  # noqa: F401

        register(
            {
                "user.added": "added the user",
                "user.signed_in": "signed in",
                "user.signed_out": "signed out",
                "user.sign_in_failed": "refused a sign-in as",
                "token.issued": "issued the token",
            }
        )
