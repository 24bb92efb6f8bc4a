"""What a run writes: its folder, metrics, maps and pictures, and the record of its code."""
