# For `promtool test rules`.
rule_files: [../../../config/alerts.yml]
evaluation_interval: 30s
tests:
  - name: each series is healthy for 20 minutes, and then is not
    interval: 30s
    input_series:
      - {series: 'up{job="leafd"}', values: 1x40 0x40}
      - {series: leafd_store_up, values: 1x10 0 1x28 0x40}
      - {series: 'leafd_scheme_up{scheme="lock"}', values: 1x40 0x40}
      - {series: leafd_reservation_failures_total, values: 0x10 1x29 2+1x40}
      - {series: 'leafd_replies_total{status="409"}', values: 0+5x80}
      - {series: 'leafd_replies_total{status="503"}', values: 0x40 1+1x40}
      - {series: 'leafd_stopped{scheme="serial",name="invoice"}', values: _x41 1x39}
      - {series: 'leafd_guard_events_total{kind="failover"}', values: 0x30 1x50}
      - {series: 'leafd_guard_events_total{kind="rewind"}', values: 0x60 1x20}
      - {series: 'leafd_tag_waits_total{tag="order"}', values: 1x40 2+1x40}
      - {series: 'leafd_tag_buffered_ids{tag="order"}', values: 500x80}
      - {series: 'leafd_tag_waits_total{tag="strict"}', values: 0+9x80}
      - {series: 'leafd_tag_buffered_ids{tag="strict"}', values: 0x80}
      - {series: 'leafd_tag_ids_issued_total{tag="order"}', values: 0+30x40 300000+300000x40}
      - {series: 'leafd_tag_headroom_ids{tag="order"}', values: 2000000000x80}
      - {series: leafd_tls_certificate_expiry_timestamp_seconds, values: 1211100x80}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 39m
        exp_samples:
          - {labels: '{alertname="LeafdNodeDown"}', value: 1}
          - {labels: '{alertname="LeafdStoreDown"}', value: 1}
          - {labels: '{alertname="LeafdSchemeDown"}', value: 1}
          - {labels: '{alertname="LeafdRefillsFailing"}', value: 1}
          - {labels: '{alertname="LeafdRequestsFailing"}', value: 1}
          - {labels: '{alertname="LeafdCounterStopped"}', value: 1}
          - {labels: '{alertname="LeafdGuardActed"}', value: 1}
          - {labels: '{alertname="LeafdCallersWaiting"}', value: 1}
          - {labels: '{alertname="LeafdCertificateExpiring"}', value: 1}
          - {labels: '{alertname="LeafdTagRunningOut"}', value: 1}

  - name: a healthy node, whose callers contend for a lock, never alerts
    interval: 1m
    input_series:
      - {series: 'up{job="leafd"}', values: 1x30}
      - {series: 'leafd_replies_total{job="leafd",status="200"}', values: 5+9x30}
      - {series: 'leafd_guard_events_total{job="leafd",kind="rewind"}', values: 0x30}
      - {series: 'leafd_refusals_total{job="leafd",scheme="lock",code="lock_held"}', values: 1+5x30}
      - {series: 'leafd_refusals_total{job="leafd",scheme="lock",code="not_holder"}', values: _x9 1+1x21}
      - {series: 'leafd_problems{job="leafd",scheme="lock",code="lock_held"}', values: 1x30}
      - {series: 'leafd_nodes{state="running"}', values: 2x30}
      - {series: 'leafd_nodes{state="stopped"}', values: 1x30}
      - {series: 'leafd_nodes{state="silent"}', values: 0x30}
      - {series: 'leafd_counter_left{scheme="code",name="coupon"}', values: 900000000-100x30}
      - {series: 'leafd_counter_size{scheme="code",name="coupon"}', values: 1000000000x30}
      - {series: 'leafd_counter_left{scheme="serial",name="daily"}', values: 9999-400x14 9999-400x15}
      - {series: 'leafd_counter_size{scheme="serial",name="daily"}', values: 9999x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 30m, exp_samples: []}

  - name: one refusal of any kind alerts, though its series is new, and the alert ends
    interval: 1m
    input_series:
      - {series: 'up{job="leafd"}', values: 1x20}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="disabled"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="unknown_tag"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="exhausted"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="bad_tag_row"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="store_behind"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="layout_mismatch"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="clock_behind"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="lease_lost"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="overloaded"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="store_unavailable"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="bad_request"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="unauthorized"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="forbidden"}', values: _x10 1x10}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="not_found"}', values: _x10 1x10}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 9m, exp_samples: []}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="LeafdCallersRefused",severity="critical"}', value: 8}
          - {labels: '{alertname="LeafdCallerMistakes",severity="warning"}', value: 6}
      - {expr: 'ALERTS', eval_time: 16m, exp_samples: []}

  - name: callers who keep asking for a tag that has vanished are failing
    interval: 15s
    input_series:
      - {series: 'leafd_refusals_total{scheme="segment",code="unknown_tag"}', values: 0+1x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="LeafdRequestsFailing",alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a refusal and a lift before the first scrape alert, and so do later ones
    interval: 1m
    input_series:
      - {series: 'up{job="leafd"}', values: 1x40}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="exhausted"}', values: 1x19 2x20}
      - {series: 'leafd_guard_events_total{job="leafd",kind="rewind"}', values: 1x19 2x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples:
          - {labels: '{alertname="LeafdCallersRefused"}', value: 1}
          - {labels: '{alertname="LeafdGuardActed"}', value: 1}
      - {expr: 'ALERTS', eval_time: 16m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LeafdCallersRefused"}', value: 1}
          - {labels: '{alertname="LeafdGuardActed"}', value: 1}
      - {expr: 'ALERTS', eval_time: 36m, exp_samples: []}

  - name: a restarted node alerts on the same counts as before
    interval: 1m
    input_series:
      - {series: 'up{job="leafd"}', values: 1x50}
      - {series: 'leafd_replies_total{job="leafd",status="200"}', values: 100+9x19 1+9x30}
      - {series: 'leafd_guard_events_total{job="leafd",kind="rewind"}', values: 1x50}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="exhausted"}', values: 1x50}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="overloaded"}', values: 1x19 stale _x19 1x10}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 19m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LeafdCallersRefused"}', value: 1}
          - {labels: '{alertname="LeafdGuardActed"}', value: 1}
      - {expr: 'ALERTS', eval_time: 39m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="LeafdCallersRefused"}', value: 1}
      - {expr: 'ALERTS', eval_time: 46m, exp_samples: []}

  - name: a gap in the scrapes does not bring back old alerts
    interval: 1m
    input_series:
      - {series: 'up{job="leafd"}', values: 1x19 0x9 1x20}
      - {series: 'leafd_replies_total{job="leafd",status="200"}', values: 1+9x19 stale _x9 300+9x20}
      - {series: 'leafd_guard_events_total{job="leafd",kind="rewind"}', values: 1x19 stale _x9 1x20}
      - {series: 'leafd_refusals_total{job="leafd",scheme="segment",code="exhausted"}', values: 1x19 stale _x9 1x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname!="LeafdNodeDown"}[30m])', eval_time: 50m, exp_samples: []}

  - name: a problem alerts although nobody calls
    interval: 1m
    input_series:
      - {series: 'leafd_problems{scheme="serial",code="exhausted"}', values: _x5 1x5 stale}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="LeafdProblemStands"}', value: 1}
      - {expr: 'ALERTS', eval_time: 12m, exp_samples: []}

  - name: a silent node alerts for an hour
    interval: 1m
    input_series:
      - {series: 'leafd_nodes{state="silent"}', values: 0x4 1x65}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="LeafdNodeSilent"}', value: 1}
      - {expr: 'ALERTS', eval_time: 66m, exp_samples: []}

  - name: a code or a serial that runs out alerts
    interval: 1m
    input_series:
      - {series: 'leafd_counter_left{scheme="serial",name="invoice"}', values: 900x19 9999x5}
      - {series: 'leafd_counter_size{scheme="serial",name="invoice"}', values: 9999x25}
      - {series: 'leafd_counter_left{scheme="code",name="idle"}', values: 0x25}
      - {series: 'leafd_counter_size{scheme="code",name="idle"}', values: 1000000x25}
      - {series: 'leafd_counter_left{scheme="code",name="busy"}', values: 900000-1000x25}
      - {series: 'leafd_counter_size{scheme="code",name="busy"}', values: 1000000x25}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="LeafdCounterRunningOut",name="invoice"}', value: 1}
          - {labels: '{alertname="LeafdCounterRunningOut",name="idle"}', value: 1}
          - {labels: '{alertname="LeafdCounterRunningOut",name="busy"}', value: 1}
      - {expr: 'ALERTS{name="invoice"}', eval_time: 21m, exp_samples: []}
