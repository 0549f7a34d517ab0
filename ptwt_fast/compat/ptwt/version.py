"""The release of ptwt whose API this package has."""

from typing import Final

VERSION: Final = "1.0.1"


def get_version(with_git_hash: bool = False) -> str:
    """``VERSION``. No commit of ptwt lies behind it, so ``with_git_hash`` changes nothing."""
    return VERSION
