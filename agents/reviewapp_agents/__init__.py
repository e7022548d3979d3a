"""What graph authors import. Nothing here needs Django or a running Reviewapp."""

from reviewapp_agents.corrections import Correction, current_correction, current_step
from reviewapp_agents.markers import declare, effect, idempotency_key, read

__all__ = ["Correction", "current_correction", "current_step", "declare", "effect", "idempotency_key", "read"]
