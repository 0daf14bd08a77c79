apiVersion: apps/v1
kind: Deployment
metadata:
  name: commonplace-engram
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: engram}
  template:
    metadata:
      labels: {app.kubernetes.io/component: engram}
    spec:
      containers:
        - name: service
          args: [serve, engram]
          env:
            - name: COMMONPLACE_ENGRAM_KEY
              valueFrom:
                secretKeyRef: {name: commonplace, key: ENGRAM_KEY}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: commonplace-engram
spec:
  selector: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: engram}
  # Headless, so that the gateways see each pod and choose among them.
  clusterIP: None
  ports:
    - {name: grpc, port: 7778, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: commonplace-engram
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: commonplace-engram}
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
  name: commonplace-engram
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: engram}
