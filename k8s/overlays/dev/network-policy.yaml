apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: commonplace-dependencies
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [postgres, redis, nats]}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: commonplace}
