"""Entries, their checks, and the boards that are made from them."""
