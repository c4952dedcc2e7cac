"""Runs, sweeps and checks, and the tables and pictures of their results."""
