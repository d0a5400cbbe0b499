"""What fails a `prove` run: the project's settings, its acceptances, and those that no longer match."""

import os
from dataclasses import replace
from pathlib import Path

from lockstep_smt.cli import failures, streams
from lockstep_smt.load.repository.projects import MANIFEST, shown_path
from lockstep_smt.load.targets import Target, default_target
from lockstep_smt.model.results import Result
from lockstep_smt.operations.accepting import accept, commented, configured
from lockstep_smt.project.acceptance import AUDITED, Acceptance, FailOn, fails
from lockstep_smt.project.baseline import DEFAULT_REASON, read_baseline, write_baseline
from lockstep_smt.project.settings import Config, config_for
from lockstep_smt.report import text
from lockstep_smt.report.places import code
from lockstep_smt.support.errors import InputError


def _named_in(config: Config) -> list[str]:
    return [Target.parse(Target.parse(each).absolute(Path(config.file).parent)).relative() for each in config.targets]


def only_target() -> str:
    """What `prove` checks by default, for the commands that take one target."""
    first, *others = _named_in(config_for(Path.cwd())) or map(str, default_target().graphs())
    if others:
        raise InputError(f"the project has several targets; name one: {', '.join([first, *others])}")
    return first


class Policy:
    """The arguments are the flags, which win over the settings of the current folder's project."""

    def __init__(
        self, targets: list[str] | None, fail_on: FailOn | None, baseline: str | None, write: str | None, strict: bool
    ) -> None:
        if strict and (fail_on not in (None, "warning") or baseline or write):
            raise InputError("--strict accepts nothing, so it does not go with --fail-on or a baseline")
        if baseline and write:
            raise InputError("--baseline and --write-baseline do not go together; give one of them")
        self.config = config = config_for(Path.cwd())
        folder = Path(config.file).parent
        self.targets = targets or _named_in(config)
        self._partial = bool(targets) and (bool(config.targets) or os.path.isfile(MANIFEST))
        self._fail_on: FailOn = fail_on or config.fail_on
        self._strict, self._write = strict, write
        self._baseline: list[Acceptance] = []
        if write:
            # Reading it first keeps its reasons, and refuses to overwrite a file of another kind.
            self._baseline = read_baseline(write) if os.path.exists(write) else []
        elif not strict and (path := baseline or (config.baseline and shown_path(folder / config.baseline))):
            if not os.path.exists(path):
                raise InputError(f"{path}: there is no such baseline; create it with --write-baseline")
            self._baseline = read_baseline(path)
        self._results: dict[str, Result] = {}
        self._seen: dict[Acceptance, set[str]] = {}
        self._problems: list[str] = []

    def applied(self, target: str, result: Result, any_scheduler: bool, timeout: float | None) -> Result:
        """Keeps no state, since it may run in a worker."""
        if self._strict:
            return replace(result, fails_on_warnings=self._fail_on == "warning")
        name = Target.parse(target).absolute()
        baseline = self._entries(name, result) if self._write else self._baseline
        acceptances = [*commented(result)[0], *self._configured(target), *baseline]
        return accept(result, name, acceptances, fail_on=self._fail_on, any_scheduler=any_scheduler, timeout=timeout)

    def record(self, target: str, result: Result) -> None:
        if self._strict:
            return
        self._results[name := Target.parse(target).absolute()] = result
        comments, problems = commented(result)
        self._problems += problems
        for each in (*comments, *self._configured(target), *(() if self._write else self._baseline)):
            if each.target in (None, name):
                self._seen.setdefault(each, set()).add(name)

    def notices(self, targets: int) -> list[str]:
        """An acceptance is stale only if each graph that it may be for was checked to the end."""
        notices = list(self._problems)
        whole = not self._partial and len(self._results) >= targets
        for each, names in self._seen.items():
            results = {name: self._results[name] for name in names}
            used = any(each.covers(name, finding) for name, result in results.items() for finding in result.reported)
            # Without --audit, nothing is known of what its comments accept.
            used |= each.code in AUDITED and any(result.audit is None for result in results.values())
            if not used and (whole or each.target) and all(map(_settled, results.values())):
                notices.append(_stale(each))
        for each in (*configured(self.config), *(() if self._write else self._baseline)):
            if whole and not self._strict and each.target and each not in self._seen and _is_gone(each.target):
                notices.append(_stale(each))
        return list(dict.fromkeys(notices))

    def finish(self, targets: int) -> int:
        for notice in self.notices(targets):
            streams.warn(f"warning: {text.escape(notice)}\n")
        if not self._write:
            return failures.PROVED
        settled = {name for name, result in self._results.items() if _settled(result)}
        kept = [each for each in self._baseline if each.target not in settled and not _is_gone(each.target or "")]
        new = [each for name, result in self._results.items() for each in self._entries(name, result)]
        try:
            count = write_baseline(self._write, [*kept, *new])
        except InputError as error:
            return failures.report(error).status
        streams.warn(f"note: wrote {text.count(count, 'finding')} to {self._write!r}\n")
        return failures.PROVED

    def _configured(self, target: str) -> list[Acceptance]:
        return [*configured(Target.parse(target).config), *configured(self.config)]

    def _entries(self, name: str, result: Result) -> list[Acceptance]:
        """A baseline for the failing findings that no comment or setting accepts."""
        entries = []
        for race in (each for each in result.findings if fails(each, self._fail_on)):
            if race.accepted_by not in ("comment", "config"):
                reason = next((each.reason for each in self._baseline if each.covers(name, race)), DEFAULT_REASON)
                entry = Acceptance("baseline", self._write or "", code(race), reason, race.channel or "", name)
                entries.append(replace(entry, nodes=race.nodes, within=race.within))
        return entries


def _settled(result: Result) -> bool:
    stopped = any(finding.severity == "unknown" or finding.kind == "incomplete" for finding in result.findings)
    return result.verdict != "deadlock" and not stopped


def _is_gone(target: str) -> bool:
    return os.path.isabs(target) and not any(map(os.path.exists, (target, target.rpartition(":")[0])))


def _stale(each: Acceptance) -> str:
    if each.source == "comment":
        return (
            f"{each.origin}: stale acceptance: it matches no {each.code}; remove it, or move it to the channel's line"
        )
    graph = f" in {Target.parse(each.target).relative()}" if each.target else ""
    advice = "run --write-baseline again" if each.source == "baseline" else "remove it"
    return f"{each.origin}: stale acceptance: it matches no {each.code} on `{each.channel}`{graph}; {advice}"
