#!/usr/bin/env bash
# Plans each path against the base, and writes one report. The exit status is an output, so that a failure gets its comment.
set -euo pipefail
shopt -s nullglob

# GitHub refuses a comment of more than 65,536 characters.
readonly MAX_BYTES=64000
work=$(mktemp -d "$RUNNER_TEMP/mcfg.XXXXXX")
report=$work/report.md
status=0
read -ra flags <<<"$ARGS"
mcfg=(node "$GITHUB_ACTION_PATH/../dist/mcfg.js")
[ -z "$MCFG" ] || mcfg=("$MCFG")

# The paths that the globs match in a tree.
matches() (
  cd "$1"
  IFS=$'\n'
  for path in $PATHS; do [ ! -e "$path" ] || echo "${path%/}"; done
)

is_kustomization() { [ -f "$1/kustomization.yaml" ] || [ -f "$1/kustomization.yml" ] || [ -f "$1/Kustomization" ]; }

plan() {
  local path=$1 input=(-R -f) code=0
  if is_kustomization "$path" || { [ ! -e "$path" ] && is_kustomization "$work/base/$path"; }; then input=(-k); fi
  "${mcfg[@]}" plan "${input[@]}" "./$path" --base "$work/base/$path" --no-cluster --max-disruption "$MAX_DISRUPTION" \
    -o markdown "${flags[@]}" >"$work/plan.md" || code=$?
  status=$((code > status ? code : status))
  [ -s "$work/plan.md" ] || printf '\n\nNo plan: mcfg exited with %s. See the log.\n' "$code" >"$work/plan.md"
  local name="\`${path//[^[:alnum:]\/._-]/?}\`"
  if [ "$code" = 0 ] && grep -qx 'No changes to any node\.' "$work/plan.md" && ! grep -q '^- warning' "$work/plan.md"; then
    echo "- $name: no changes to any node." >>"$work/quiet.md"
    return
  fi
  # Each plan's own heading gives way to the path.
  { echo "### mcfg plan: $name" && tail -n +2 "$work/plan.md"; } | tee -a "$GITHUB_STEP_SUMMARY" >"$work/section.md"
  if [ "$(cat "$report" "$work/section.md" | wc -c)" -le $((MAX_BYTES - 3000)) ]; then
    cat "$work/section.md" >>"$report"
  else
    echo "- $name: too long to show here. See the job's summary." >>"$work/long.md"
  fi
}

fail() {
  printf '### mcfg plan\n\nNo plan: %s\n' "$1" | tee -a "$GITHUB_STEP_SUMMARY" "$report"
  status=2
}

touch "$report" "$work/quiet.md" "$work/long.md"
if commit=$(git merge-base -- "$BASE" HEAD); then
  # Unlike git archive, this keeps the files that are marked export-ignore.
  mkdir "$work/base"
  GIT_INDEX_FILE=$work/index git read-tree "$commit"
  GIT_INDEX_FILE=$work/index git checkout-index --all --prefix="$work/base/"
  while read -r digest; do flags+=(--accept "$digest"); done < <(
    jq -r '.pull_request.labels[]?.name | capture("^mcfg-accept-(?<digest>[0-9a-f]+)$").digest' "$GITHUB_EVENT_PATH"
  )
  mapfile -t found < <({ matches . && matches "$work/base"; } | sort -u)
  [ "${#found[@]}" -gt 0 ] || fail 'the paths match nothing, in the change or in its base.'
  for path in "${found[@]}"; do plan "$path"; done
  if [ "$status" = 1 ] && grep -q -- '--accept ' "$GITHUB_STEP_SUMMARY"; then
    echo "- To accept a plan, give this pull request the label \`mcfg-accept-DIGEST\`." >>"$work/long.md"
  fi
else
  fail 'the base is not in the checkout. Give actions/checkout "fetch-depth: 0".'
fi
cat "$work/quiet.md" >>"$GITHUB_STEP_SUMMARY"
cat "$work/long.md" "$work/quiet.md" >"$work/rest.md"
head -c 3000 "$work/rest.md" >>"$report"
printf 'report=%s\nstatus=%s\n' "$report" "$status" >>"$GITHUB_OUTPUT"
