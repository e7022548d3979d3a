"""Move runs between installations, and replay them there. docs/replay.md describes the file."""
