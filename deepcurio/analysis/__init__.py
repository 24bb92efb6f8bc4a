"""From run folders to statistics and figures. Nothing here imports torch or the training loop."""
