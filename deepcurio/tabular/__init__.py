"""The exact agents of Ady and Pilarski (2017), in NumPy and float64.

They are the reference for the neural code, and so share no arithmetic with it. Every array has one entry
per seed on its last axis.
"""
