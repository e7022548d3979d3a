"""An agent that looks at reviews before people do, within limits that an admin sets."""
