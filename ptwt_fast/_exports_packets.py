from ._transforms.packets import wpdec, wprec

__all__ = ["wpdec", "wprec"]
