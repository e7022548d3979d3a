"""Users for tests of pages and of graph limits."""

from django.test import Client

from reviewapp.accounts.models import GraphLimit
from tests.support.driver import Driver


def person(name, role="reviewer", *graphs):
    """Return the driver of a new user with an email address, who is limited to `graphs` if there are any."""
    driver = Driver.for_new_user(name, role)
    driver.user.email = f"{name}@example.com"
    driver.user.save()
    GraphLimit.objects.bulk_create(GraphLimit(user=driver.user, graph=graph) for graph in graphs)
    return driver


def browser_of(driver):
    client = Client()
    client.force_login(driver.user, "django.contrib.auth.backends.ModelBackend")
    return client
