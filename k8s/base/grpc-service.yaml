# Merged into the four Deployments behind the gateway.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # An old pod stays until DNS caches, commonly of 30 seconds, have shown callers its successor.
  minReadySeconds: 35
  template:
    spec:
      containers:
        - name: service
          env:
            - {name: COMMONPLACE_LISTEN, value: "0.0.0.0:7778"}
            - name: COMMONPLACE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: commonplace, key: DATABASE_URL}
          ports:
            - {name: grpc, containerPort: 7778}
          readinessProbe:
            grpc: {port: 7778}
            periodSeconds: 3
            timeoutSeconds: 3
