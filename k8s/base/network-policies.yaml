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
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [embed]}
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
        - namespaceSelector:
            matchLabels: {commonplace-grpc: allowed}
---
# Only search calls the embed service. Its model is in the image, so it has no need of the web.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: commonplace-embed
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: embed}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: search}
  egress:
    # Postgres and NATS. An overlay that knows where they are narrows this rule with `to`.
    - ports: [{port: 5432}, {port: 4222}]
    # DNS, which may be answered by the node and not by a pod.
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    # A trace collector in the cluster.
    - ports: [{port: 4317}]
      to:
        - namespaceSelector: {}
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
