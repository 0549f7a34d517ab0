from ._transforms.continuous import cone_of_influence, cwt

__all__ = ["cone_of_influence", "cwt"]
