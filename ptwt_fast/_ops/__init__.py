"""The engine: it runs the maps and jobs of every family, and knows none of them.

``operation.py`` says what a family must describe, and ``dispatch.py`` is the way to its kernels.
"""
