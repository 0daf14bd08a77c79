apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: commonplace
spec:
  tls:
    - hosts: [commonplace.example.com]
      secretName: commonplace-tls
  rules:
    - host: commonplace.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: commonplace-gateway
                port: {name: http}
