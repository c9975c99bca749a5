groups:
  - name: paystate
    rules:
      - alert: PaystateDown
        expr: up{job=~"paystate.*"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} does not answer. Read its log."

      - alert: PaystateLogUnwritable
        expr: paystate_ingest_log_writable == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} answers webhooks with 503. Check its disk and NATS."

      # Shorten the day for a busy source. One that never had a delivery counts too.
      - alert: PaystateSourceSilent
        expr: time() - max by (source) (paystate_ingest_last_delivery_timestamp_seconds) > 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has sent nothing for a day. Check the endpoint in its provider's portal."

      # Anyone can send a bad signature, so this needs the good ones to have stopped.
      - alert: PaystateSignaturesFailing
        expr: |
          sum by (source) (increase(paystate_ingest_deliveries_total{outcome="bad_signature"}[30m])) > 0
          unless
          sum by (source) (increase(paystate_ingest_deliveries_total{outcome=~"accepted|duplicate"}[30m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No signature verifies for {{ $labels.source }}. Mend its secret, then run: paystate rejected retry"

      - alert: PaystateRejectedEvicted
        expr: max by (source) (increase(paystate_ingest_rejected_evictions_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Rejected deliveries to {{ $labels.source }} are being dropped. Run: paystate rejected list"

      - alert: PaystateLagging
        expr: paystate_projector_lag_seconds > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is behind the log. Run: paystate status"

      - alert: PaystateNotPublishing
        expr: paystate_projector_publishing == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot publish changes. Run: paystate status"

      - alert: PaystateNotAnswering
        expr: paystate_projector_fresh == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} answers questions of access and payment with 503. Run: paystate status"

      - alert: PaystatePushFailing
        expr: sum by (endpoint) (paystate_push_failures) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Changes do not reach the endpoint {{ $labels.endpoint }}. Run: paystate push failures"

      - alert: PaystateReconcileFailing
        expr: sum by (source, reason) (increase(paystate_reconcile_failures_total{reason!="not_found"}[1h])) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls to the provider of {{ $labels.source }} fail ({{ $labels.reason }}). Read the projector's log."

      - alert: PaystateDeadline
        expr: max by (reason) (paystate_attention_items{reason=~"awaiting_merchant|open_dispute"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A provider is waiting for you. Run: paystate attention --reason {{ $labels.reason }}"

      - alert: PaystateDiskFilling
        expr: |
          paystate_ingest_disk_free_bytes / paystate_ingest_disk_size_bytes < 0.1
          or paystate_projector_disk_free_bytes / paystate_projector_disk_size_bytes < 0.1
          or paystate_projector_disk_days_left < 14
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} has under a tenth, or under two weeks, left. Enlarge it."
