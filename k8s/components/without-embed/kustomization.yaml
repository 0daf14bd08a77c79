# Leaves out the embed service, so that every search goes by words. Name it under an overlay's `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {name: commonplace-embed}
    patch: |
      $patch: delete
      apiVersion: v1
      kind: Any
      metadata:
        name: any
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: commonplace-search
      spec:
        template:
          spec:
            containers:
              - name: service
                env:
                  - {name: COMMONPLACE_EMBED_URL, $patch: delete}
