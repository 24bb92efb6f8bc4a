"""From a config's terms to one reward: `Curiosity`, its scaling, and shaping."""
