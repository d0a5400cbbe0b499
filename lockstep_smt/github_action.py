"""The steps of the GitHub Action, which runs this file by its path. It needs only the standard library.

`prove` imports the user's project, so it is a step of its own, which is not given the token that `comment` uses.
"""

import hashlib
import http.client
import itertools
import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

COMMENT_BYTES = 65_000
SUMMARY_BYTES = 1_000_000
PAGE_SIZE = 100
TIMEOUT = 30

Environment = Mapping[str, str]


def shortened(report: str, most: int, where: str) -> str:
    """The notice goes first, where a fence or fold that the cut leaves open cannot swallow it."""
    if len(report.encode()) <= most:
        return report
    notice = f"> This report is cut short. There is more in {where}.\n\n"
    kept = report.encode()[: most - len(notice)].decode(errors="ignore")
    return notice + (kept.rpartition("\n")[0] or kept)


def _annotate(level: str, message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=lockstep-smt::{escaped}", flush=True)


def _append(path: str, text: str) -> None:
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


def _run_proof(env: Environment) -> tuple[int, str]:
    try:
        options, targets = (shlex.split(env.get(name, "")) for name in ("LOCKSTEP_ARGS", "LOCKSTEP_TARGETS"))
    except ValueError as error:
        _annotate("error", f"cannot split `targets` or `args` into words: {error}")
        return 2, ""
    # -P keeps the project's files from standing in for the checker's own imports.
    command = [sys.executable, "-P", "-m", "lockstep_smt", "prove", *options, "--output-format", "markdown"]
    # The runner would obey a name or a print that looks like one of its commands.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    ran = subprocess.run(
        [*command, "--", *targets],
        env={**env, "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=False,
    )
    sys.stdout.buffer.write(ran.stdout + f"\n::{resume}::\n".encode())
    sys.stdout.flush()
    report = ran.stdout.decode(errors="replace")
    # Without a report, 0 is not a proof and 1 is not a race.
    return ran.returncode if report and ran.returncode in (0, 1, 2, 3) else 2, report


def prove(env: Environment) -> None:
    """The status is an output, so that the job fails only after the comment is up to date."""
    status, report = _run_proof(env)
    report = report or "## lockstep-smt: failed\n\nThe check did not run. The job's log says why.\n"
    path = Path(tempfile.mkdtemp(prefix="lockstep-smt-", dir=env.get("RUNNER_TEMP"))) / "report.md"
    path.write_text(report, encoding="utf-8")
    _append(env["GITHUB_STEP_SUMMARY"], shortened(report, SUMMARY_BYTES, "the job's log"))
    _append(env["GITHUB_OUTPUT"], f"status={status}\nreport={path}\n")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the token to wherever it leads."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


class _Api:
    def __init__(self, address: str, token: str) -> None:
        self._address = address.rstrip("/")
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "lockstep-smt",
        }

    def call(self, method: str, path: str, body: str | None = None) -> Any:
        data = None if body is None else json.dumps({"body": body}).encode()
        request = urllib.request.Request(self._address + path, data, self._headers, method=method)
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT) as response:
            return json.load(response)

    def pages(self, path: str) -> Iterator[Any]:
        for page in itertools.count(1):
            items = self.call("GET", f"{path}?per_page={PAGE_SIZE}&page={page}")
            yield from items
            if len(items) < PAGE_SIZE:
                return

    def login(self) -> str | None:
        """None for a workflow's or an app's token, which has no user."""
        try:
            return str(self.call("GET", "/user")["login"])
        except urllib.error.HTTPError as error:
            if error.code == 403:
                return None
            raise


def _own_comment(api: _Api, comments: str, marker: str) -> int | None:
    """Anyone can paste the marker, so the author counts too."""
    marked = [each for each in api.pages(comments) if (each.get("body") or "").startswith(marker)]
    login = api.login() if marked else None
    for each in marked:
        author = each.get("user") or {}
        if author.get("login") == login if login else author.get("type") == "Bot":
            return int(each["id"])
    return None


def comment(env: Environment) -> None:
    """A comment that cannot be written never changes the check's result."""
    event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    if (number := (event.get("pull_request") or {}).get("number")) is None:
        return
    if not (env.get("GITHUB_API_URL") and env.get("LOCKSTEP_TOKEN")):
        _annotate("warning", "no comment was written, as the token or GITHUB_API_URL is empty")
        return
    api = _Api(env["GITHUB_API_URL"], env["LOCKSTEP_TOKEN"].strip())
    issues = f"/repos/{env['GITHUB_REPOSITORY']}/issues"
    marker = f"<!-- lockstep-smt {hashlib.sha256(env.get('LOCKSTEP_KEY', '').encode()).hexdigest()[:12]} -->\n"
    report = Path(env["LOCKSTEP_REPORT"]).read_text(encoding="utf-8")
    body = marker + shortened(report, COMMENT_BYTES, "the job's summary")
    try:
        if (existing := _own_comment(api, f"{issues}/{number}/comments", marker)) is None:
            api.call("POST", f"{issues}/{number}/comments", body)
        else:
            api.call("PATCH", f"{issues}/comments/{existing}", body)
    except (OSError, ValueError, http.client.HTTPException) as error:
        refused = isinstance(error, urllib.error.HTTPError) and error.code in (403, 404)
        why = " A fork's token is read-only; elsewhere, grant `pull-requests: write`." if refused else ""
        message = f"no comment was written ({error}); the report is in the job's summary.{why}"
        _annotate("notice" if refused else "warning", message)


if __name__ == "__main__":
    {"prove": prove, "comment": comment}[sys.argv[1]](os.environ)
