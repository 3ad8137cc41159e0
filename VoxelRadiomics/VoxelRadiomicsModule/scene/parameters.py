"""The module's parameter node, in which the user's choices are saved with the scene."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, unquote

from VoxelRadiomicsModule.scene.nodes import Node


class Parameters:
    """Texts and nodes by key."""

    def __init__(self, findNode: Callable[[], Node]) -> None:
        self.parameterNode = findNode

    def has(self, key: str) -> bool:
        """Tell whether a text is stored, be it empty."""
        return key in self.parameterNode().GetParameterNames()

    def text(self, key: str, default: str = "") -> str:
        """Return a stored text."""
        return unquote(self.parameterNode().GetParameter(key)) if self.has(key) else default

    def node(self, key: str) -> Node:
        """Return a stored node, or None. Deleting a node forgets it."""
        return self.parameterNode().GetNodeReference(key)

    def update(self, values: Mapping[str, Any]) -> None:
        """Store nodes and plain values. None removes one."""
        node = self.parameterNode()
        modifying = node.StartModify()
        for key, value in values.items():
            if value is None:
                node.UnsetParameter(key)
                node.RemoveNodeReferenceIDs(key)
            elif hasattr(value, "GetID"):
                node.SetNodeReferenceID(key, value.GetID())
            else:
                # A scene file gives some punctuation a meaning of its own.
                node.SetParameter(key, quote(str(value), safe="/ ,"))
        node.EndModify(modifying)
