global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

# The dashboard and the alerts rely on the labels `job="commonplace"` and `service`.
scrape_configs:
  - job_name: commonplace
    dns_sd_configs:
      - names: [gateway, commit, search, embed, engram]
        type: A
        port: 9464
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
