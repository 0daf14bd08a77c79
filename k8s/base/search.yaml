apiVersion: apps/v1
kind: Deployment
metadata:
  name: commonplace-search
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: search}
  template:
    metadata:
      labels: {app.kubernetes.io/component: search}
    spec:
      containers:
        - name: service
          args: [serve, search]
          env:
            - {name: COMMONPLACE_MEMORY_BUDGET, value: "2GiB"}
            - {name: COMMONPLACE_EMBED_URL, value: "http://commonplace-embed:7778"}
            - name: COMMONPLACE_NATS_URL
              valueFrom:
                secretKeyRef: {name: commonplace, key: NATS_URL}
          resources:
            requests: {cpu: 500m, memory: 3Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: commonplace-search
spec:
  selector: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: search}
  # Headless, so that the gateways see each pod and choose among them.
  clusterIP: None
  ports:
    - {name: grpc, port: 7778, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: commonplace-search
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: commonplace-search}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: commonplace-search
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: search}
