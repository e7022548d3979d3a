"""Run an exported run again, in this process, and keep nothing."""
