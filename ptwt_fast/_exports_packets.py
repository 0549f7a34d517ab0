from ._transforms.packet_nodes import BaseNode
from ._transforms.packet_trees import (
    Node,
    Node2D,
    NodeND,
    WaveletPacket,
    WaveletPacket2D,
    WaveletPacketND,
)
from ._transforms.packets import wpdec, wprec

__all__ = [
    "BaseNode",
    "Node",
    "Node2D",
    "NodeND",
    "WaveletPacket",
    "WaveletPacket2D",
    "WaveletPacketND",
    "wpdec",
    "wprec",
]
