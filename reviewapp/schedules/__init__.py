"""Runs that start by themselves, on a cron schedule."""
