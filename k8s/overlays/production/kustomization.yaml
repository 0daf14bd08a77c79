# For managed Postgres, Redis and NATS. Change the image, the host, the ingress class and the proxies'
# range, and create the Secret as secrets.env.example says.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: commonplace

resources:
  - ../../base

images:
  - {name: commonplace, newName: your-registry/commonplace, newTag: 0.1.0}

configMapGenerator:
  - name: commonplace
    behavior: merge
    literals:
      - COMMONPLACE_PUBLIC_URL=https://commonplace.example.com
      # Where the ingress controller's pods are.
      - COMMONPLACE_TRUSTED_PROXIES=10.0.0.0/8
      - COMMONPLACE_THREADS=2
      # A minute's requests from one source, then from everyone.
      - COMMONPLACE_RATE_WRITE=120
      - COMMONPLACE_RATE_SEARCH=600
      - COMMONPLACE_RATE_RECENT=1200
      - COMMONPLACE_RATE_READ=6000
      - COMMONPLACE_RATE_DOCS=600
      - COMMONPLACE_RATE_GLOBAL_WRITE=60000
      - COMMONPLACE_RATE_GLOBAL_SEARCH=120000
      - COMMONPLACE_RATE_GLOBAL_ALL=3000000

patches:
  - target: {kind: Ingress}
    patch: |
      - {op: add, path: /spec/ingressClassName, value: your-ingress-class}
      - {op: replace, path: /spec/rules/0/host, value: commonplace.example.com}
      - {op: replace, path: /spec/tls/0/hosts/0, value: commonplace.example.com}
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 3}
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: "2"}
