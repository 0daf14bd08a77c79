groups:
  - name: commonplace
    rules:
      - alert: CommonplaceServiceDown
        expr: |
          absent(up{job="commonplace", service="gateway"} == 1)
          or absent(up{job="commonplace", service="commit"} == 1)
          or absent(up{job="commonplace", service="search"} == 1)
          or absent(up{job="commonplace", service="engram"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica of a required service answers Prometheus.

      - alert: CommonplaceErrors
        expr: |
          sum by (service) (rate(commonplace_request_errors_total{service!="embed"}[5m]))
          / sum by (service) (rate(commonplace_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.service }} fails {{ $value | humanizePercentage }} of its requests."

      - alert: CommonplacePostgresAway
        expr: max by (service) (commonplace_dependency_up{dependency="postgres", service!="embed"}) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No {{ $labels.service }} replica reaches a Postgres primary, so its routes get 503.

      - alert: CommonplaceDiskFull
        expr: sum(increase(commonplace_disk_full_errors_total[10m])) > 0
        labels: {severity: page}
        annotations:
          summary: Postgres's disk is full, so writes get 503. Enlarge it, or prune a tenant's history.

      # Reads outlive the embed service, so it pages only through what callers notice.
      - alert: CommonplaceReadsDegraded
        expr: |
          sum(rate(commonplace_degraded_reads_total[5m]))
          > 0.25 * (sum(rate(commonplace_embedded_texts_total{lane="queries"}[5m])) or vector(0))
        for: 15m
        labels: {severity: page}
        annotations:
          summary: Over a fifth of hybrid reads are answered by words alone, and miss what is worded otherwise.

      - alert: CommonplaceEmbedAway
        expr: max by (dependency) (commonplace_dependency_up{dependency=~"embed|embedding endpoint"}) == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: No replica reaches {{ $labels.dependency }}, so search goes by words alone.

      # A long queue is only an import. One that does not move is a fault.
      - alert: CommonplaceEmbeddingStalled
        expr: |
          max(commonplace_embedding_queue_documents) > 0
          unless sum(rate(commonplace_embedded_texts_total{lane!="queries"}[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} documents wait and none is being embedded, so only their words find them."

      - alert: CommonplaceDependencyAway
        expr: min by (dependency) (commonplace_dependency_up{dependency=~"postgres|redis|nats"}) == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A replica cannot reach {{ $labels.dependency }}. Answers stay right.

      - alert: CommonplaceSlow
        expr: |
          histogram_quantile(0.99,
            sum by (le) (rate(commonplace_request_seconds_bucket{service="gateway"}[5m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One request in a hundred takes more than {{ $value | humanizeDuration }}.

      - alert: CommonplaceIndexLag
        expr: |
          histogram_quantile(0.99,
            sum by (le) (rate(commonplace_index_lag_seconds_bucket{service="search"}[5m]))) > 5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Search replicas apply commits late, so reads wait for them to catch up.

      - alert: CommonplaceTenantsThrashing
        expr: sum by (service) (rate(commonplace_evictions_total[10m])) > 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.service }} keeps evicting tenants. Add replicas or raise --memory-budget."
