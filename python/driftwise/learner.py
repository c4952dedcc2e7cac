"""What every native learner has in common."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, Literal, TypeVar, overload

from driftwise._core import Player

Action = TypeVar("Action")
Value = TypeVar("Value")


class Fact(Generic[Value]):
    """A read-only attribute that lives in the Rust core."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, learner: None, owner: type) -> Fact[Value]: ...
    @overload
    def __get__(self, learner: Player[Any], owner: type) -> Value: ...
    def __get__(self, learner: Player[Any] | None, owner: type) -> Any:
        return self if learner is None else learner._fact(self._name)

    def __set__(self, learner: Player[Any], value: object) -> None:
        raise AttributeError(f"{self._name} is read-only; make a new learner to change it")


class Learner(Player[Action]):
    """The base of every native learner: call `act`, then `update` or `forfeit`.

    A refused call raises `ValueError` or `TypeError` and leaves the learner unchanged.
    """

    _classes: ClassVar[dict[str, type[Learner[Any]]]] = {}
    _shown: ClassVar[tuple[str, ...]] = ("dim",)

    dim = Fact[int]("The length of an action.")
    feedback = Fact[Literal["bandit", "gradient"]]("What `update` takes.")
    max_norm = Fact[float | None]("No action is longer than this.")
    budget = Fact[float | None]("The exact sum of the losses never exceeds this.")
    lipschitz = Fact[float | None]("Losses must be exact and at most this times `|action|`.")
    rounds = Fact[int]("Rounds finished, forfeited ones included. A snapshot has no count.")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Learner._classes.setdefault(cls.__name__, cls)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._shown)
        return f"{type(self).__name__}({settings})"

    def _parts(self) -> tuple[Any, ...]:
        return tuple(self._snapshots(_blank))


def _blank(name: str) -> Learner[Any]:
    cls = Learner._classes[name]
    return cls.__new__(cls)
