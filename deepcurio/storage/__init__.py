"""Files that survive a kill: tables, rings, checkpoints and locks, and the migration of old ones."""
