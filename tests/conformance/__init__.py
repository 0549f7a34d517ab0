"""What PyTorch expects of an operator, checked for what each ``subjects.py`` lists."""
