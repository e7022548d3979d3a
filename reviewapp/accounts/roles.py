from django.contrib.auth.models import Group, Permission, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from reviewapp.accounts.access import ROLES, Ability, require
from reviewapp.audit.log import record
from reviewapp.errors import Invalid


def group_for(role: str) -> Group:
    group, created = Group.objects.get_or_create(name=role)
    if created:
        for ability in ROLES[role]:
            app, codename = ability.split(".")
            group.permissions.add(Permission.objects.get(content_type__app_label=app, codename=codename))
    return group


@transaction.atomic
def add_user(*, actor: User | None, name: str, role: str, password: str | None) -> User:
    """Create a user. With no password, they can sign in only by a link."""
    require(actor, Ability.ADMINISTER)
    user = User(username=name, is_staff=role == "admin", is_superuser=role == "admin")
    user.set_password(password)
    try:
        user.full_clean()
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    user.save()
    user.groups.add(group_for(role))
    record(actor, "user.added", user, after={"role": role})
    return user
