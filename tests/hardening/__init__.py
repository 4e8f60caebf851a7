"""What zdnn owes the process that it lives in."""
