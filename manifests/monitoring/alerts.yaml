apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mcfg
  namespace: openshift-machine-config-operator
spec:
  groups:
    - name: mcfg-nodes
      rules:
        - alert: MCCDrainError
          expr: mcc_drain_err > 0
          labels: { severity: warning }
          annotations:
            summary: A drain has been held up for an hour.
            description: "mcfg status node/{{ $labels.node }} names the pod and the budget."
        - alert: MCCPoolAlert
          expr: mcc_pool_alert > 0
          labels: { severity: warning }
          annotations:
            summary: More pools select a node than can have it.
            description: "mcfg status node/{{ $labels.node }} names the pools."
        - alert: MCDRebootError
          expr: mcd_reboots_failed_total > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: A node failed to reboot.
            description: "mcfg status node/{{ $labels.node }} gives the cause."
        - alert: MCDPivotError
          expr: mcd_pivot_errors_total > 0
          for: 2m
          labels: { severity: warning }
          annotations:
            summary: A node failed to change its OS.
            description: "mcfg status node/{{ $labels.node }} gives the cause."
        - alert: KubeletHealthState
          expr: mcd_kubelet_state > 2
          labels: { severity: warning }
          annotations:
            summary: A kubelet is failing its health probe.
            description: "See journalctl -u kubelet on {{ $labels.node }}."
        - alert: MCDConfigDrift
          expr: mcd_config_drift > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: A node's disk differs from its config.
            description: "mcfg status node/{{ $labels.node }} lists the paths, and mcfg repair puts them back."
    - name: mcfg-pools
      rules:
        # By pool alone, so that a change of leader does not restart the clock.
        - alert: MCCPoolDegraded
          expr: max by (pool) (mco_pool_degraded) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: A pool is Degraded.
            description: "mcfg status mcp/{{ $labels.pool }} gives the cause."
        # Nor does a gap of a few minutes with no leader.
        - alert: MCCPoolPausedTooLong
          expr: max by (pool) (max_over_time(mco_pool_paused[5m])) > 0
          for: 24h
          labels: { severity: warning }
          annotations:
            summary: A pool has been paused for a day, and takes no fix or new certificate.
            description: "mcfg rollout resume mcp/{{ $labels.pool }} lets it go on."
    - name: mcfg-controller
      rules:
        # One key that keeps failing is tried at least ten times in five minutes. Other operators serve this metric too.
        - alert: MCCReconcileFailing
          expr: >-
            sum by (controller) (increase(controller_runtime_reconcile_errors_total[5m]) and on (job, instance) mcc_leader) >= 5
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: One of the controller's queues keeps failing.
            description: "The controller's log gives the cause, in the lines with queue={{ $labels.controller }}."
