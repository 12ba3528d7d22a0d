name: mcfg plan
description: Says what a pull request does to Kubernetes nodes, in a comment, and fails if that is more than you allow.
inputs:
  paths:
    description: The kustomizations or directories to plan, one for each cluster, one on a line. Globs are allowed.
    required: true
  max-disruption:
    description: The most that passes without a label. None, Reload, Restart, Drain or Reboot.
    default: Restart
  args:
    description: More flags for mcfg plan, such as --operator upstream or --release 4.18. They are split at spaces.
    default: ""
  base:
    description: The branch or commit that the change starts from.
    default: origin/${{ github.base_ref }}
  comment:
    description: Whether to post the plan on the pull request. It is always in the job's summary.
    default: "true"
  token:
    description: A token that may write pull requests.
    default: ${{ github.token }}
  mcfg:
    description: An mcfg that is already installed. Without it, the action builds its own.
    default: ""
outputs:
  report:
    description: The path of the Markdown file that holds the plans.
    value: ${{ steps.plan.outputs.report }}
runs:
  using: composite
  steps:
    - name: Build mcfg
      if: inputs.mcfg == ''
      shell: bash
      run: cd "$GITHUB_ACTION_PATH/.." && npm ci --ignore-scripts && npm run -s build
    - name: Plan
      id: plan
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        MAX_DISRUPTION: ${{ inputs.max-disruption }}
        ARGS: ${{ inputs.args }}
        BASE: ${{ inputs.base }}
        MCFG: ${{ inputs.mcfg }}
      run: bash "$GITHUB_ACTION_PATH/plan.sh"
    - name: Comment
      if: inputs.comment == 'true'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPORT: ${{ steps.plan.outputs.report }}
      run: bash "$GITHUB_ACTION_PATH/comment.sh"
    - name: Pass or fail
      shell: bash
      env:
        STATUS: ${{ steps.plan.outputs.status }}
      run: exit "$STATUS"
