rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a process that stays away, not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="paystate",instance="a"}', values: '1 0x5'}
      - {series: 'up{job="paystate",instance="b"}', values: '1 0 1x5'}
      - {series: 'up{job="other",instance="c"}', values: '0x6'}
    alert_rule_test:
      - eval_time: 4m
        alertname: PaystateDown
        exp_alerts:
          - exp_labels: {job: paystate, instance: a, severity: page}
            exp_annotations: {summary: "paystate on a does not answer. Read its log."}

  - name: a log that stays unwritable
    interval: 1m
    input_series:
      - {series: 'paystate_ingest_log_writable{instance="a"}', values: '1 0x5'}
      - {series: 'paystate_ingest_log_writable{instance="b"}', values: '1 1 1 0'}
    alert_rule_test:
      - eval_time: 3m
        alertname: PaystateLogUnwritable
        exp_alerts:
          - exp_labels: {instance: a, severity: page}
            exp_annotations: {summary: "a answers webhooks with 503. Check its disk and NATS."}

  - name: a source that no ingest has heard from
    interval: 1m
    input_series:
      - {series: 'paystate_ingest_last_delivery_timestamp_seconds{source="quiet",instance="a"}', values: '60x1600'}
      - {series: 'paystate_ingest_last_delivery_timestamp_seconds{source="busy",instance="a"}', values: '0x1600'}
      - {series: 'paystate_ingest_last_delivery_timestamp_seconds{source="busy",instance="b"}', values: '0+60x1600'}
    alert_rule_test:
      - eval_time: 26h
        alertname: PaystateSourceSilent
        exp_alerts:
          - exp_labels: {source: quiet, severity: warning}
            exp_annotations: {summary: "quiet has sent nothing for a day. Check the endpoint in its provider's portal."}

  - name: a wrong secret, not junk among good deliveries
    interval: 1m
    input_series:
      - {series: 'paystate_ingest_deliveries_total{source="wrong",outcome="bad_signature"}', values: '0 1x20'}
      - {series: 'paystate_ingest_deliveries_total{source="wrong",outcome="accepted"}', values: '7x21'}
      - {series: 'paystate_ingest_deliveries_total{source="junk",outcome="bad_signature"}', values: '0+9x21'}
      - {series: 'paystate_ingest_deliveries_total{source="junk",outcome="accepted"}', values: '0+1x21'}
      - {series: 'paystate_ingest_deliveries_total{source="idle",outcome="bad_signature"}', values: '3x21'}
    alert_rule_test:
      - eval_time: 10m
        alertname: PaystateSignaturesFailing
        exp_alerts:
          - exp_labels: {source: wrong, severity: page}
            exp_annotations: {summary: "No signature verifies for wrong. Mend its secret, then run: paystate rejected retry"}

  - name: new evictions, not old ones
    interval: 1m
    input_series:
      - {series: 'paystate_ingest_rejected_evictions_total{source="shop"}', values: '0 0 4 4'}
      - {series: 'paystate_ingest_rejected_evictions_total{source="cards"}', values: '9x3'}
    alert_rule_test:
      - eval_time: 3m
        alertname: PaystateRejectedEvicted
        exp_alerts:
          - exp_labels: {source: shop, severity: warning}
            exp_annotations: {summary: "Rejected deliveries to shop are being dropped. Run: paystate rejected list"}

  - name: lag that lasts, not a burst
    interval: 1m
    input_series:
      - {series: 'paystate_projector_lag_seconds{instance="a"}', values: '0+60x5'}
      - {series: 'paystate_projector_lag_seconds{instance="b"}', values: '0 0 0 0 45'}
    alert_rule_test:
      - eval_time: 4m
        alertname: PaystateLagging
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a is behind the log. Run: paystate status"}

  - name: changes that wait
    interval: 1m
    input_series:
      - {series: 'paystate_projector_publishing{instance="a"}', values: '1 0 0 0 0'}
      - {series: 'paystate_projector_publishing{instance="b"}', values: '1 1 1 1 0'}
    alert_rule_test:
      - eval_time: 4m
        alertname: PaystateNotPublishing
        exp_alerts:
          - exp_labels: {instance: a, severity: page}
            exp_annotations: {summary: "a cannot publish changes. Run: paystate status"}

  - name: a projector that refuses questions
    interval: 1m
    input_series:
      - {series: 'paystate_projector_fresh{instance="a"}', values: '0x5'}
      - {series: 'paystate_projector_fresh{instance="b"}', values: '0 1x4'}
    alert_rule_test:
      - eval_time: 4m
        alertname: PaystateNotAnswering
        exp_alerts:
          - exp_labels: {instance: a, severity: page}
            exp_annotations: {summary: "a answers questions of access and payment with 503. Run: paystate status"}

  - name: an endpoint that stays down, not one that recovers
    interval: 1m
    input_series:
      - {series: 'paystate_push_failures{endpoint="shipping",state="retrying"}', values: '0 2x20'}
      - {series: 'paystate_push_failures{endpoint="mail",state="retrying"}', values: '0 5 0x19'}
    alert_rule_test:
      - eval_time: 20m
        alertname: PaystatePushFailing
        exp_alerts:
          - exp_labels: {endpoint: shipping, severity: warning}
            exp_annotations: {summary: "Changes do not reach the endpoint shipping. Run: paystate push failures"}

  - name: a refused key, not a missing resource
    interval: 1m
    input_series:
      - {series: 'paystate_reconcile_failures_total{source="shop",reason="refused"}', values: '0+1x20'}
      - {series: 'paystate_reconcile_failures_total{source="shop",reason="not_found"}', values: '0+1x20'}
    alert_rule_test:
      - eval_time: 20m
        alertname: PaystateReconcileFailing
        exp_alerts:
          - exp_labels: {source: shop, reason: refused, severity: warning}
            exp_annotations: {summary: "Calls to the provider of shop fail (refused). Read the projector's log."}

  - name: what has a deadline, not every item
    interval: 1m
    input_series:
      - {series: 'paystate_attention_items{reason="open_dispute"}', values: '1x10'}
      - {series: 'paystate_attention_items{reason="awaiting_merchant"}', values: '0x10'}
      - {series: 'paystate_attention_items{reason="incomplete"}', values: '40x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: PaystateDeadline
        exp_alerts:
          - exp_labels: {reason: open_dispute, severity: warning}
            exp_annotations: {summary: "A provider is waiting for you. Run: paystate attention --reason open_dispute"}

  - name: a disk that is nearly full or filling fast
    interval: 1m
    input_series:
      - {series: 'paystate_ingest_disk_free_bytes{instance="a"}', values: '5x20'}
      - {series: 'paystate_ingest_disk_size_bytes{instance="a"}', values: '100x20'}
      - {series: 'paystate_projector_disk_free_bytes{instance="a"}', values: '5x20'}
      - {series: 'paystate_projector_disk_size_bytes{instance="a"}', values: '100x20'}
      - {series: 'paystate_projector_disk_days_left{instance="b"}', values: '9x20'}
      - {series: 'paystate_projector_disk_days_left{instance="c"}', values: '400x20'}
    alert_rule_test:
      - eval_time: 20m
        alertname: PaystateDiskFilling
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "The disk of a has under a tenth, or under two weeks, left. Enlarge it."}
          - exp_labels: {instance: b, severity: warning}
            exp_annotations: {summary: "The disk of b has under a tenth, or under two weeks, left. Enlarge it."}
