"""What every native learner has in common."""

from __future__ import annotations

import os
from typing import IO, Any, ClassVar, Generic, Literal, Protocol, TypeVar, overload

from driftwise._arrays import Floats
from driftwise._core import Actor, Player, restart_ids
from driftwise._files import write_file

Action = TypeVar("Action")
Value = TypeVar("Value")

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=restart_ids)


class AnyLearner(Protocol):
    """The least that a learner written in Python must have."""

    def act(self) -> Any: ...
    def update(self, feedback: Any, /) -> object: ...


class LinearLoss:
    """The loss function `w -> <vector, w>`, as `simulate` gives it under full feedback."""

    def __init__(self, vector: Floats) -> None:
        self.vector = vector

    def __call__(self, action: Any) -> float:
        return float((self.vector * action).sum())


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
    """The base of every native learner, with its tickets and its checkpoints.

    A refused call raises `ValueError` or `TypeError` and leaves the learner unchanged.
    """

    _classes: ClassVar[dict[str, type[Learner[Any]]]] = {}
    # What `repr` shows, if not the arguments of `__init__`.
    _shown: ClassVar[tuple[str, ...]] = ()

    dim = Fact[int]("The length of an action.")
    feedback = Fact[Literal["bandit", "gradient", "full"]]("What `update` takes.")
    max_norm = Fact[float | None]("No action is longer than this.")
    budget = Fact[float | None]("The exact sum of the losses never exceeds this.")
    lipschitz = Fact[float | None]("Losses must be exact and at most this times `|action|`.")
    rounds = Fact[int]("Rounds finished, forfeited ones included. A snapshot has no count.")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Learner._classes.setdefault(cls.__name__, cls)

    def __repr__(self) -> str:
        from inspect import signature

        ours = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("driftwise."))
        names = self._shown or [name for name in signature(ours).parameters if name != "seed"]
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__name__}({settings})"

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write a checkpoint for `load`, pending action and tickets included.

        A file named by its path changes in one step. A pipe, a device or a binary file object is
        written to.
        """
        if isinstance(path, str | bytes | os.PathLike):
            return write_file(path, self._encode())
        if not hasattr(path, "write"):
            raise TypeError(
                f"path must be a path or a binary file object, got {type(path).__name__}"
            )
        rest = self._encode()
        # An unbuffered file may take only a part.
        while (written := path.write(rest)) is not None and 0 < written < len(rest):
            rest = rest[written:]
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), self._encode()), vars(self) or None

    def _parts(self) -> tuple[Any, ...]:
        return tuple(self._snapshots(_blank))


class VectorLearner(Actor[Action], Learner[Action]):
    """A learner that plays numbers, as all but `Chooser` do: call `act`, then `update`."""


def load(path: str | os.PathLike[str] | IO[bytes], *, seed: int | None = None) -> Any:
    """Open a checkpoint written by `save`. It holds data only, so loading it runs no code.

    Args:
        path: A path, or a binary file object, which is read to its end.
        seed: Gives it new random streams, so that replicas of one checkpoint explore differently.
            By default it goes on exactly as the saved learner would have.

    Raises:
        ValueError: The file is not a checkpoint, or is truncated, altered or of a newer format.
    """
    return Learner._load(_blank, path, seed)


def _blank(name: str) -> Learner[Any]:
    if (cls := Learner._classes.get(name)) is None:
        raise ValueError(f"the checkpoint holds a {name}, which this driftwise does not know")
    return cls.__new__(cls)


# Pickles name this function, so it must keep its name and its module.
def _unpickle(cls: type[Learner[Any]], checkpoint: bytes) -> Learner[Any]:
    learner = cls.__new__(cls)
    learner._decode(checkpoint)
    return learner
