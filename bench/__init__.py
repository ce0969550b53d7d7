"""Benchmarks and the commands that refit the shipped weights."""
