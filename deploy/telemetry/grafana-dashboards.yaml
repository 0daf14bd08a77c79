apiVersion: 1
providers:
  - name: commonplace
    options:
      path: /etc/grafana/dashboards
