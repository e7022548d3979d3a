from contextlib import contextmanager
from unittest.mock import patch

import psycopg


@contextmanager
def counted_statements():
    """Yield a mock whose `call_count` includes prepared statements, which Django's query log misses."""
    with patch.object(psycopg.Cursor, "execute", autospec=True, side_effect=psycopg.Cursor.execute) as execute:
        yield execute
