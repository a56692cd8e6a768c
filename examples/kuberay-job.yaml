# A run on Kubernetes, with a head that takes no work and workers that scale up from none.
# It needs the KubeRay operator, and has not been run as part of the project's tests.
#
#   kubectl create secret generic watchgraph \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=... \
#     --from-literal=WATCHGRAPH_SECRET="$(openssl rand -hex 32)"
#   kubectl apply -f kuberay-job.yaml
#
# For a store other than Amazon's, add AWS_ENDPOINT_URL to the secret. With the same WATCHGRAPH_SECRET,
# a later job continues from the work that this one leaves in the bucket.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: watchgraph
spec:
  entrypoint: watchgraph run anomaly s3://site/footage -o s3://site/results --address auto
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: ray-head
              image: registry.example/watchgraph:0.2.0 # built from the Dockerfile beside this file
              envFrom: [{secretRef: {name: watchgraph}}]
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 0
        minReplicas: 0
        maxReplicas: 10
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: registry.example/watchgraph:0.2.0
                envFrom: [{secretRef: {name: watchgraph}}]
                resources:
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
