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
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

COMMENT_BYTES = 65_000
SUMMARY_BYTES = 1_000_000
PAGE_SIZE = 100
TIMEOUT = 30
RETRY_SECONDS = (0.5, 2)
WORKFLOW_BOT = "github-actions[bot]"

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
    if clash := next((each for each in options if each.partition("=")[0] in ("--output-format", "--json")), None):
        _annotate("error", f"`args` cannot have {clash}: the Action writes Markdown. Run `prove` in a step of its own")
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


def _is_rate_limit(error: urllib.error.HTTPError) -> bool:
    if error.code == 429 or error.headers.get("retry-after") or error.headers.get("x-ratelimit-remaining") == "0":
        return True
    # A secondary limit may say so only in the body, which can be read once.
    return "rate limit" in vars(error).setdefault("body", error.read().decode(errors="replace")).lower()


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
            if error.code == 403 and not _is_rate_limit(error):
                return None
            raise


def _own_comment(api: _Api, comments: str, marker: str, bot: str) -> int | None:
    """Anyone can paste the marker, so the author counts too."""
    marked = [each for each in api.pages(comments) if (each.get("body") or "").startswith(marker)]
    login = (api.login() or bot) if marked else None
    return next((int(each["id"]) for each in marked if (each.get("user") or {}).get("login") == login), None)


def _write(api: _Api, issues: str, number: int, marker: str, body: str, bot: str) -> None:
    """A retry looks for the comment again, since a request that failed may still have made it."""
    for pause in (*RETRY_SECONDS, None):
        try:
            if (existing := _own_comment(api, f"{issues}/{number}/comments", marker, bot)) is None:
                api.call("POST", f"{issues}/{number}/comments", body)
            else:
                api.call("PATCH", f"{issues}/comments/{existing}", body)
            return
        except urllib.error.HTTPError as error:
            if error.code < 500 or pause is None:
                raise
            time.sleep(pause)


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
        _write(api, issues, number, marker, body, env.get("LOCKSTEP_AUTHOR") or WORKFLOW_BOT)
    except (OSError, ValueError, http.client.HTTPException) as error:
        status = error.code if isinstance(error, urllib.error.HTTPError) else None
        limited = isinstance(error, urllib.error.HTTPError) and status in (403, 429) and _is_rate_limit(error)
        refused = status in (403, 404) and not limited
        why = " A fork's token is read-only; elsewhere, grant `pull-requests: write`." if refused else ""
        why = " GitHub's rate limit was reached; run the job again later." if limited else why
        message = f"no comment was written ({error}); the report is in the job's summary.{why}"
        _annotate("notice" if refused else "warning", message)


if __name__ == "__main__":
    {"prove": prove, "comment": comment}[sys.argv[1]](os.environ)
