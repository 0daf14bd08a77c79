apiVersion: apps/v1
kind: Deployment
metadata:
  name: commonplace-embed
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: embed}
  template:
    metadata:
      labels: {app.kubernetes.io/component: embed}
    spec:
      containers:
        - name: service
          args: [serve, embed]
          env:
            - name: COMMONPLACE_NATS_URL
              valueFrom:
                secretKeyRef: {name: commonplace, key: NATS_URL}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # The CPU limit sets the number of threads. Without one, an import would take the whole node.
            limits: {cpu: "2", memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: commonplace-embed
spec:
  selector: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: embed}
  # Headless, so that the search pods see each pod and choose among them.
  clusterIP: None
  ports:
    - {name: grpc, port: 7778, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: commonplace-embed
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: commonplace-embed}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: commonplace-embed
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: embed}
