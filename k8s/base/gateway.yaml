apiVersion: apps/v1
kind: Deployment
metadata:
  name: commonplace-gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: service
          args: [serve, gateway]
          env:
            - {name: COMMONPLACE_LISTEN, value: "0.0.0.0:7777"}
            - {name: COMMONPLACE_BEHIND_TLS_PROXY, value: "true"}
            - {name: COMMONPLACE_COMMIT_URL, value: "http://commonplace-commit:7778"}
            - {name: COMMONPLACE_SEARCH_URL, value: "http://commonplace-search:7778"}
            - {name: COMMONPLACE_ENGRAM_URL, value: "http://commonplace-engram:7778"}
            - name: COMMONPLACE_REDIS_URL
              valueFrom:
                secretKeyRef: {name: commonplace, key: REDIS_URL}
            - name: COMMONPLACE_ENGRAM_KEY
              valueFrom:
                secretKeyRef: {name: commonplace, key: ENGRAM_KEY}
          ports:
            - {name: http, containerPort: 7777}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1536Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: commonplace-gateway
spec:
  selector: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: commonplace-gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: commonplace-gateway}
  minReplicas: 2
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: commonplace-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: commonplace, app.kubernetes.io/component: gateway}
