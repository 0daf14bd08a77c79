# Everything inside one namespace, for a cluster on a developer's machine. Its passwords are public.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: commonplace-dev

resources:
  - ../../base
  - postgres.yaml
  - redis.yaml
  - nats.yaml
  - network-policy.yaml

images:
  - {name: commonplace, newTag: dev}

configMapGenerator:
  - name: commonplace
    behavior: merge
    literals:
      - COMMONPLACE_PUBLIC_URL=https://commonplace.localhost
      # The pod networks of kind and minikube, and of k3s.
      - COMMONPLACE_TRUSTED_PROXIES=10.244.0.0/16,10.42.0.0/16

secretGenerator:
  - name: commonplace
    literals:
      - PASSWORD=development
      - DATABASE_URL=postgres://commonplace:development@postgres/commonplace
      - REDIS_URL=redis://default:development@redis
      - NATS_URL=nats://commonplace:development@nats:4222
      - ENGRAM_KEY=development-key-that-is-no-secret

patches:
  - target: {kind: Ingress}
    patch: |
      - {op: replace, path: /spec/rules/0/host, value: commonplace.localhost}
      - {op: replace, path: /spec/tls/0/hosts/0, value: commonplace.localhost}
  - target: {kind: Deployment, name: commonplace-.*}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 100m, memory: 128Mi}
  - target: {kind: NetworkPolicy, name: commonplace-embed}
    patch: |
      - op: add
        path: /spec/egress/0/to
        value:
          - podSelector:
              matchExpressions:
                - {key: app.kubernetes.io/name, operator: In, values: [postgres, nats]}
