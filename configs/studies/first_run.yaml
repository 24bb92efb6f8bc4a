# The same agent with and without curiosity must fetch a key, unlock a door and pick up a ball.
base: minigrid/explore
seeds: 3
environments:
  KeyCorridorS3R3: {steps: 800000, log.every: 40000}
variants:
  no curiosity: {curiosity: null}
  curious: {}
