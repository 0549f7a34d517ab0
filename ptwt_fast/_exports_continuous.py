from ._transforms.continuous import cone_of_influence, cwt
from ._transforms.continuous_inverse import icwt

__all__ = ["cone_of_influence", "cwt", "icwt"]
