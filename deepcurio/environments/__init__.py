"""From the `env` section of a config to a batch of environments that the agents can act in."""
