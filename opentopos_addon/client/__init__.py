"""The link to the runner: its process, its events, and what goes to and from the workspace."""
