name: lockstep-smt
description: Prove that a multi-agent graph gives one result under every schedule, and report on the pull request.
branding:
  icon: git-merge
  color: blue

inputs:
  targets:
    description: What to prove, separated by spaces or lines. By default, what `lockstep-smt prove` finds itself.
    default: ""
  install:
    description: A shell command that installs the project, such as `pip install -e .`.
    default: ""
  args:
    description: More options for `lockstep-smt prove`, such as `--timeout 120`.
    default: ""
  python:
    description: The Python, 3.11 or later, that has the project once `install` has run.
    default: python
  working-directory:
    description: Where to install and prove.
    default: .
  comment:
    description: Whether to keep a comment on the pull request, `true` or `false`.
    default: "true"
  comment-key:
    description: Uses of this action with different keys keep separate comments.
    default: ${{ github.workflow }}/${{ github.job }}
  comment-author:
    description: The login of the app whose `token` is given, such as `my-app[bot]`. Only its comments are edited.
    default: github-actions[bot]
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}

outputs:
  status:
    description: The exit status. 0 passed, 1 refuted, 2 bad input, 3 unknown.
    value: ${{ steps.prove.outputs.status }}
  report:
    description: The path of the whole report, as Markdown.
    value: ${{ steps.prove.outputs.report }}

# Inputs reach the scripts only through env: an expression inside `run` would be read as shell code.
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        LOCKSTEP_INSTALL: ${{ inputs.install }}
        LOCKSTEP_PYTHON: ${{ inputs.python }}
      run: |
        bash -e -o pipefail -c "$LOCKSTEP_INSTALL"
        if ! "$LOCKSTEP_PYTHON" -P -c "import lockstep_smt" 2>/dev/null; then
          "$LOCKSTEP_PYTHON" -m pip --version >/dev/null 2>&1 || "$LOCKSTEP_PYTHON" -m ensurepip
          "$LOCKSTEP_PYTHON" -m pip install --quiet "$GITHUB_ACTION_PATH"
        fi
    - name: Prove
      id: prove
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        LOCKSTEP_PYTHON: ${{ inputs.python }}
        LOCKSTEP_TARGETS: ${{ inputs.targets }}
        LOCKSTEP_ARGS: ${{ inputs.args }}
      run: |
        "$LOCKSTEP_PYTHON" -I "$GITHUB_ACTION_PATH/lockstep_smt/github_action.py" prove
    - name: Comment
      if: inputs.comment == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        LOCKSTEP_PYTHON: ${{ inputs.python }}
        LOCKSTEP_REPORT: ${{ steps.prove.outputs.report }}
        LOCKSTEP_KEY: ${{ inputs.comment-key }}
        LOCKSTEP_AUTHOR: ${{ inputs.comment-author }}
        LOCKSTEP_TOKEN: ${{ inputs.token }}
      run: |
        "$LOCKSTEP_PYTHON" -I "$GITHUB_ACTION_PATH/lockstep_smt/github_action.py" comment
    - name: Pass or fail
      shell: bash
      env:
        LOCKSTEP_STATUS: ${{ steps.prove.outputs.status }}
      run: exit "${LOCKSTEP_STATUS:-2}"
