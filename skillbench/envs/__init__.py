"""Dynamics, features and rewards, written once on batches, and the Gymnasium interfaces to them."""
