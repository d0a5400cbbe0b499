"""Placeholders for the environment variables without which a project refuses to load.

A variable that is set can switch a feature on, so each gets one only after loading has failed for want of it.
"""

import contextlib
import getpass
import os
import re
from collections.abc import Iterator
from typing import Any

import pydantic

from lockstep_smt.load.repository.projects import is_called_by_users
from lockstep_smt.support.monkeypatch import patched

PLACEHOLDER = "placeholder"
_SHAPES = ("1", f"https://{PLACEHOLDER}.invalid", f"postgresql://{PLACEHOLDER}.invalid/db", "[]", "{}")
_CREDENTIAL = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS)$", re.IGNORECASE)


class Placeholders:
    def __init__(self) -> None:
        self.supplied: set[str] = set()
        self._unset: dict[str, None] = {}
        self._set_here: list[str] = []
        self.any_unset = False

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """Notes which unset variables are looked up, latest last, and answers prompts for a key."""
        look_up = type(os.environ).__getitem__

        def noting(environment: Any, name: Any) -> str:
            try:
                return look_up(environment, name)
            except KeyError:
                if isinstance(name, str):
                    self._unset[name] = self._unset.pop(name, None)
                    self.any_unset = self.any_unset or is_called_by_users()
                raise

        try:
            with patched(type(os.environ), "__getitem__", noting), patched(getpass, "getpass", _unattended):
                yield
        finally:
            for name in self._set_here:
                os.environ.pop(name, None)

    def supply_for(self, error: BaseException) -> bool:
        """Set the variables that the failure seems to be about. False if there are none."""
        unset, self._unset = list(self._unset), {}
        if self._reshape(error):
            return True
        words = set(re.findall(r"\w+", str(error)))
        names = [name for name in unset if name in words] or _missing_settings(error)
        # A message such as "no API key" does not name the variable, and `None` in place of one raises TypeError.
        if not names and not isinstance(error, ImportError | SyntaxError | NameError):
            names = [name for name in unset if _CREDENTIAL.search(name)][-1:]
        names = [name for name in names if name not in self.supplied and not os.environ.get(name)]
        for name in names:
            os.environ[name] = _value_for(name)
        self.supplied.update(names)
        self._set_here += names
        return bool(names)

    def _reshape(self, error: BaseException) -> bool:
        """A settings class that rejects a placeholder gets the next shape of one."""
        errors = error.errors() if isinstance(error, pydantic.ValidationError) else []
        fields = [str(each["loc"][0]).upper() for each in errors if each["loc"] and each["type"] != "missing"]
        fields += [name.upper() for name in re.findall(r'error parsing value for field "(\w+)"', str(error))]
        names = [name for name in self._set_here if name.endswith(tuple(fields)) and os.environ[name] != _SHAPES[-1]]
        for name in names:
            os.environ[name] = _SHAPES[_SHAPES.index(held) + 1 if (held := os.environ[name]) in _SHAPES else 0]
        return bool(names)

    def settings_class(self) -> type:
        """A working BaseSettings, since its defaults often decide what gets built."""
        supplied = self.supplied

        class BaseSettings(pydantic.BaseModel):
            model_config = pydantic.ConfigDict(arbitrary_types_allowed=True)

            def __init__(self, /, **values: Any) -> None:
                prefix = str(self.model_config.get("env_prefix", ""))
                for name, field in type(self).model_fields.items():
                    alias = field.validation_alias if isinstance(field.validation_alias, str) else None
                    variable = (alias or prefix + name).upper()
                    if name not in values and (text := os.environ.get(variable)) is not None:
                        values[name] = _converted(text, field.annotation)
                    elif name not in values and field.is_required():
                        values[name] = _converted(_value_for(variable), field.annotation)
                        supplied.add(variable)
                # Validators are skipped: they would reject the placeholders.
                self.__setstate__(self.model_construct(**values).__getstate__())

        return BaseSettings


def _unattended(*_: Any, **__: Any) -> str:
    return PLACEHOLDER


def _value_for(name: str) -> str:
    if name.upper().endswith(("URL", "URI", "ENDPOINT")):
        return f"https://{PLACEHOLDER}.invalid"
    return "1" if name.upper().endswith("PORT") else PLACEHOLDER


def _converted(text: str, annotation: Any) -> Any:
    for attempt in ("validate_python", "validate_json"):
        with contextlib.suppress(Exception):
            return getattr(pydantic.TypeAdapter(annotation), attempt)(text)
    return text


def _missing_settings(error: BaseException) -> list[str]:
    """The real BaseSettings copies the whole environment, so its lookups go unnoticed."""
    trace = error.__traceback__
    while trace and isinstance(error, pydantic.ValidationError):
        if trace.tb_frame.f_globals.get("__name__") == "pydantic_settings.main":
            prefix = getattr(trace.tb_frame.f_locals.get("__pydantic_self__"), "model_config", {}).get("env_prefix", "")
            return [f"{prefix}{found['loc'][0]}".upper() for found in error.errors() if found["type"] == "missing"]
        trace = trace.tb_next
    return []
