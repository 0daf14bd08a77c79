# An overlay supplies the image, the Secret `commonplace`, the public URL and the
# trusted proxies. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - gateway.yaml
  - commit.yaml
  - search.yaml
  - embed.yaml
  - engram.yaml
  - ingress.yaml
  - network-policies.yaml

labels:
  - pairs:
      app.kubernetes.io/name: commonplace
    includeTemplates: true

patches:
  - path: every-service.yaml
    target: {kind: Deployment}
  - path: grpc-service.yaml
    target: {kind: Deployment, name: commonplace-(commit|search|embed|engram)}

configMapGenerator:
  - name: commonplace
    literals:
      - COMMONPLACE_METRICS_LISTEN=0.0.0.0:9464
      - COMMONPLACE_DRAIN_SECONDS=10
      - OTEL_TRACES_SAMPLER=parentbased_traceidratio
      - OTEL_TRACES_SAMPLER_ARG=0.01
