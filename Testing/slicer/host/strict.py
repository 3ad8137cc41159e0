"""A `qt` that behaves as PythonQt does, where PyQt and PySide are more lenient or differ."""

import enum
import inspect
import traceback
from types import ModuleType

from Testing.slicer.host.binding import IS_PYQT, QtCore, QtGui, QtWidgets, is_deleted

problems = []
"""What PythonQt would only print: misspelt signals, and exceptions in slots. Tests fail on them."""

_COERCIONS = {"int": int, "double": float, "QString": str, "bool": bool}


class Enum(int):
    """PythonQt's enums are integers."""

    def __new__(cls, native):
        self = super().__new__(cls, native.value if isinstance(native, enum.Enum) else int(native))
        self.native = native
        return self

    def __or__(self, other):
        return Enum(self.native | other.native)


def _is_qt(kind):
    return any(base.__module__.startswith(("PyQt5", "PySide6")) for base in kind.__mro__)


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    if isinstance(value, type):
        return Class(value)
    if not _is_qt(type(value)):
        return value
    is_enum = isinstance(value, enum.Enum) or hasattr(value, "__index__")
    return Enum(value) if is_enum else Object(value)


def unwrap(value):
    return value.native if isinstance(value, Object | Enum) else value


def _slot(function):
    def call(*arguments, **keywords):
        if keywords:
            raise ValueError(f"Slots take no keyword arguments: {keywords}")
        return wrap(function(*map(unwrap, arguments)))

    return call


def _adapted(handler, count):
    """Pass as many of the signal's arguments as the handler has room for, defaults or not."""
    parameters = inspect.signature(handler).parameters.values()
    if not any(p.kind == p.VAR_POSITIONAL for p in parameters):
        count = min(count, sum(p.kind != p.KEYWORD_ONLY for p in parameters))

    def call(*arguments):
        try:
            handler(*map(wrap, arguments[:count]))
        except Exception:
            problems.append(traceback.format_exc())

    return call


class Signal:
    def __init__(self, owner, signature):
        self.connect = lambda handler: owner.connect(signature, handler)
        self._native = getattr(owner.native, signature.partition("(")[0])

    def __call__(self, *arguments):
        self._native.emit(*arguments)


class Class:
    def __init__(self, native):
        self.native = native

    def __mro_entries__(self, bases):
        return (self.native,)

    def __call__(self, *arguments):
        return Object(self.native(*map(unwrap, arguments)))

    def __getattr__(self, name):
        member = getattr(self.native, name)
        return _slot(member) if inspect.isroutine(member) else wrap(member)


class Object:
    """Properties are values, and a stand-in has only the members that it declares."""

    def __init__(self, native):
        self.__dict__["native"] = native

    def __bool__(self):
        return not is_deleted(self.native)

    def __eq__(self, other):
        return self.native is unwrap(other)

    def __hash__(self):
        return id(self.native)

    def _property(self, name):
        if not isinstance(self.native, QtCore.QObject):
            return None
        meta = self.native.metaObject()
        return meta.property(index) if (index := meta.indexOfProperty(name)) >= 0 else None

    def _declared(self, group):
        return getattr(self.native, group, ())

    def _offers(self, name):
        own = (*self._declared("METHODS"), *self._declared("DECORATED"))
        return name in own or hasattr(self.native.BASE, name)

    def _signals(self):
        meta = self.native.metaObject()
        methods = (meta.method(index) for index in range(meta.methodCount()))
        signals = (m for m in methods if m.methodType() == QtCore.QMetaMethod.Signal)
        return [*self._declared("SIGNALS"), *(m.methodSignature().data().decode() for m in signals)]

    def className(self):
        return getattr(self.native, "CLASS", None) or self.native.metaObject().className()

    def connect(self, signature, handler):
        if signature not in self._signals():
            problems.append(f"{self.className()} has no signal {signature}")
            return False
        name, _, types = signature[:-1].partition("(")
        call = _adapted(handler, len(types.split(",")) if types else 0)
        if signature in self._declared("SIGNALS"):
            self.native.handlers[signature].append(call)
        elif name == "clicked":
            self.native.clicked.connect(lambda *_: call(self.native.isChecked()))
        else:
            getattr(self.native, name).connect(call)
        return True

    def __getattr__(self, name):
        native = self.native
        if not self:
            raise ValueError(f"Trying to use '{name}' of a destroyed object")
        if name == "fontMetrics":
            raise ValueError("Its return type is unknown to PythonQt")
        if name in self._declared("PROPERTIES"):
            return getattr(native, name)
        if self._property(name := "objectName" if name == "name" else name):
            getter = getattr(native, name, None)
            return wrap(getter() if getter else native.property(name))
        if hasattr(native, "CLASS") and not self._offers(name):
            raise AttributeError(f"{self.className()} has no attribute named '{name}'")
        member = getattr(native, name)
        if isinstance(member, QtCore.pyqtBoundSignal if IS_PYQT else QtCore.SignalInstance):
            return Signal(
                self, max((s for s in self._signals() if s.startswith(f"{name}(")), key=len)
            )
        is_setter = name.startswith("set") and (own := self._property(name[3].lower() + name[4:]))
        if is_setter and (coerce := _COERCIONS.get(own.typeName())):
            return _slot(lambda value: member(coerce(value)))
        return _slot(member)

    def __setattr__(self, name, value):
        if name in self._declared("PROPERTIES"):
            setattr(self.native, name, value)
        elif (own := self._property(name)) and own.isWritable():
            coerce = _COERCIONS.get(own.typeName(), lambda value: value)
            assert self.native.setProperty(
                name, coerce(value) if not own.isEnumType() else int(value)
            )
        else:
            raise AttributeError(f"'{name}' is no writable property of {self.className()}")


def module(**replacements):
    """Return the `qt` module, with some classes replaced."""

    def find(name):
        for part in (QtWidgets, QtGui, QtCore):
            if name.startswith("Q") and hasattr(part, name):
                return Class(getattr(part, name))
        raise AttributeError(name)

    qt = ModuleType("qt")
    vars(qt).update(replacements, __getattr__=find)
    return qt
