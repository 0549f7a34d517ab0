"""A call of every function that takes data, for the tests of the kinds of array."""

from .call import Inverse
from .families import modules_named

CALLS = {
    name: call for module in modules_named("calls").values() for name, call in module.CALLS.items()
}
# Their arguments hold bands in lists, so a band cannot be a list itself.
IN_CONTAINERS = {name for name, call in CALLS.items() if isinstance(call, Inverse)}
