"""What PyTorch expects of an operator, checked for every subject in ``subjects.py``."""
