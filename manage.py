#!/usr/bin/env python
"""The same as the `reviewapp` command."""

from reviewapp.launcher.cli import main

if __name__ == "__main__":
    main()
