# Four ranks, one in each pod. Name your own image below, and then:
#
#   openssl rand -hex 32 | tr -d '\n' | kubectl create secret generic pagerank --from-file=secret=/dev/stdin
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: Service
metadata:
  name: pagerank
spec:
  clusterIP: None # Gives each pod a name in DNS, of which only rank 0's is used.
  publishNotReadyAddresses: true
  selector:
    job-name: pagerank
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pagerank
spec:
  completionMode: Indexed # Sets JOB_COMPLETION_INDEX, which is the rank.
  completions: 4
  parallelism: 4
  backoffLimit: 0 # This program admits no newcomers; see elastic.yaml.
  template:
    spec:
      subdomain: pagerank
      restartPolicy: Never
      containers:
        - name: rank
          image: your-image-with-pagerank
          command: [pagerank]
          env:
            - name: RONDO_SIZE
              value: "4"
            - name: RONDO_RENDEZVOUS
              value: pagerank-0.pagerank:7400
            - name: RONDO_SECRET
              valueFrom:
                secretKeyRef: {name: pagerank, key: secret}
