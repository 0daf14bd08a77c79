apiVersion: apps/v1
kind: Deployment
metadata:
  name: commonplace-commit
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: commit}
  template:
    metadata:
      labels: {app.kubernetes.io/component: commit}
    spec:
      initContainers:
        # Any number of these may run at once. The other services wait for the schema they need.
        - name: migrate
          image: commonplace
          args: [migrate]
          env:
            - name: COMMONPLACE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: commonplace, key: DATABASE_URL}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: service
          args: [serve, commit]
          env:
            - {name: COMMONPLACE_MEMORY_BUDGET, value: "1GiB"}
            - name: COMMONPLACE_NATS_URL
              valueFrom:
                secretKeyRef: {name: commonplace, key: NATS_URL}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 3Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: commonplace-commit
spec:
  selector: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: commit}
  # Headless, so that the gateways see each pod and choose among them.
  clusterIP: None
  ports:
    - {name: grpc, port: 7778, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: commonplace-commit
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: commonplace-commit}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: commonplace-commit
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: commit}
