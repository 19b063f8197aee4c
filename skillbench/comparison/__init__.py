"""Comparing agents across seeds: any results, on the boards or not."""
