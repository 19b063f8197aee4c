"""What each command does with its arguments. Heavy modules load inside the command that needs them."""
