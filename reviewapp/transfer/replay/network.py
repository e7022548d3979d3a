"""Refuse network connections other than the database's. It guards against accidents, and is no sandbox."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import psycopg
import wrapt
from django.db import connection
from psycopg.conninfo import conninfo_to_dict

_SENDS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})
_LOOKUPS = frozenset({"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"})


class NetworkRefused(PermissionError):
    pass


@dataclass
class Guard:
    hosts: set[str]
    port: str
    refused: list[str] = field(default_factory=list)

    def refuse(self, *address: object) -> None:
        target = ":".join(str(part) for part in address if part)
        if target not in self.refused:
            self.refused.append(target)
        raise NetworkRefused(f"A replay does not connect to {target}. Pass --allow-network to let it.")


_active: list[Guard] = []


@contextmanager
def guarded() -> Iterator[Guard]:
    """Guard every thread of this process."""
    _install()
    connection.ensure_connection()
    info = connection.connection.info
    _active.append(Guard({info.host, info.hostaddr}, str(info.port)))
    try:
        yield _active[-1]
    finally:
        _active.pop()


@cache
def _install() -> None:
    sys.addaudithook(_check_socket)
    for kind in (psycopg.Connection, psycopg.AsyncConnection):  # libpq opens its sockets where Python cannot see
        wrapt.wrap_function_wrapper(kind, "connect", _check_postgres)
    wrapt.wrap_function_wrapper(psycopg, "connect", _check_postgres)


def _check_socket(event: str, arguments: tuple[Any, ...]) -> None:
    for guard in _active:
        if event in _SENDS and (address := arguments[1]) is not None:
            host, port = address[:2] if isinstance(address, tuple) else (address, "")
            if host not in guard.hosts or str(port) != guard.port:
                guard.refuse(host, port)
        elif event in _LOOKUPS and arguments[0]:
            host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
            if host not in guard.hosts:
                guard.refuse(host, *arguments[1:2])


def _check_postgres(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for guard in _active:
        given = conninfo_to_dict(args[0] if args else kwargs.get("conninfo", "")) | kwargs
        own = connection.get_connection_params()
        if any(str(given.get(key) or "") != str(own.get(key) or "") for key in ("host", "port", "dbname")):
            guard.refuse(given.get("host") or "Postgres", given.get("port"))
    return wrapped(*args, **kwargs)
