import hashlib
import secrets

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from reviewapp.accounts.models import Token
from reviewapp.audit.log import record


@transaction.atomic
def issue_token(*, actor: User | None, user: User, purpose: str = Token.Purpose.API) -> str:
    """Return the secret, which is never shown again."""
    secret = "rva_" + secrets.token_urlsafe(32)
    token = Token.objects.create(user=user, purpose=purpose, hash=_hash(secret), prefix=secret[:10])
    record(actor, "token.issued", token, after={"purpose": purpose})
    return secret


def valid_tokens(secret: str, purpose: str) -> QuerySet[Token]:
    return Token.objects.filter(hash=_hash(secret), purpose=purpose, revoked_at=None, user__is_active=True)


def user_for_token(secret: str) -> User | None:
    token = valid_tokens(secret, Token.Purpose.API).select_related("user").first()
    return token.user if token else None


def _hash(secret: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
