"""Plain single-seed layers and networks, and the learner that trains one."""
