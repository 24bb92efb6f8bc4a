"""Launching a run, its loop and evaluation, and using it afterwards."""
