#!/usr/bin/env bash
# Posts the report on the pull request, in place of this job's last one.
set -euo pipefail

number=$(jq -r '.pull_request.number // empty' "$GITHUB_EVENT_PATH")
[ -n "$number" ] || exit 0
marker="<!-- mcfg plan $GITHUB_JOB -->"
issues=repos/$GITHUB_REPOSITORY/issues

post() {
  local id method=POST url=$issues/$number/comments
  # Only a bot's comment, since anyone can write the marker in one of their own.
  id=$(gh api --paginate "$url" | jq -s --arg marker "$marker" \
    '[.[][] | select(.user.type == "Bot" and (.body | startswith($marker)))][-1].id // empty') || return
  [ -z "$id" ] || method=PATCH url=$issues/comments/$id
  jq -n --arg marker "$marker" --rawfile report "$REPORT" '{body: "\($marker)\n\($report)"}' |
    gh api --method "$method" "$url" --input - >/dev/null
}

# The token of a pull request from a fork cannot write, which is no reason to fail its check.
post || echo "::warning::The plan could not be posted as a comment. It is in the job's summary."
