"""The Action's steps and comment, against a fake of GitHub's API on this machine, and the pre-commit hook."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from ruamel.yaml import YAML

from lockstep_smt import github_action

ROOT = Path(__file__).parents[1]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
BOT = {"login": "github-actions[bot]", "type": "Bot"}
PERSON = {"login": "someone", "type": "User"}


class FakeApi(BaseHTTPRequestHandler):
    def respond(self):
        api, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        api.calls.append((self.command, url.path))
        status, reply = 200, {}
        if self.headers["Authorization"] != "Bearer test-token":
            status = 401
        elif url.path == "/user":
            status, reply = (403, {}) if api.user is BOT else (200, api.user)
        elif (self.command, url.path) == ("GET", "/repos/o/r/issues/5/comments"):
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            reply = api.comments[size * (page - 1) : size * page]
        elif api.refusal or len(sent["body"]) > 65536:
            status = api.refusal or 422
        elif (self.command, url.path) == ("POST", "/repos/o/r/issues/5/comments"):
            api.comments.append({"id": len(api.comments), "user": api.user, **sent})
        else:
            api.comments[int(url.path.removeprefix("/repos/o/r/issues/comments/"))].update(sent)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *args):
        pass


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), FakeApi) as server:
        server.comments, server.calls, server.user, server.refusal = [], [], BOT, None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def env(api, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "event.json").write_text('{"pull_request": {"number": 5}}')
    return {
        "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
        "GITHUB_ACTION_PATH": str(ROOT),
        "RUNNER_TEMP": str(tmp_path),
    }


@pytest.fixture
def comment(env, tmp_path):
    def write(report, **more):
        (path := tmp_path / "report.md").write_text(report, "utf-8")
        github_action.comment({**env, "LOCKSTEP_REPORT": str(path), "LOCKSTEP_TOKEN": "test-token", **more})

    return write


@pytest.fixture
def job(env, tmp_path):
    """Run action.yml's steps as a runner would, and give the first status that is not 0, and the log."""

    def run(**inputs):
        given = {name: each["default"] for name, each in ACTION["inputs"].items()}
        given |= {"python": sys.executable, "token": "test-token", **inputs}
        context = {f"inputs.{name}": value for name, value in given.items()}
        base = {**env, "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "PIP_NO_INDEX": "1", "no_proxy": "*"}
        log = ""
        for step in ACTION["runs"]["steps"]:
            own = {name: context[value.strip("${} ")] for name, value in step["env"].items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            ran = subprocess.run(
                command, cwd=tmp_path, env=base | own, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            log += ran.stdout.decode()
            if ran.returncode:
                break
            if "id" in step:
                lines = Path(env["GITHUB_OUTPUT"]).read_text().splitlines()
                context |= dict(f"steps.{step['id']}.outputs.{line}".split("=", 1) for line in lines)
        return ran.returncode, log

    return run


def test_a_race_fails_the_job_and_its_fix_updates_the_comment(job, api, env, tmp_path):
    name = "$(touch ran) `touch ran`; a.json"
    shutil.copy(ROOT / "examples" / "support_desk.json", tmp_path / "source")
    status, log = job(install=f"cp source {shlex.quote(name)}", targets=f"'{name}'\n", args="--timeout 100")
    assert status == 1, log
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*LS101.*\n::\1::\n", log, re.DOTALL)
    assert api.comments[0]["body"].endswith(Path(env["GITHUB_STEP_SUMMARY"]).read_text())
    assert not (tmp_path / "ran").exists()

    assert job(targets=shlex.quote(str(ROOT / "examples" / "support_desk_fixed.json")))[0] == 0
    [only] = api.comments
    assert "confluent" in only["body"] and "LS101" not in only["body"]


@pytest.mark.parametrize("inputs", [{"targets": "'open"}, {"args": "--help-me"}])
def test_a_check_that_did_not_run_fails(job, api, inputs):
    assert job(**inputs)[0] == 2
    assert "did not run" in api.comments[0]["body"]


def test_inputs_are_never_shell_code_and_only_the_comment_has_the_token():
    steps = ACTION["runs"]["steps"]
    assert not any("${{" in step["run"] for step in steps)
    assert [step["name"] for step in steps if "token" in str(step["env"])] == ["Comment"]


@pytest.mark.parametrize("user", [BOT, {"login": "owner", "type": "User"}])
def test_its_own_comment_is_found_on_a_later_page(api, comment, user):
    api.user = user
    comment("first")
    [own] = api.comments
    api.comments[:] = [{"id": n, "user": PERSON, "body": own["body"]} for n in range(230)] + [own | {"id": 230}]
    comment("second")
    assert [each["id"] for each in api.comments if each["body"].endswith("second")] == [230]
    comment("third", LOCKSTEP_KEY="another --> job")
    assert len(api.comments) == 232


def test_a_long_report_is_cut_to_the_limit(api, comment):
    comment("| table |\n```\n" + "\U0001f600 line\n" * 30_000)
    [posted] = api.comments
    assert posted["body"].index("cut short") < posted["body"].index("| table |")
    assert len(posted["body"].encode()) <= 65536


@pytest.mark.parametrize(("refusal", "level"), [(403, "notice"), (500, "warning"), (302, "warning")])
@pytest.mark.slow
def test_a_refused_comment_is_only_remarked_on(api, comment, capsys, refusal, level):
    api.refusal = refusal
    comment("report")
    assert capsys.readouterr().out.startswith(f"::{level} ")
    assert [method for method, _ in api.calls] == ["GET", "POST"] * (3 if refusal == 500 else 1)


def test_no_request_without_a_token_or_a_pull_request(api, comment, env):
    comment("report", LOCKSTEP_TOKEN="")
    Path(env["GITHUB_EVENT_PATH"]).write_text('{"ref": "main"}')
    comment("report")
    assert api.calls == []


def test_actionlint(tmp_path):
    if shutil.which("actionlint") is None:
        pytest.skip("actionlint is not on PATH")
    (tmp_path / ".git").mkdir()
    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    sample = (ROOT / "examples" / "ci" / "workflow.yml").read_text()
    (workflows / "sample.yml").write_text(sample.replace("OWNER/lockstep-smt@main", "./"))
    # actionlint reads an action's inputs but not its steps, so those are linted as a workflow's.
    trigger = {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}}
    steps = {"on": trigger, "jobs": {"steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}}}
    (workflows / "steps.yml").write_text(json.dumps(steps, indent=2))
    ran = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_the_pre_commit_hook_finds_the_environment_or_says_what_to_do(tmp_path):
    [hook] = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    assert (hook["language"], hook["pass_filenames"]) == ("script", False)

    def run():
        command = [ROOT / hook["entry"], ROOT / "examples" / "support_desk.json"]
        return subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    assert run().returncode == 2 and "activate" in run().stderr
    (tmp_path / ".venv").symlink_to(sys.prefix)
    assert run().returncode == 1 and "LS101" in run().stdout


def test_another_bots_comment_is_left_alone(api, comment):
    comment("first")
    api.comments[0]["user"] = {"login": "other[bot]", "type": "Bot"}
    comment("second")
    assert [each["body"].rpartition("\n")[2] for each in api.comments] == ["first", "second"]


def test_a_server_error_is_retried_and_a_rate_limit_is_named(api, comment, monkeypatch, capsys):
    api.refusal = 502
    monkeypatch.setattr(github_action.time, "sleep", lambda _: setattr(api, "refusal", None))
    comment("report")
    assert len(api.comments) == 1
    api.refusal = 429
    comment("report")
    assert "rate limit" in (out := capsys.readouterr().out) and "fork" not in out


def test_args_are_never_overridden_in_silence(job):
    status, log = job(args="--output-format sarif", comment="false")
    assert status == 2 and "`args` cannot have --output-format" in log
