# Merged into all five Deployments. They name no number of replicas, which is the autoscaler's.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    spec:
      automountServiceAccountToken: false
      # Otherwise each Service would add variables that begin with COMMONPLACE_.
      enableServiceLinks: false
      # The drain, then up to 20 seconds for requests in flight.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: commonplace}
          matchLabelKeys: [pod-template-hash]
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: commonplace}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: service
          image: commonplace
          envFrom:
            - configMapRef: {name: commonplace}
          ports:
            - {name: metrics, containerPort: 9464}
          # Answers whatever Postgres does, so an outage there restarts nothing here.
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
