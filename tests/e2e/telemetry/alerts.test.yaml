# Which alerts fire in the embed service's troubles, and on a full disk. Run: promtool test rules THIS_FILE
rule_files: [../../../deploy/telemetry/alerts.yaml]

tests:
  - name: an outage pages only because reads are degraded
    interval: 1m
    input_series:
      - {series: 'commonplace_dependency_up{service="search", dependency="embed"}', values: 0x30}
      - {series: 'commonplace_degraded_reads_total{service="search"}', values: 0+10x30}
    promql_expr_test:
      - &firing
        expr: count by (alertname, severity) (ALERTS{alertstate="firing", alertname!="CommonplaceServiceDown"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="CommonplaceReadsDegraded", severity="page"}', value: 1}
          - {labels: '{alertname="CommonplaceEmbedAway", severity="ticket"}', value: 1}

  - name: an outage that no caller meets wakes nobody
    interval: 1m
    input_series:
      - {series: 'commonplace_dependency_up{service="embed", dependency="postgres"}', values: 0x30}
      - {series: 'commonplace_degraded_reads_total{service="search"}', values: 0x30}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="CommonplaceDependencyAway", severity="ticket"}', value: 1}

  - name: a long import and a few degraded reads are no fault
    interval: 1m
    input_series:
      - {series: 'commonplace_embedding_queue_documents{service="embed"}', values: 90000-100x30}
      - {series: 'commonplace_embedded_texts_total{service="embed", lane="bulk"}', values: 0+500x30}
      - {series: 'commonplace_embedded_texts_total{service="embed", lane="queries"}', values: 0+100x30}
      - {series: 'commonplace_degraded_reads_total{service="search"}', values: 0+5x30}
    promql_expr_test:
      - {<<: *firing, exp_samples: []}

  - name: a queue that does not move is reported, though questions are answered
    interval: 1m
    input_series:
      - {series: 'commonplace_embedding_queue_documents{service="embed"}', values: 3x30}
      - {series: 'commonplace_embedded_texts_total{service="embed", lane="queries"}', values: 0+100x30}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="CommonplaceEmbeddingStalled", severity="ticket"}', value: 1}

  - name: a deployment without the service is left in peace
    interval: 1m
    input_series:
      - {series: 'commonplace_embedding_queue_documents{service="search"}', values: 0x30}
      - {series: 'commonplace_degraded_reads_total{service="search"}', values: 0x30}
    promql_expr_test:
      - {<<: *firing, exp_samples: []}

  - name: one write that meets a full disk pages
    interval: 1m
    input_series:
      - {series: 'commonplace_disk_full_errors_total{service="commit"}', values: 0x22 1x8}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="CommonplaceDiskFull", severity="page"}', value: 1}
