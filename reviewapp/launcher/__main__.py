"""How `up` starts its children: `python -m reviewapp.launcher COMMAND`."""

from reviewapp.launcher.cli import main

main()
