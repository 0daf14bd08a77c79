# Nothing enters a pod of this namespace but by the policies below. An outside namespace gets in by
# carrying the label that its policy names.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: commonplace-closed
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
# The gateways believe X-Forwarded-For, so only the ingress controller may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: commonplace-http
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  ingress:
    - ports: [{port: http}]
      from:
        - namespaceSelector:
            matchLabels: {commonplace-http: allowed}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: commonplace-grpc
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: commonplace}
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
        - namespaceSelector:
            matchLabels: {commonplace-grpc: allowed}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: commonplace-metrics
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: commonplace}
  ingress:
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {commonplace-metrics: allowed}
