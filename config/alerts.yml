# Prometheus alert rules for leafd. They expect the nodes in a job named leafd.
groups:
  - name: leafd
    rules:
      # This gives the counters that rose lately. increase() misses a counter's first value,
      # which may come with its series, or before the first scrape. The three clauses find one that
      # differs from its last known value, one that a restarted node has, and one that has just
      # appeared. A gap in the scrapes meets none of them.
      - record: leafd:refusals:recent
        expr: >
          (leafd_refusals_total > 0 unless leafd_refusals_total == last_over_time(leafd_refusals_total[6h] offset 5m))
          or (leafd_refusals_total > 0 and on (job, instance) resets(leafd_replies_total[5m]) > 0)
          or ((leafd_refusals_total > 0 unless leafd_refusals_total offset 5m) and on (job, instance) up offset 5m == 1)

      # These series exist from a node's start, so they need only the first two clauses.
      - record: leafd:guard_events:recent
        expr: >
          (leafd_guard_events_total > 0
            unless leafd_guard_events_total == last_over_time(leafd_guard_events_total[6h] offset 15m))
          or (leafd_guard_events_total > 0 and on (job, instance) resets(leafd_replies_total[15m]) > 0)

      - alert: LeafdNodeDown
        expr: up{job="leafd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The node does not answer scrapes.

      # This also finds a node that Prometheus does not know. The heartbeat of a node that crashed
      # and was replaced stays in the store for a day, so the alert ends after an hour.
      - alert: LeafdNodeSilent
        expr: >
          max by (job) (leafd_nodes{state="silent"}) > 0
          unless max by (job) (leafd_nodes{state="silent"})
            <= max by (job) (last_over_time(leafd_nodes{state="silent"}[5m] offset 1h))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A node has stopped writing heartbeats, without shutting down. Run leafd status.

      - alert: LeafdStoreDown
        expr: leafd_store_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The node serves only what it has buffered. Run leafd doctor.

      - alert: LeafdSchemeDown
        expr: leafd_scheme_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The scheme issues nothing. The dashboard says why.

      - alert: LeafdRefillsFailing
        expr: increase(leafd_reservation_failures_total[1m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Reservations keep failing. The log says why.

      # This does not count every 409, because that is also the normal reply for a lock that is held.
      - alert: LeafdRequestsFailing
        expr: >
          increase(leafd_replies_total{status="503"}[1m]) > 0 or increase(leafd_tag_errors_total[1m]) > 0
          or increase(leafd_refusals_total{code=~"unknown_tag|disabled"}[1m]) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Callers are getting no IDs.

      # Every code counts unless it is named here, so that a new one cannot go unnoticed.
      - alert: LeafdCallersRefused
        expr: leafd:refusals:recent{code!~"lock_held|not_holder|bad_request|unauthorized|forbidden|not_found|unknown_tag|disabled"}
        labels: {severity: critical}
        annotations:
          summary: Callers were refused in the last five minutes. The node's dashboard has the cause and the remedy.

      # One mistyped name only warns. LeafdRequestsFailing fires if callers keep asking for it.
      - alert: LeafdCallerMistakes
        expr: leafd:refusals:recent{code=~"bad_request|unauthorized|forbidden|not_found|unknown_tag|disabled"}
        labels: {severity: warning}
        annotations:
          summary: Callers sent wrong requests, names or tokens in the last five minutes. The node's dashboard has them.

      # While callers ask, LeafdCallersRefused reports the same problem.
      - alert: LeafdProblemStands
        expr: >
          leafd_problems{code!~"lock_held|not_holder|bad_request|unauthorized|forbidden|not_found"} > 0
          unless leafd:refusals:recent
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The node would refuse the next caller. Its dashboard has the cause and the remedy.

      - alert: LeafdCounterStopped
        expr: leafd_stopped == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            The database may have lost commits, and the counter waits for an operator. Run leafd status,
            and then leafd recover, or for a serial leafd serial resume.

      - alert: LeafdGuardActed
        expr: leafd:guard_events:recent{kind!="failover"}
        labels: {severity: critical}
        annotations:
          summary: A counter went backwards, or the tables were restored or altered. Run leafd status.

      # The second condition leaves out tags with strict order: they buffer nothing, so callers always wait.
      - alert: LeafdCallersWaiting
        expr: increase(leafd_tag_waits_total[5m]) > 0 and max_over_time(leafd_tag_buffered_ids[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The tag's ranges are too small. The dashboard suggests a step.

      - alert: LeafdCertificateExpiring
        expr: leafd_tls_certificate_expiry_timestamp_seconds - time() < 86400 * 14
        labels: {severity: warning}
        annotations:
          summary: The TLS certificate expires within 14 days. Replace it, and reload the node.

      - alert: LeafdTagRunningOut
        expr: >
          min by (job, tag) (leafd_tag_headroom_ids)
          < sum by (job, tag) (rate(leafd_tag_ids_issued_total[1h])) * 86400 * 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: At this rate the tag reaches its id_limit within 30 days.

      # A serial starts again with each period, so only a code's rate says when it will run out.
      - alert: LeafdCounterRunningOut
        expr: >
          min by (job, scheme, name) (leafd_counter_left / leafd_counter_size) <= 0.1
          or min by (job, scheme, name) (leafd_counter_left{scheme="code"})
            < max by (job, scheme, name) (-delta(leafd_counter_left{scheme="code"}[6h])) * 4 * 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            A tenth or less of these codes or serials is left, or the codes will run out within 30 days.
            Move to a longer format, under a new name.
